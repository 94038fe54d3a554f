"""The routes, the socket on which they are served, and the thread that follows the folder."""

import contextlib
import socket
import threading
from collections.abc import Callable, Collection, Generator
from functools import partial
from pathlib import Path

import click
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from ...agent import Agent, Approval
from ...agent.tools.approval import Denied
from ...ingest import sync, watch
from ...storage import AskdirError, Index
from ..memory import trim
from ..terminal import plain
from . import completions, folder
from .conversations import Conversations
from .guard import Guard
from .wire import JsonResponse, Refusal, error_response

RETRY_SECONDS = 2
_ASSETS = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}


def application(
    index: Index, new_agent: Callable[..., Agent], *, token: str, allowed: Collection[str], stale: threading.Event
) -> ASGIApp:
    """`new_agent` takes Agent's keyword arguments. `allowed` names the tools that run without approval."""
    conversations = Conversations(new_agent, allowed)

    def unattended(call: Approval) -> bool:
        if call.name not in allowed:
            raise Denied(f"The API has nobody to approve {call.name}. Use the page, or serve with --allow {call.name}.")
        return True

    async def health(_: Request) -> Response:
        return JsonResponse({"status": "stale"}, 503) if stale.is_set() else JsonResponse({"status": "ok"})

    async def failed(_: Request, error: Exception) -> Response:
        return error_response(error)

    routes = [
        *(Route(path, partial(_asset, *asset)) for path, asset in _ASSETS.items()),
        Route("/health", health),
        Route("/v1/models", completions.models),
        Route(
            "/v1/chat/completions",
            partial(completions.complete, partial(new_agent, approve=unattended)),
            methods=["POST"],
        ),
        Route("/v1/search", partial(folder.search, index), methods=["GET", "POST"]),
        Route("/page/ask", conversations.ask, methods=["POST"]),
        Route("/page/decide", conversations.decide, methods=["POST"]),
        Route("/page/files", partial(folder.files, index)),
        Route("/page/passage", partial(folder.passage, index), methods=["POST"]),
    ]
    handlers = dict.fromkeys((Refusal, HTTPException, AskdirError, Exception), failed)
    return Guard(Starlette(routes=routes, exception_handlers=handlers), token=token, public={*_ASSETS, "/health"})


def run(app: ASGIApp, listening: socket.socket) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    config = uvicorn.Config(app, lifespan="off", ws="none", log_level="critical", timeout_graceful_shutdown=1)
    with contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listening])


@contextlib.contextmanager
def following(index: Index, stale: threading.Event) -> Generator[None]:
    """Keep the index in step with its folder. `stale` is set for as long as that fails."""
    stop = threading.Event()

    def follow() -> None:
        while not stop.is_set():
            try:
                if stale.is_set():
                    sync(index, progress=False)
                    stale.clear()
                for _ in watch(index, stop=stop):
                    trim()
            except Exception as error:
                if not stale.is_set():
                    click.echo(f"The index cannot follow the folder for now: {plain(str(error))}", err=True)
                stale.set()
                stop.wait(RETRY_SECONDS)

    thread = threading.Thread(target=follow, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(RETRY_SECONDS)


async def _asset(name: str, kind: str, _: Request) -> Response:
    return Response(Path(__file__).with_name(name).read_bytes(), media_type=kind)

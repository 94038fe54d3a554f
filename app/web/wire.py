"""Requests and responses: JSON in, JSON or server-sent events out, and errors in OpenAI's shape."""

import json
import logging
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from ...storage import AskdirError
from ...storage.records import jsonable

Body = TypeVar("Body", bound=BaseModel)
Emit = Callable[[object], Awaitable[None]]


class Refusal(Exception):
    """A request that will not be served. `param` names the field at fault."""

    def __init__(self, status: int, message: str, *, code: str | None = None, param: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.param = status, code, param


class JsonResponse(JSONResponse):
    def render(self, content: Any) -> bytes:
        return json.dumps(content, default=jsonable).encode()


class EventStream(Response):
    """Runs `produce`, and sends each value that it emits as an event.

    The response starts with the first event, so that a failure before it still gets a status of its own.
    """

    def __init__(self, produce: Callable[[Emit], Awaitable[None]]) -> None:
        self._produce = produce

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def emit(value: object) -> None:
            nonlocal started
            if not started:
                started, headers = True, [(b"content-type", b"text/event-stream")]
                await send({"type": "http.response.start", "status": 200, "headers": headers})
            event = f"data: {json.dumps(value, default=jsonable)}\n\n"
            await send({"type": "http.response.body", "body": event.encode(), "more_body": True})

        try:
            await self._produce(emit)
        except Exception as error:
            if not started:
                raise
            await emit(_explain(error)[1])
        await send({"type": "http.response.body", "body": b"data: [DONE]\n\n"})


async def parse(request: Request, model: type[Body]) -> Body:
    """The query of a GET, or the JSON body of any other request."""
    try:
        if request.method == "GET":
            return model.model_validate(dict(request.query_params))
        return model.model_validate_json(await request.body())
    except ValidationError as error:
        first = error.errors()[0]
        param = ".".join(map(str, first["loc"])) or None
        raise Refusal(
            400, f"{param or 'The request'}: {first['msg'].removeprefix('Value error, ')}.", param=param
        ) from None


def error_response(error: Exception) -> Response:
    status, body = _explain(error)
    # The agent has retried already, and a client's own retry would run a question's side effects again.
    return JsonResponse(body, status, headers={"x-should-retry": "false"})


def _explain(error: Exception) -> tuple[int, dict[str, object]]:
    match error:
        case Refusal():
            refusal = error
        case HTTPException():
            refusal = Refusal(error.status_code, f"{error.detail}. The OpenAI-compatible routes are under /v1.")
        case AskdirError():
            refusal = Refusal(502, str(error))
        case _:
            logging.getLogger("askdir").error("A request failed.", exc_info=error)
            refusal = Refusal(500, "The server failed. Its terminal shows why.")
    kind = "server_error" if refusal.status >= 500 else "invalid_request_error"
    return refusal.status, {
        "error": {"message": str(refusal), "type": kind, "param": refusal.param, "code": refusal.code}
    }

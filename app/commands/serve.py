"""The command that serves a folder's page and its API."""

import contextlib
import errno
import os
import re
import secrets
import socket
import threading
from functools import partial
from typing import Any

import click

from ...storage import AskdirError
from ...storage.errors import needs_extra
from ..agent_options import agent_options, open_agent
from ..memory import return_large_blocks, share_arenas
from ..options import folder_options
from ..terminal import plain


@click.command("serve")
@folder_options
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 takes any free port.")
@click.option("--token", envvar="ASKDIR_TOKEN", show_envvar=True, help="Use this token, and not a new one.")
@agent_options
def serve_command(port: int, token: str | None, **options: Any) -> None:
    """Serve a page and an OpenAI-compatible API to this machine."""
    if token is not None and not re.fullmatch(r"[A-Za-z0-9_.~-]{16,}", token):
        raise click.BadParameter("use 16 or more letters, digits, _ and -.", param_hint="--token")
    share_arenas()
    token, stale = token or secrets.token_urlsafe(24), threading.Event()
    with _listen(port) as listening:
        with needs_extra("serve", "askdir serve"):
            from ..web.server import application, following, run
        from ...agent import Agent

        # Through a first agent, wrong settings and dead MCP servers show now, and not at the first question.
        first = open_agent(options)
        index, new_agent = first.index, partial(Agent, first.index, tools=first.toolbox.tools.values())
        return_large_blocks()
        app = application(index, new_agent, token=token, allowed=options["allow"], stale=stale)
        address = "http://{}:{}".format(*listening.getsockname())
        with contextlib.nullcontext() if options["no_sync"] else following(index, stale):
            click.echo(f"Serving {plain(str(index.folder))}. Ctrl-C stops.")
            click.echo(f"  Page   {address}/#token={token}\n  API    {address}/v1\n  Token  {token}")
            run(app, listening)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port), backlog=1024)
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used: {os.strerror(error.errno or 0)}"
        raise AskdirError(f"Port {port} {cause}. Choose another with --port; 0 takes any free one.") from None

"""The tools of the MCP servers that the user configured, as tools of our agent."""

import asyncio
import atexit
import contextlib
import json
import logging
import re
import tempfile
from collections.abc import AsyncGenerator, Awaitable, Callable
from functools import cache
from pathlib import Path
from typing import IO, Any, Self

import httpx2
from pydantic import BaseModel, PositiveFloat, StrictBool, ValidationError, model_validator

from ...storage import AskdirError, Settings
from ...storage.errors import needs_extra
from .. import background
from .definition import TIMEOUT, Tool

with needs_extra("mcp", "The setting mcp_servers"):
    from mcp import Client, ConnectionClosedError, StdioServerParameters, stdio_client, types
    from mcp.client.streamable_http import streamable_http_client

# The SDK logs a traceback for each stray line that a server prints. Real failures are raised as well.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class Config(BaseModel, extra="forbid"):
    """One table under `mcp_servers`."""

    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    # Not the working directory, where `python -m server` or `npx` would run a downloaded folder's code.
    cwd: Path = Path("~")
    url: str | None = None
    headers: dict[str, str] = {}
    read_only: StrictBool | list[str] = False
    timeout: PositiveFloat = TIMEOUT

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a command or a url")
        return self


def mcp_tools(settings: Settings) -> list[Tool]:
    """Each server's tools, named SERVER_TOOL. A process connects to a server once, and again if it dies."""
    servers = settings.mcp_servers or {}
    return [tool for name, table in servers.items() for tool in _tools(name, json.dumps(table, default=str))]


@cache
def _tools(name: str, table: str) -> list[Tool]:
    try:
        server = Server(name, Config.model_validate_json(table))
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(["mcp_servers", name, *map(str, first["loc"][:1])])
        cause = first["msg"].removeprefix("Value error, ")
        raise AskdirError(
            f"The setting {key} is wrong: {cause}. The keys are {', '.join(Config.model_fields)}."
        ) from None
    offered = background.wait(server.connect())
    atexit.register(lambda: background.submit(server.close()).result())
    # A server's own readOnlyHint is not believed: only the user can waive approval.
    trusted, names = server.config.read_only, [each.name for each in offered]
    if isinstance(trusted, bool):
        trusted = names if trusted else []
    for unknown in sorted({*trusted} - {*names}):
        raise AskdirError(f"The MCP server {name} has no tool {unknown}. In read_only, choose from {', '.join(names)}.")
    return [
        Tool(
            re.sub(r"[^A-Za-z0-9_-]", "_", f"{name}_{each.name}")[-64:],
            (each.description or "").strip() or f"The tool {each.title or each.name} of {name}.",
            each.input_schema,
            server.caller(each.name),
            read_only=each.name in trusted,
            timeout=server.config.timeout,
        )
        for each in offered
    ]


class Server:
    """A connection on the background loop. One task holds it, since the SDK must close it where it opened it."""

    _client: Client

    def __init__(self, name: str, config: Config) -> None:
        self.name, self.config = name, config
        self._holder: asyncio.Task[None] | None = None
        self._closing, self._connecting = asyncio.Event(), asyncio.Lock()

    async def connect(self) -> list[types.Tool]:
        ready: asyncio.Future[list[types.Tool]] = asyncio.get_running_loop().create_future()
        self._closing.clear()
        self._holder = asyncio.create_task(self._hold(ready))
        return await asyncio.shield(ready)

    async def close(self) -> None:
        self._closing.set()
        if self._holder:
            await asyncio.wait([self._holder], timeout=background.STOP_SECONDS)

    def caller(self, tool: str) -> Callable[..., Awaitable[str]]:
        async def call(**arguments: Any) -> str:
            return await asyncio.wrap_future(background.submit(self._call(tool, arguments)))

        return call

    async def _call(self, tool: str, arguments: dict[str, Any]) -> str:
        await asyncio.shield(self._revive())
        try:
            result = await self._client.call_tool(tool, arguments)
        except ConnectionClosedError:
            self._closing.set()
            raise AskdirError(
                f"The MCP server {self.name} has stopped, and this call may or may not have run. "
                "The next call connects again."
            ) from None
        text = "\n".join(map(_text, result.content)) or json.dumps(result.structured_content, ensure_ascii=False)
        if result.is_error:
            raise AskdirError(text)
        return text

    async def _revive(self) -> None:
        async with self._connecting:
            if self._closing.is_set():
                await self.close()
                await self.connect()

    async def _hold(self, ready: asyncio.Future[list[types.Tool]]) -> None:
        with tempfile.TemporaryFile("w+", errors="replace") as printed:
            try:
                async with asyncio.timeout(self.config.timeout) as limit, self._open(printed) as self._client:
                    page = await self._client.list_tools()
                    tools = list(page.tools)
                    while page.next_cursor:
                        tools += (page := await self._client.list_tools(cursor=page.next_cursor)).tools
                    limit.reschedule(None)
                    ready.set_result(tools)
                    await self._closing.wait()
            except Exception as error:
                if not ready.done():
                    ready.set_exception(self._failure(error, printed))
            finally:
                self._closing.set()

    @contextlib.asynccontextmanager
    async def _open(self, printed: Any) -> AsyncGenerator[Client]:
        config = self.config
        async with contextlib.AsyncExitStack() as stack:
            if config.command:
                start = StdioServerParameters(
                    command=config.command, args=config.args, env=config.env, cwd=config.cwd.expanduser()
                )
                transport = stdio_client(start, errlog=printed)
            else:
                http = await stack.enter_async_context(httpx2.AsyncClient(headers=config.headers, timeout=None))
                transport = streamable_http_client(config.url or "", http_client=http)
            yield await stack.enter_async_context(Client(transport))

    def _failure(self, error: BaseException, printed: IO[str]) -> AskdirError:
        while inner := getattr(error, "exceptions", None):
            error = inner[0]
        printed.seek(0)
        last_line = printed.read().strip().rpartition("\n")[2][:200]
        silent = f"it gave no answer in {self.config.timeout:g} seconds"
        cause = silent if isinstance(error, TimeoutError) else last_line or str(error) or type(error).__name__
        return AskdirError(
            f"The MCP server {self.name} is not available: {cause.rstrip('.')}. "
            f"Mend or remove [mcp_servers.{self.name}] in the settings file."
        )


def _text(block: types.ContentBlock) -> str:
    held = getattr(block, "resource", block)
    return getattr(held, "text", None) or str(getattr(held, "uri", f"[{block.type} content is left out]"))

"""One HTTP exchange with an OpenAI-compatible endpoint."""

import functools
import json
import re
import ssl
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import httpx2

from ...storage import AskdirError
from ...storage.errors import first_line
from ..records import Json
from .faults import Mended, Refused, Transient, fault
from .replies import RETURNED_FIELDS, Assembly

CONNECT_SECONDS = 10
_LOGGED_HEADERS = re.compile(r"cost|price|spend|credit|billing|usage|request-id|ratelimit|model|provider|rout")
_OPTIONAL = {"stream_options", "temperature", "parallel_tool_calls", "tool_choice", *RETURNED_FIELDS}
# Not a field, but one form of tool_choice: llama.cpp ignores it (ggml-org/llama.cpp#26535), and LM Studio refuses it.
NAMED_CHOICE = "a tool's name"
_STREAM = re.compile(rb"(\xef\xbb\xbf)?\s*(data|event|id|retry)?:")
_UNSUPPORTED = re.compile(
    r"unsupported|not support|unrecognized|unknown|extra.(inputs|forbidden)|not (permitted|allowed)"
)


@dataclass(frozen=True)
class Wire:
    """An endpoint. `refused` holds the optional fields that it has refused, which are not sent again."""

    base_url: str
    key: str = field(repr=False)
    refused: set[str] = field(default_factory=set[str])

    def __post_init__(self) -> None:
        try:
            url = httpx2.URL(self.base_url)
        except httpx2.InvalidURL:
            url = httpx2.URL()
        if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
            raise AskdirError(f"base_url must be like http://localhost:11434/v1, not {self.name!r}.")
        if not re.fullmatch(r"[ -~]*", self.key):
            raise AskdirError("The API key holds a line break or a character outside ASCII. Copy it again.")

    def __repr__(self) -> str:
        return f"Wire({self.name!r})"

    @property
    def name(self) -> str:
        """The address without the password or the query, either of which may be a key."""
        return re.sub(r"(?<=//)[^/]*@|\?.*", "", self.base_url).rstrip("/").removesuffix("/chat/completions")

    async def send(self, body: Json, into: Assembly, *, timeout: float, on_text: Callable[[str], None]) -> None:
        """Post one request, and gather the reply `into` an assembly, which keeps what came before a failure."""
        given = httpx2.URL(self.base_url)
        url = given.copy_with(path=urlsplit(self.name).path + "/chat/completions")
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {self.key}"} if self.key else {})
        sent = self._fitted(body)
        content = json.dumps(sent, ensure_ascii=False).encode(errors="replace")
        client = httpx2.AsyncClient(
            verify=_certificates() if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            timeout=httpx2.Timeout(timeout, connect=CONNECT_SECONDS),
            # A proxy from the environment must not get text that was meant to stay on this machine.
            trust_env=url.host not in ("127.0.0.1", "localhost", "::1"),
        )
        try:
            async with client, client.stream("POST", url, content=content, headers=headers) as response:
                await self._read(response, into, on_text)
        except Refused as refusal:
            raise (Mended(str(refusal)) if self._learn(refusal.detail, sent) else refusal) from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            advice = "Check base_url, and that the server is running."
            raise Transient(f"Cannot connect to {self.name} ({first_line(error)}). {advice}", retries=2) from None
        except httpx2.TimeoutException:
            advice = "Raise request_timeout if the model is slow."
            raise Transient(f"{self.name} was silent for {timeout:g} s. {advice}", retries=1) from None
        except httpx2.HTTPError as error:
            if not into.finish:
                raise Transient(f"{self.name} dropped the connection ({first_line(error)}). Retry later.") from None

    def _learn(self, detail: str, sent: Json) -> bool:
        """Note the optional fields that a refusal names. True if the next request will differ."""
        if "tool_choice" in detail and _chosen(sent):
            self.refused.add(NAMED_CHOICE)
            return True
        names = {*sent, *(key for message in sent["messages"] for key in message)}
        named = {name for name in names & _OPTIONAL if re.search(rf"\b{name}\b", detail)}
        # OpenAI's reasoning models take only the newer name; Ollama and DeepSeek know only the older.
        if "max_tokens" in sent and "max_completion_tokens" in detail:
            named.add("max_tokens")
        if learned := bool(named and _UNSUPPORTED.search(detail)):
            self.refused.update(named)
        return learned

    def _fitted(self, body: Json) -> Json:
        if NAMED_CHOICE in self.refused and (name := _chosen(body)):
            only = [tool for tool in body["tools"] if tool["function"]["name"] == name]
            body = body | {"tools": only, "tool_choice": "required", "parallel_tool_calls": False}
        fitted = {key: value for key, value in body.items() if key not in self.refused}
        if "max_tokens" in self.refused:
            fitted["max_completion_tokens"] = body["max_tokens"]
        messages: list[Json] = body["messages"]
        # Once DeepSeek has sent reasoning, it refuses a turn with calls that lacks the field.
        filler = {"reasoning_content": ""} if any("reasoning_content" in each for each in messages) else {}
        filled = (filler | each if "tool_calls" in each else each for each in messages)
        fitted["messages"] = [{key: each[key] for key in each if key not in self.refused} for each in filled]
        return fitted

    async def _read(self, response: httpx2.Response, into: Assembly, on_text: Callable[[str], None]) -> None:
        headers = {name: value for name, value in response.headers.items() if _LOGGED_HEADERS.search(name)}
        into.extra["headers"] = headers
        if "llama.cpp" in response.headers.get("server", ""):
            self.refused.add(NAMED_CHOICE)
        if not response.is_success:
            await response.aread()
            raise fault(self.name, response.status_code, self._hidden(response.text), response.headers)
        head, body = await _opened(response)
        if head and not _STREAM.match(head):
            await body.aread()
            if body.text.lstrip().startswith("<"):
                raise AskdirError(f"{self.name} sent a web page. Check base_url, which usually ends in /v1.")
            on_text(self._add(body.text, into))
            return
        async for event in httpx2.EventSource(body):
            if event.data.strip() == "[DONE]":
                return
            if event.data.strip():
                on_text(self._add(event.data, into))
        if not into.finish:
            raise Transient(f"The stream from {self.name} ended early. Retry, or set stream to false.")

    def _add(self, data: str, into: Assembly) -> str:
        try:
            chunk: Any = json.loads(data)
            if isinstance(chunk, list) or chunk.get("error") or chunk.get("object") == "error":
                raise fault(self.name, 200, self._hidden(data), {})
            text = into.add(chunk)
        except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
            message = f"{self.name} sent something other than a chat completion ({self._hidden(data)[:80]!r})."
            raise Transient(f"{message} Check base_url, or run `askdir doctor`.", retries=2) from None
        if into.finish in ("error", "abort", "insufficient_system_resource"):
            raise Transient(f"{self.name} broke off its reply ({into.finish}). Retry later.")
        return text

    def _hidden(self, text: str) -> str:
        return text.replace(self.key, "[key]") if len(self.key) > 3 else text


async def _opened(response: httpx2.Response) -> tuple[bytes, httpx2.Response]:
    """The first bytes, and the response from its start. They tell a stream from one body; its label may not."""
    pieces, head = response.aiter_bytes(), b""
    async for piece in pieces:
        if len((head := head + piece).lstrip()) > len("retry:"):
            break

    async def whole() -> AsyncGenerator[bytes]:
        yield head
        async for piece in pieces:
            yield piece

    label = {"Content-Type": "text/event-stream"}
    return head, httpx2.Response(200, headers=label, content=whole(), request=response.request)


def _chosen(body: Json) -> str | None:
    match body:
        case {"tool_choice": {"function": {"name": str(name)}}}:
            return name
        case _:
            return None


@functools.cache
def _certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()

"""A scripted OpenAI-compatible endpoint on loopback, to test tools with no network and no spend.

with Endpoint() as endpoint:
    endpoint.script(calls("ticket_status", {"ticket_id": "T-101"}), says("It is open."))
    answer = Agent(index, tools=[ticket_status], base_url=endpoint.url).ask("Is T-101 open?")
"""

import json
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import Any, Self

from .model.tokens import estimate, prompt_tokens
from .records import Json

PIECE = 12
_ids = count(1)


@dataclass(frozen=True)
class Scripted:
    """One reply. `a + b` has the calls of both.

    `usage` is a usage block, True for one by estimate, or False for none. `delay` is the seconds before each
    chunk. `fields` join the message, and `extra` the response. `drop` closes the connection halfway.
    `chunks` or `body`, if given, is sent as it is.
    """

    text: str = ""
    tool_calls: tuple[Json, ...] = ()
    finish: str | None = None
    usage: Json | bool = True
    delay: float = 0
    fields: Json = field(default_factory=Json)
    extra: Json = field(default_factory=Json)
    headers: dict[str, str] = field(default_factory=dict[str, str])
    status: int = 200
    drop: bool = False
    chunks: Sequence[Json] | None = None
    body: Json | str | None = None

    def __add__(self, other: "Scripted") -> "Scripted":
        tool_calls = self.tool_calls + other.tool_calls
        return replace(self, text=self.text + other.text, tool_calls=tool_calls, finish=other.finish or self.finish)


Script = Scripted | Callable[[Json], Scripted]


def says(text: str, **options: Any) -> Scripted:
    """A reply in words. The options are the fields of Scripted."""
    return Scripted(text, **options)


def calls(name: str, arguments: Json | str = "{}", *, id: str | None = None, **options: Any) -> Scripted:
    """A reply that calls a tool. Arguments given as text are sent as they are, broken or not."""
    function = {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
    return Scripted(tool_calls=({"id": id, "type": "function", "function": function},), **options)


def fails(status: int, message: str = "Scripted failure", *, code: str | None = None, **options: Any) -> Scripted:
    """An error in OpenAI's form."""
    return Scripted(status=status, body={"error": {"message": message, "code": code}}, **options)


class Endpoint:
    """Serves the script in order, and then `default`. An item may be a function from the request to a reply.

    `requests` and `headers` hold what was received.
    """

    def __init__(self, *, default: Script | None = None) -> None:
        self.default = default or fails(400, "The script has no reply left")
        self.requests: list[Json] = []
        self.headers: list[dict[str, str]] = []
        self._script = deque[Script]()
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.respond = self._respond
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def script(self, *replies: Script) -> None:
        """Add replies to the end of the script."""
        self._script.extend(replies)

    def _respond(self, request: Json, headers: dict[str, str]) -> Scripted:
        with self._lock:
            self.requests.append(request)
            self.headers.append(headers)
            reply = self._script.popleft() if self._script else self.default
        return reply(request) if callable(reply) else reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    respond: Callable[[Json, dict[str, str]], Scripted]


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        assert isinstance(self.server, _Server)
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.respond(request, {name.lower(): value for name, value in self.headers.items()})
        headers = {"Content-Type": "application/json"}
        if reply.body is None and (request.get("stream") or reply.chunks is not None):
            headers = {"Content-Type": "text/event-stream"}
            chunks = _chunks(reply, request) if reply.chunks is None else reply.chunks
            pieces = [f"data: {data}\n\n".encode() for data in (*map(_text, chunks), "[DONE]")]
        else:
            body = _text(_completion(reply, request) if reply.body is None else reply.body).encode()
            pieces = [body[: len(body) // 2], body[len(body) // 2 :]]
            headers["Content-Length"] = str(len(body))
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in (headers | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            for piece in pieces[: max(1, len(pieces) // 2 - 1)] if reply.drop else pieces:
                time.sleep(reply.delay)
                self.wfile.write(piece)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _text(value: Json | str) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _completion(reply: Scripted, request: Json) -> Json:
    message: Json = {"role": "assistant", "content": reply.text or None, **reply.fields}
    if reply.tool_calls:
        message["tool_calls"] = [
            call | {"id": f"call_{next(_ids)}"} if call.get("id", "") is None else call for call in reply.tool_calls
        ]
    finish = reply.finish or ("tool_calls" if reply.tool_calls else "stop")
    head = {"id": "scripted", "object": "chat.completion", "created": 0, "model": request.get("model"), **reply.extra}
    usage = reply.usage
    if usage is True:
        prompt = prompt_tokens(request["messages"], request.get("tools") or ())
        completion = estimate(reply.text + "".join(_text(call["function"]) for call in reply.tool_calls))
        usage = {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}
    return head | {"choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": usage or None}


def _chunks(reply: Scripted, request: Json) -> Iterator[Json]:
    whole = _completion(reply, request)
    choice = whole["choices"][0]
    head: Json = whole | {"object": "chat.completion.chunk", "choices": [], "usage": None}
    deltas: list[Json] = [{"role": "assistant", **reply.fields}, *({"content": piece} for piece in _cut(reply.text))]
    for index, call in enumerate(choice["message"].get("tool_calls", ())):
        arguments = call["function"]["arguments"]
        first, *rest = _cut(arguments) if arguments and isinstance(arguments, str) else [arguments]
        deltas.append({"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": first}}]})
        deltas += [{"tool_calls": [{"index": index, "function": {"arguments": piece}}]} for piece in rest]
    for delta in deltas:
        yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    if whole["usage"] and request.get("stream_options", {}).get("include_usage"):
        yield head | {"usage": whole["usage"]}


def _cut(text: str) -> list[str]:
    return [text[start : start + PIECE] for start in range(0, len(text), PIECE)]

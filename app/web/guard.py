"""What every request passes through: who may ask, how much they may send, and whether they still listen."""

import asyncio
import re
import secrets
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .wire import Refusal, error_response

MOST_REQUEST_BYTES = 1_000_000
# Any port, since a tunnel may change it. A page that rebinds its own name to 127.0.0.1 still sends that name.
_LOOPBACK = re.compile(r"(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?", re.I)
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-store"),
]


class Guard:
    """ASGI middleware. `public` are the paths that say nothing of the folder, and need no token."""

    def __init__(self, app: ASGIApp, *, token: str, public: Collection[str]) -> None:
        self._app, self._token, self._public = app, token, public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        request = Request(scope, receive)
        try:
            self._admit(scope["path"], request.headers)
            body = await _body(request)
        except ClientDisconnect:
            return
        except Refusal as refusal:
            await error_response(refusal)(scope, receive, send_with_headers)
            return

        async def replay() -> Message:
            return {"type": "http.request", "body": body}

        # With the body read, the only message left is that the client has gone, or that the response is complete.
        work = asyncio.ensure_future(self._app(scope, replay, send_with_headers))
        leaving = asyncio.ensure_future(receive())
        try:
            await asyncio.wait([work, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            work.cancel()
            leaving.cancel()
            await asyncio.gather(work, leaving, return_exceptions=True)

    def _admit(self, path: str, headers: Headers) -> None:
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            raise Refusal(403, "The Host header must name this machine. Use 127.0.0.1 or localhost.")
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            raise Refusal(403, "Pages of other origins may not use this server. Open its own page.")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        known = scheme.lower() == "bearer" and secrets.compare_digest(token.encode(), self._token.encode())
        if not known and path not in self._public:
            message = "The token is missing or wrong. Send the one that `askdir serve` printed as the API key."
            raise Refusal(401, message, code="invalid_api_key")


async def _body(request: Request) -> bytes:
    too_large = Refusal(413, f"The request is larger than {MOST_REQUEST_BYTES:,} bytes. Send less of the conversation.")
    if int(request.headers.get("content-length", 0)) > MOST_REQUEST_BYTES:
        raise too_large
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > MOST_REQUEST_BYTES:
            raise too_large
    return bytes(body)

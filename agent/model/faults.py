"""What an endpoint's errors mean: which to retry, which to mend, and what to tell the user."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, cast

from ...storage import AskdirError
from ..records import Json

_KEY = re.compile(r"(invalid|incorrect|valid|missing).{0,12}api.?key|api.?key not valid|authentication_error")
# Gemini words a limit per minute as "exceeded your current quota" too, but then says when to retry.
_QUOTA = re.compile(r"insufficient.(quota|balance|credits)|credit balance|^(?!.*retry).*exceeded your current quota")
_OVERFLOW = re.compile(
    r"context.(length|size|window)|prompt is too long|input token count|maximum model length|too many input tokens"
)


class Transient(AskdirError):
    """A failure that may pass. It is worth at most `retries` more tries, the first after `pause` seconds."""

    def __init__(self, message: str, *, pause: float = 0, retries: int | None = None) -> None:
        super().__init__(message)
        self.pause, self.retries = pause, retries


class Refused(AskdirError):
    """A request that the endpoint will not take as it is. `detail` is all that it said, in lower case."""

    def __init__(self, message: str, detail: str) -> None:
        super().__init__(message)
        self.detail = detail


class ContextOverflow(Refused):
    """A prompt that is too long for the model."""


class Mended(AskdirError):
    """A refusal of an optional field, which the next request leaves out."""


def fault(endpoint: str, status: int, body: str, headers: Mapping[str, str]) -> AskdirError:
    """The error for a response, or for an error object that came with status 200."""
    error = _error_object(body)
    message = " ".join(str(error.get("message") or error.get("detail") or body).split())[:300].rstrip(".")
    detail = " ".join((json.dumps(error) if error else body).lower().split())
    if status == 200:
        code = str(error.get("code"))
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else 400 if "invalid_request" in detail else 500
    said = f"({status}: {message})" if message else f"({status})"
    if status in (401, 403) or _KEY.search(detail):
        return AskdirError(f"{endpoint} refused the API key {said}. Set the right one in ASKDIR_API_KEY.")
    if status == 402 or _QUOTA.search(detail):
        return AskdirError(f"The quota at {endpoint} is spent {said}. Add credit, or use another key.")
    if status == 413 or (status != 429 and _OVERFLOW.search(detail)):
        advice = "Set context_window to the model's own, or ask a shorter question."
        return ContextOverflow(f"The prompt is too long for the model at {endpoint} {said}. {advice}", detail)
    if status == 429:
        advice = "Lower rpm, or retry later."
        return Transient(f"{endpoint} limits the rate of requests {said}. {advice}", pause=_pause(headers))
    if status == 408 or (status >= 500 and status != 501):
        return Transient(f"{endpoint} failed {said}. Retry later, or run `askdir doctor`.", pause=_pause(headers))
    if status < 400:
        return AskdirError(f"{endpoint} redirects to {headers.get('location')}. Set base_url to where it leads.")
    if status in (404, 405):
        advice = "Check model, and base_url, which usually ends in /v1."
        return AskdirError(f"{endpoint} has no such model or path {said}. {advice}")
    return Refused(f"{endpoint} refused the request {said}. Check model, or run `askdir doctor`.", detail)


def _error_object(body: str) -> Json:
    try:
        value: Any = json.loads(body)
    except ValueError:
        return {}
    # Gemini wraps its errors in a list, vLLM has sent them bare, and Ollama's own are plain strings.
    value = cast(list[Any], value)[0] if value and isinstance(value, list) else value
    value = cast(Json, value).get("error") or cast(Json, value) if isinstance(value, dict) else value
    return cast(Json, value) if isinstance(value, dict) else {"message": value}


def _pause(headers: Mapping[str, str]) -> float:
    after = headers.get("retry-after", "")
    try:
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        return parsedate_to_datetime(after).timestamp() - time.time() if "," in after else float(after)
    except ValueError:
        return 0

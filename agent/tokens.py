"""Token counts without a tokenizer, since the endpoint's is not known."""

import json
import math
import string
from collections.abc import Sequence

from .records import Json

_LETTERS = (string.ascii_letters + " ").encode()
_NOT_ASCII = bytes(range(128, 256))


def estimate(text: str) -> int:
    """About a tenth more than common tokenizers count, so that a limit errs on the safe side."""
    data = text.encode(errors="replace")
    others = data.translate(None, _LETTERS)
    symbols = len(others.translate(None, _NOT_ASCII))
    return math.ceil((len(data) - len(others)) / 4.4 + symbols * 0.8 + (len(others) - symbols) * 0.45)


def prompt_tokens(messages: Sequence[Json], tools: Sequence[Json] = ()) -> int:
    return estimate(json.dumps([*messages, *tools], ensure_ascii=False))

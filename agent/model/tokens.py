"""Token counts without a tokenizer, since the endpoint's is not known."""

import json
import math
import string
from collections.abc import Sequence

from ..records import Json

# Each byte as its kind: a small letter, a capital, a digit, a space, a symbol, or a part of another script.
_NAMED = {string.ascii_lowercase: "a", string.ascii_uppercase: "A", string.digits: "0", " ": " "}
_KINDS = "".join(
    next((kind for members, kind in _NAMED.items() if chr(byte) in members), "." if byte < 128 else "x")
    for byte in range(256)
).encode()
# Tokens for each. The pairs are where a word breaks, as it does all the time in a hash or in base64.
_WEIGHTS = {b"a": 0.22, b"A": 0.3, b" ": 0.22, b"0": 0.7, b".": 0.7, b"x": 0.52}
_WEIGHTS.update(dict.fromkeys((b"aA", b"a0", b"A0", b"0a", b"0A"), 1))


def estimate(text: str) -> int:
    """Somewhat more than common tokenizers count, so that a limit errs on the safe side."""
    kinds = text.encode(errors="replace").translate(_KINDS)
    return math.ceil(sum(kinds.count(kind) * weight for kind, weight in _WEIGHTS.items()))


def prompt_tokens(messages: Sequence[Json], tools: Sequence[Json] = ()) -> int:
    return estimate(json.dumps([*messages, *tools], ensure_ascii=False))

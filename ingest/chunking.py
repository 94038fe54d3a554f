"""Pages as chunks that follow their structure and fit the encoder whole."""

import re
import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from ..storage.records import Chunk, Page

if TYPE_CHECKING:
    from ..storage.encoder import Encoder

# A tokenizer counts a long unknown word as one token, so tokens alone do not bound a chunk.
MOST_CHARACTERS = 1400
# For the encoder's own marks, and a prefix that some models add.
SPARE_TOKENS = 16

_HEADING_OR_FENCE = re.compile(r"^(?:(#{1,6})[ \t]+(\S.*)| {0,3}(`{3,}(?=[^`\n]*$)|~{3,}).*)$", re.M)
_TABLE = re.compile(r"^((?:\|.*\n){1,4}?)\|[ |:]*+-[ |:-]*+\n(?:\|.*\n?)*+", re.M)
_TEXT = re.compile(r"\S|\Z")
_SENTENCE_END = r"""(?:[.!?]["'”’)]?(?=\s)|[。！？]["”’」]?)"""
# Places to cut, best first.
_BREAKS = [
    re.compile(pattern)
    for pattern in (
        rf"(?:{_SENTENCE_END}|\|)[ \t]*\n\s*\n",
        rf"(?:{_SENTENCE_END}|\|)[ \t]*\n",
        rf"{_SENTENCE_END}(?!\s*[a-z])",
        r"\n\s*\n",
        r"\n",
        r"[;；.]\s|[；，、]",
        r"\s",
    )
]


def chunk(pages: Iterable[Page], encoder: "Encoder") -> Iterator[Chunk]:
    above: dict[int, str] = {}
    budget = encoder.max_tokens - SPARE_TOKENS
    for page in pages:
        for headings, text in _sections(page.text):
            for level, title in headings:
                above = {outer: above[outer] for outer in above if outer < level}
                above[level] = _clip(title, budget // 12, encoder)
            heading = " > ".join(list(above.values())[-3:])
            yield from _cut(page.page, heading, text, budget - _count(heading, encoder), encoder)


def _sections(text: str) -> Iterator[tuple[list[tuple[int, str]], str]]:
    """Split before each heading that follows text. Give the headings that open each part, with their levels."""
    start = body = 0
    fence = ""
    headings: list[tuple[int, str]] = []
    for line in _HEADING_OR_FENCE.finditer(text):
        if line[3] and line[3].startswith(fence):
            fence = "" if fence else line[3]
        elif line[1] and not fence:
            if text[body : line.start()].strip():
                yield headings, text[start : line.start()]
                start, headings = line.start(), []
            headings.append((len(line[1]), line[2].strip("# \t")))
            body = line.end()
    if text[start:].strip():
        yield headings, text[start:]


def _cut(page: int | None, heading: str, text: str, budget: int, encoder: "Encoder") -> Iterator[Chunk]:
    tables = _TABLE.finditer(text)
    table = next(tables, None)
    start = 0
    while start < len(text):
        while table and table.end() <= start:
            table = next(tables, None)
        header = _clip(table[1], budget // 2, encoder) + "\n" if table and table.end(1) <= start else ""
        end = _end(text, _skip_space(text, start), budget - _count(header, encoder), encoder)
        yield Chunk(page, heading, header, text[start:end])
        start = end


def _end(text: str, start: int, budget: int, encoder: "Encoder") -> int:
    """Where the chunk that begins at `start` ends."""
    fits = _fitting(text[start : start + MOST_CHARACTERS], budget, encoder)
    end = start + fits
    if _skip_space(text, end) < len(text):
        for pattern in _BREAKS:
            if cuts := [found.end() for found in pattern.finditer(text, start + fits // 2, end)]:
                # Choosing by the text that follows, not by length, lets cuts fall back into step after an edit.
                end = max(cuts, key=lambda cut: zlib.crc32(text[cut : cut + 48].encode()))
                break
    return _skip_space(text, end)


def _skip_space(text: str, at: int) -> int:
    found = _TEXT.search(text, at)
    return found.start() if found else len(text)


def _fitting(text: str, tokens: int, encoder: "Encoder") -> int:
    """How many characters of the text fit in that many tokens."""
    # Only the batch call lets other threads run.
    (encoding,) = encoder.tokenizer.encode_batch([text], add_special_tokens=False)
    span = encoding.token_to_chars(tokens) if len(encoding) > tokens else None
    return max(span[0], 1) if span else len(text)


@lru_cache(maxsize=256)
def _clip(text: str, tokens: int, encoder: "Encoder") -> str:
    return text[: _fitting(text[: MOST_CHARACTERS // 2], tokens, encoder)].rstrip()


@lru_cache(maxsize=256)
def _count(text: str, encoder: "Encoder") -> int:
    return len(encoder.tokenizer.encode(text, add_special_tokens=False)) if text else 0

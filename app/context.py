"""A passage in its context: where it stands in the text that was read from its file."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..storage import AskdirError

if TYPE_CHECKING:
    from ..storage import Index

HEADER_LINES = 6
CHANGED = "The file has changed since this answer, and no longer holds the passage."


@dataclass(frozen=True)
class Context:
    """Whole lines around a passage, which lies at `span`."""

    text: str
    span: tuple[int, int]


def context(index: "Index", path: str, page: int | None, passage: str, *, around: int) -> Context | None:
    """The passage with about `around` characters on each side, or None if its file no longer holds it."""
    try:
        pages = [each.text for each in index.read(path) if each.page == page]
    except AskdirError:
        return None
    lines = passage.strip().split("\n")
    # A passage from the middle of a table begins with the table's header, which stands elsewhere.
    for cut in range(min(len(lines), HEADER_LINES + 1)):
        header, wanted = "\n".join(lines[:cut]), "\n".join(lines[cut:])
        for text in pages if wanted and header[:1] in "|" else ():
            if (start := text.find(wanted)) >= 0 and header in text:
                return _cut(text, start, start + len(wanted), around)
    return None


def _cut(text: str, start: int, end: int, around: int) -> Context:
    low = text.find("\n", start - around, start) + 1 or start - around if start > around else 0
    high = max(text.rfind("\n", end, end + around), 0) or end + around if end + around < len(text) else len(text)
    return Context(text[low:high], (start - low, end - low))

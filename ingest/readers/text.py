"""Plain text, Markdown, JSON and source code, in any common encoding."""

from pathlib import Path

import chardet

from ...storage import Document, Page, Unreadable


def decode(data: bytes) -> str:
    """The text of these bytes, without a byte order mark. Raises `Unreadable` if they are not text."""
    encoding = chardet.detect(data, max_bytes=len(data) or 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise Unreadable(
            "unsupported: it is not text, or a format that askdir reads. Save it as PDF or text."
        )
    return data.decode(encoding, "replace")


def read(path: Path) -> Document:
    return Document((Page(None, decode(path.read_bytes()).replace("\r\n", "\n").replace("\r", "\n")),))

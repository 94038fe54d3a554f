"""Plain text, Markdown, JSON and source code, in any common encoding."""

import json
import re
from pathlib import Path

import chardet

from ...storage import Document, Page, Unreadable
from . import markdown

_PROSE = ("", ".txt", ".text", ".md", ".markdown", ".mdx", ".rmd", ".qmd")
# Colours, cursor moves and window titles, which would make a saved log pass for binary.
TERMINAL_CODE = r"\x1b\[[0-9;?]*[A-Za-z]|\x1b\]\d;[^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)"
_EMBEDDED_FILE = re.compile(r"(data:[\w/+.-]+;base64,)[A-Za-z0-9+/=]{100,}")
_JSON_ESCAPE = re.compile(r"\\\\|(?:\\u(?!00[0-7])[0-9a-fA-F]{4})+")


def decode(data: bytes) -> str:
    """The text of these bytes, without a byte order mark. Raises `Unreadable` if they are not text."""
    encoding = chardet.detect(
        data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) or 1, prefer_superset=True
    )["encoding"]
    if encoding is None:
        raise Unreadable("unsupported: it is not text, nor in a known format. Save it as PDF or as text.")
    return data.decode(encoding, "replace")


def without_embedded_files(text: str) -> str:
    return _EMBEDDED_FILE.sub(r"\1", text)


def read(path: Path) -> Document:
    text = without_embedded_files(decode(re.sub(TERMINAL_CODE.encode(), b"", path.read_bytes())))
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson", ".geojson"):
        # Many programs write every non-ASCII letter as an escape, which no search would match.
        text = _JSON_ESCAPE.sub(lambda m: m[0] if m[0] == "\\\\" else json.loads(f'"{m[0]}"'), text)
    if path.suffix.lower() not in _PROSE and markdown.plain(text) != text:
        # In source code and settings, # starts a comment and not a heading.
        text = markdown.code(text)
    return Document((Page(None, text),))

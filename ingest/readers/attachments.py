"""Reads the files that are held inside another, such as a mail's attachments, within fixed limits."""

import re
import tempfile
from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path

from ...storage import Document, Page, Unreadable
from ..walk import CREDENTIALS
from . import markdown
from .container import MAX_UNPACKED
from .dispatch import read

MAX_DEPTH = 5
MAX_COUNT = 500


@dataclass
class _Allowance:
    """What is left for all the attachments of one file of the folder, at every depth."""

    depth: int
    count: int
    size: int


_allowance: ContextVar[_Allowance] = ContextVar("allowance")


def attach(document: Document, files: Iterable[tuple[str, bytes]]) -> Document:
    """Add each named file's text and tables to the document, or a gap that says why it was not read."""
    allowance = _allowance.get(None) or _Allowance(MAX_DEPTH, MAX_COUNT, MAX_UNPACKED)
    token = _allowance.set(allowance)
    allowance.depth -= 1
    texts: list[str] = []
    tables, gaps, failures = list(document.tables), list(document.gaps), list[str]()
    try:
        for name, data in files:
            allowance.count -= 1
            allowance.size -= len(data)
            if limit := _passed(allowance):
                gaps.append(f"attachments from {name} on are too large: {limit}. Save them as files.")
                break
            try:
                inner = _read(name, data)
            except Unreadable as error:
                # A photo with no writing in it leaves nothing unread.
                if not (data and str(error).startswith("empty")):
                    failures.append(str(error))
                    gaps.append(f"attachment {name}: {error}")
                continue
            texts += [markdown.heading(1, f"Attachment: {name}"), *(page.text for page in inner.pages)]
            tables += [replace(table, sheet=f"{name} {table.sheet or ''}".strip()) for table in inner.tables]
            gaps += [f"attachment {name}: {gap}" for gap in inner.gaps]
    finally:
        allowance.depth += 1
        _allowance.reset(token)
    pages = list(document.pages)
    if failures and not texts and not any(page.text for page in pages):
        raise Unreadable(failures[0])
    if texts:
        # The attachments' own page numbers would pass for pages of the file that holds them.
        unnumbered = [pages.pop().text] if pages and pages[-1].page is None else []
        pages.append(Page(None, markdown.paragraphs(unnumbered + texts)))
    return Document(tuple(pages), tuple(tables), tuple(gaps))


def _passed(allowance: _Allowance) -> str | None:
    if allowance.depth < 0:
        return f"they are nested over {MAX_DEPTH} deep"
    if allowance.count < 0:
        return f"there are over {MAX_COUNT}"
    return f"they unpack to over {MAX_UNPACKED >> 20} MB" if allowance.size < 0 else None


def _read(name: str, data: bytes) -> Document:
    if CREDENTIALS.fullmatch(name.strip()):
        raise Unreadable("left out: its name suggests keys or credentials.")
    # The sender chose the name, so only a plain suffix of it reaches the file system.
    suffix = re.search(r"\.[A-Za-z0-9]{1,8}$", name.strip())
    with tempfile.TemporaryDirectory(prefix="askdir-") as folder:
        path = Path(folder, f"attachment{suffix[0] if suffix else ''}")
        path.write_bytes(data)
        return read(path)

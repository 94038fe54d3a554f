"""What one file holds now, compared with what the catalog saw."""

import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..storage import Document, Page, Unreadable
from ..storage.catalog import Seen
from .readers import DISK_FULL, fingerprint
from .walk import Entry, denied, stamp

# File times are coarse: a file this new could change again and keep its stamp.
SETTLED_NS = 2_000_000_000
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    # Its lines may be quoted in a reply, commented out, or strings of a program.
    r"""(?:[\w\s+/=\\:,.()>#*|"']|-(?!----)){40,16000}+-----END [A-Z0-9 ]{0,40}-----"""
)


def reader_of(entry: Entry) -> str:
    """What decides how the file is read. A refusal of the walk stands in for the reader."""
    return entry.reason or fingerprint(os.path.splitext(entry.location)[1].lower())


def is_current(entry: Entry, seen: Seen | None) -> bool:
    return seen is not None and seen.stamp == entry.stamp and seen.reader == reader_of(entry)


def examine(
    entry: Entry, before: Seen | None, read: Callable[[Path], Document], began_ns: int
) -> tuple[Seen, Document | None]:
    """Read the file, unless it is as it was before. A file that cannot be read gives only the reason, as a gap."""
    reader = reader_of(entry)
    if entry.reason:
        return Seen(entry.stamp, "", reader), _refusal(entry.reason)
    # On Windows ctime is the time of creation, so only the content can tell.
    trusted = began_ns - entry.changed_ns > SETTLED_NS and os.name != "nt"
    file = Path(entry.location)
    try:
        with file.open("rb") as content:
            seen = Seen(entry.stamp if trusted else "", hashlib.file_digest(content, "sha256").hexdigest(), reader)
        if before and (before.digest, before.reader) == (seen.digest, reader):
            return seen, None
        try:
            document = _without_keys(read(file))
        except Unreadable as error:
            document = _refusal(str(error))
        changed_meanwhile = stamp(file.stat()) != entry.stamp
        return Seen("", "", reader) if changed_meanwhile else seen, document
    except OSError as error:
        if error.errno in DISK_FULL:
            raise
        return Seen("", "", reader), _refusal(denied(error))


def _refusal(reason: str) -> Document:
    return Document((), gaps=(reason,))


def _without_keys(document: Document) -> Document:
    pages = tuple(Page(page.page, _PRIVATE_KEY.sub("", page.text)) for page in document.pages)
    if pages == document.pages:
        return document
    return replace(document, pages=pages, gaps=(*document.gaps, "left out: a private key in its text."))

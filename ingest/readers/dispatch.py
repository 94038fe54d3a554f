"""Chooses the reader of a file, and gives every reader's results and failures one form."""

import errno
import os
import re
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from ...storage import Document, Page, Unreadable
from .container import LOCKED, identify, identify_export

# Raise this when a change to any reader should make existing indexes read their files again.
VERSION = 6
DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

# A module of this package, and the suffixes that it reads. Any other file is read if it is text.
READERS = {
    "pdf": "pdf",
    "word": "docx docm dotx dotm doc dot rtf odt ott epub",
    "slides": "pptx pptm ppsx potx ppt pps odp otp",
    "workbook": "xlsx xlsm xlsb xls ods",
    "delimited": "csv tsv",
    "html": "html htm xhtml",
    "mail": "eml mbox mht mhtml",
    "outlook": "msg",
    "hangul": "hwp",
    "notebook": "ipynb",
    "image": "png jpg jpeg tif tiff bmp gif webp",
}
_MODULES = {f".{suffix}": module for module, suffixes in READERS.items() for suffix in suffixes.split()}
# Graphviz shares .dot with Word's templates, and translation catalogues share .msg with Outlook.
_ALSO_TEXT = (".dot", ".msg")
_LIBRARIES = ("pypdfium2", "office_oxide", "anydoc", "python_calamine", "chardet", "olefile", "rapidocr")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\ud800-\udfff\ufeff\ufffe\uffff]")


def read(path: Path) -> Document:
    """Read one file, or raise `Unreadable` with the reason."""
    try:
        document: Document = import_module(f".{_reader(path)}", __package__).read(path)
    except (Unreadable, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in a Rust parser is not an Exception.
        # A full disk or a lost connection is no fault of the file. A seek to a false offset, EINVAL, is.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        # DuckDB gives only the system's message.
        if full := next((code for code in DISK_FULL if str(error).endswith(os.strerror(code))), None):
            raise OSError(full, os.strerror(full)) from error
        raise Unreadable(_reason(error, path.suffix.lower() or "document")) from error
    pages = tuple(Page(page.page, _clean(page.text)) for page in document.pages)
    if not document.tables and not any(page.text.strip() for page in pages):
        raise Unreadable("empty: it holds no text.")
    return replace(document, pages=pages, gaps=tuple(" ".join(_clean(gap).split()) for gap in document.gaps))


def fingerprint(suffix: str) -> str:
    """A value that changes whenever a file with this suffix might be read differently."""
    return f"{_MODULES.get(suffix.lower(), 'text')}-{VERSION} {_installed()}"


@cache
def _installed() -> str:
    """Each library's release, from the name of its dist-info folder: importlib.metadata is far slower."""
    found: list[str] = []
    for name in _LIBRARIES:
        if (spec := find_spec(name)) and spec.origin:
            records = Path(spec.origin).parent.parent.glob(f"*{name}-*.dist-info")
            found.append(max((record.stem for record in records), default=name))
    return " ".join(found)


def _reader(path: Path) -> str:
    suffix = path.suffix.lower()
    actual = identify(path)
    if actual is None and suffix in (".doc", ".xls"):
        actual = identify_export(path)
    if actual == ".zip" and suffix not in _MODULES:
        raise Unreadable("unsupported: it is an archive. Unpack it, or save its content as PDF.")
    if actual is None and suffix in _ALSO_TEXT:
        return "text"
    return _MODULES.get(actual or "") or _MODULES.get(suffix, "text")


def _reason(error: BaseException, suffix: str) -> str:
    if isinstance(error, MemoryError):
        return "too large: reading it ran out of memory. Split it into smaller files."
    if isinstance(error, RecursionError):
        return "too large: its parts are nested too deeply. Save the inner parts as files."
    if re.search(r"(?i)password|encrypted", str(error)) and not isinstance(error, OSError):
        return LOCKED
    # A parser's message may quote the file, so only its type is given.
    return f"damaged: it is not a whole, valid {suffix} file ({type(error).__name__}). Open it and save a new copy."


def _clean(text: str) -> str:
    for line_end in ("\r\n", "\r", "\v", "\f", "\x85", "\u2028", "\u2029"):
        text = text.replace(line_end, "\n")
    return _CONTROL.sub("", text)

"""Chooses the reader of a file, and gives every reader's results and failures one form."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from ...storage import Document, Unreadable

VERSION = 1

READERS = {
    "pdf": "pdf",
    "workbook": "xlsx xlsm xlsb xls ods",
    "delimited": "csv tsv",
}
_MODULES = {f".{suffix}": module for module, suffixes in READERS.items() for suffix in suffixes.split()}


def read(path: Path) -> Document:
    """Read one file, or raise `Unreadable` with the reason."""
    try:
        document = import_module(f".{_MODULES.get(path.suffix.lower(), 'text')}", __package__).read(path)
    except Unreadable:
        raise
    except Exception as error:
        raise Unreadable(f"damaged: {error}. Open it and save a new copy.") from error
    if not document.tables and not any(page.text.strip() for page in document.pages):
        raise Unreadable("empty: it holds no text.")
    return document


@cache
def fingerprint(suffix: str) -> str:
    """A value that changes whenever a file with this suffix might be read differently."""
    return f"{VERSION}{'+ocr' if find_spec('rapidocr') else ''}"

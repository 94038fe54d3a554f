"""CSV and TSV, with whichever separator they really use."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...storage import Document, Page, Table, Unreadable
from ..tables.records import MAX_CELL, find_separator, records
from ..tables.sheets import clean, read_sheet, rows_of
from ..tables.streaming import read_regular
from .text import decode


def read(path: Path) -> Document:
    # Old exports end with the end-of-file mark of DOS, which is no row.
    text = clean(decode(path.read_bytes())).removesuffix("\x1a")
    try:
        if declared := re.match(r'"?sep=([,;|\t:^~])"?[,;]* *\n', text):
            separator, text = declared[1], text[declared.end() - 1 :]
        else:
            separator = find_separator(text, "\t" if path.suffix.lower() == ".tsv" else ",")
        page, tables = read_regular(text, separator) or _read_any(text, separator)
    except csv.Error:
        raise Unreadable(f"too large: a cell has more than {MAX_CELL:,} characters. Shorten it.") from None
    return Document((Page(None, page),), tuple(tables))


def _read_any(text: str, separator: str) -> tuple[str, list[Table]]:
    mended: list[int] = []

    def grid() -> Iterator[list[str]]:
        for record in records(text.split("\n"), separator):
            if record.mended:
                mended.append(record.end)
            yield record.cells

    page, tables = read_sheet(rows_of(grid()), None, separator)
    if mended:
        note = f"{len(mended):,} lines, from line {mended[0]}, have a quote that is never closed; it is kept as text."
        tables = [replace(table, notes=(*table.notes, note)) for table in tables]
    return page, tables

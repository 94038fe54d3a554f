"""Workbooks: a page for each sheet. Values come from calamine; formats and comments from office-oxide."""

import re
import zipfile
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import office_oxide
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum

from ...storage import Document, Page, Table, Unreadable
from ..tables.columns import kind
from ..tables.sheets import MAX_CELLS, SMALL_ROWS, check_size, clean, read_sheet, rows_of
from . import markdown
from .container import LOCKED

# Formats are read from larger files only if they hold one that changes what a value means.
SMALL_FILE = 200_000
_PADDED = re.compile(r"0{2,}")
_CURRENCY = re.compile(r"[€£¥₩₹₽]|(?<!\[)\$")
Displayed = dict[tuple[int, int], str]


def read(path: Path) -> Document:
    pages: list[Page] = []
    tables: list[Table] = []
    try:
        # Given a file and not a name, calamine goes by the content.
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
    except PasswordError:
        raise Unreadable(LOCKED) from None
    extras, merges = _formats_and_comments(path), path.suffix.lower() != ".ods"
    for number, about in enumerate(book.sheets_metadata, 1):
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        elements = extras.get(about.name, [])
        sheet = _open_sheet(book, about.name, merges=merges)
        grid, displayed = _cells(sheet, elements)
        if merges:
            _fill_merged(grid, sheet)
        text, found = read_sheet(rows_of(grid), about.name, None, displayed)
        comments = [f"Comment on {e.get('marker')}: {_text(e)}" for e in elements if e["type"] == "endnote"]
        if text or comments:
            pages.append(Page(number, markdown.paragraphs([markdown.heading(1, about.name), text, *comments])))
        tables += found
    return Document(tuple(pages), tuple(tables))


def _open_sheet(book: CalamineWorkbook, name: str, *, merges: bool) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=merges)
    except CalamineError as error:
        if "limit exceeded" not in str(error):
            raise
        cause = f"sheet {name} spans more than {MAX_CELLS:,} cells"
        raise Unreadable(f"too large: {cause}. Split it, or clear stray cells far from the data.") from None


def _formats_and_comments(path: Path) -> dict[str, list[Any]]:
    """office-oxide's elements of each sheet. It reads the first 10,000 rows."""
    if path.suffix.lower() == ".ods" or (path.stat().st_size > SMALL_FILE and _is_plain(path)):
        return {}
    # If it cannot read the file, the values are still all there.
    sections: list[Any] = []
    with suppress(office_oxide.OfficeOxideError), office_oxide.Document.open(str(path)) as document:
        sections = document.to_ir()["sections"]
    return {section.get("title"): section["elements"] for section in sections}


def _is_plain(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        styles = archive.read("xl/styles.xml").decode(errors="replace") if "xl/styles.xml" in names else ""
    formats = re.findall(r'formatCode="([^"]*)"', styles)
    currencies = {sign for code in formats for sign in _CURRENCY.findall(code)}
    commented = any("comments" in name.lower() for name in names)
    return not (commented or len(currencies) > 1 or any(map(_PADDED.fullmatch, formats)))


def _text(element: Any) -> str:
    return element.get("text") or " ".join(filter(None, map(_text, element.get("content", ()))))


def _numeric_cells(elements: list[Any]) -> Iterator[Any]:
    for element in elements:
        for row in element.get("rows", ()):
            yield from (cell for cell in row["cells"] if cell.get("data_type") == "number")


def _cells(sheet: CalamineSheet, elements: list[Any]) -> tuple[list[list[str]], Displayed]:
    """The cells as text that loses nothing, and how the formatted numbers among them are displayed."""
    check_size(sheet.height, sheet.width)
    # office-oxide gives no positions, so its cells are matched to ours by value, in reading order.
    formatted: defaultdict[float, deque[Any]] = defaultdict(deque)
    for cell in _numeric_cells(elements):
        formatted[cell.get("raw_number")].append(cell)
    grid: list[list[str]] = []
    displayed: Displayed = {}
    formats: dict[int, str] = {}
    for values in sheet.iter_rows(preserve_errors=True) if sheet.height else ():
        # One stray cell far down a sheet brings a million blank rows with it.
        if values.count("") == len(values):
            grid.append([])
            continue
        row = [_spelled(value) for value in values]
        grid.append(row)
        for n, value in enumerate(values if elements else ()):
            if isinstance(value, bool) or not isinstance(value, int | float):
                continue
            if waiting := formatted.get(value):
                cell = waiting.popleft()
                formats[n] = cell.get("number_format") or ""
                if formats[n] and not _PADDED.fullmatch(formats[n]) and sheet.height <= 10 * SMALL_ROWS:
                    displayed[len(grid), n] = _text(cell)
            # Past office-oxide's last row, a column keeps the format that it had.
            if _PADDED.fullmatch(code := formats.get(n, "")) and row[n].isdigit():
                row[n] = row[n].zfill(len(code))
            elif sign := _CURRENCY.search(code):
                row[n] = sign[0] + row[n]
    return grid, displayed


def _spelled(value: object) -> str:
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, float):
        # Spreadsheets keep 15 digits; the rest is the noise of binary fractions.
        text = f"{value:.15g}"
        return f"{Decimal(text):f}" if "e" in text and 1e-9 < abs(value) < 1e18 else text
    if isinstance(value, datetime):
        return value.isoformat(" ")
    return value.value if isinstance(value, CellError) else str(value)


def _fill_merged(grid: list[list[str]], sheet: CalamineSheet) -> None:
    """Repeat a label that is merged down over several rows. A figure is not repeated: it would add up twice."""
    _, offset = sheet.start or (0, 0)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        n = left - offset
        if left == right and top < len(grid) and 0 <= n < len(grid[top]) and kind(grid[top][n]) != "number":
            for row in grid[top + 1 : bottom + 1]:
                if any(row):
                    row[n] = grid[top][n]

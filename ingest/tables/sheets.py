"""A sheet of cells becomes typed tables, and the text under which a search finds them."""

import csv
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from ...storage import Table, Unreadable
from ...storage.shortening import clipped
from ..readers import markdown
from .layout import Region, Row, find_regions
from .loading import load, read_csv
from .totals import find_totals

SMALL_ROWS, SMALL_CHARACTERS = 200, 100_000
SAMPLE_ROWS = 500
MAX_COLUMNS, MAX_CELLS, MAX_TABLES = 2_000, 100_000_000, 200
LISTED = 5


@dataclass(frozen=True)
class Plan:
    """What goes into a region's table. `columns` are positions in a row's cells."""

    columns: list[int]
    names: list[str]
    rows: list[Row]
    notes: list[str]


def clean(text: str) -> str:
    """Text without the differences that nobody can see."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text.replace("\0", "").replace("\xa0", " "))


def rows_of(grid: Iterable[Sequence[str]]) -> list[Row]:
    """The rows that are not blank, with their cells stripped, all of one width."""
    seen: dict[str, str] = {}
    rows: list[Row] = []
    for number, cells in enumerate(grid, 1):
        stripped = list(map(str.strip, cells))
        if any(stripped):
            # Equal cells share one string, which halves the memory of a large sheet.
            rows.append(Row(number, tuple(map(seen.setdefault, stripped, stripped))))
    width = max((len(row.cells) for row in rows), default=0)
    check_size(len(rows), width)
    return [
        row if len(row.cells) == width else Row(row.number, (*row.cells, *[""] * (width - len(row.cells))))
        for row in rows
    ]


def check_size(height: int, width: int) -> None:
    if width > MAX_COLUMNS or height * width > MAX_CELLS:
        raise Unreadable(
            f"too large: a sheet has {height:,} rows of {width:,} columns, and the limits are {MAX_COLUMNS:,} "
            f"columns and {MAX_CELLS:,} cells. Split it."
        )


def read_sheet(
    rows: list[Row], name: str | None, separator: str | None, displayed: Mapping[tuple[int, int], str] = {}
) -> tuple[str, list[Table]]:
    """The sheet's text and tables. `displayed` has the cells that show otherwise, by row number and column."""
    parts: list[str] = []
    tables: list[Table] = []
    regions = find_regions(rows)
    if len(regions) > MAX_TABLES:
        raise Unreadable(f"too large: a sheet holds more than {MAX_TABLES} separate tables. Split it.")
    for region in regions:
        text = ""
        if region.header or region.body:
            planned = plan(region)
            if len(regions) > 1 and region.body:
                span = f"rows {region.body[0].number} to {region.body[-1].number}"
                planned.notes.insert(0, f"This is one of {len(regions)} tables on its sheet, from {span}.")
            tables.append(replace(_load(planned, separator), sheet=name))
            small = len(region.body) <= SMALL_ROWS and (text := _markdown(region, planned, displayed))
            text = text if small and len(text) <= SMALL_CHARACTERS else description(tables[-1])
        parts.append(with_surroundings(region, text))
    return markdown.paragraphs(parts), tables


def plan(region: Region) -> Plan:
    header = region.header[0].cells if region.header else None
    repeats = [row for row in region.body if row.cells == header]
    body = [row for row in region.body if row.cells != header] if repeats else region.body
    totals, doubtful = find_totals(region, body)
    if aside := {row.number for row in totals}:
        body = [row for row in body if row.number not in aside]
    rows = region.header + region.body
    columns = [n for n in range(len(rows[0].cells)) if any(row.cells[n] for row in rows)]

    around = region.above + region.below + region.header[1:]
    notes = [f"Text around the table: {_listed(row.text() for row in around)}"] if around else []
    if not header:
        notes.append("The first row holds values, not names, so the columns are numbered.")
    if totals:
        notes.append(f"Totals are left out, so that nothing counts twice: {_quoted(totals)}")
    if doubtful:
        notes.append(f"Rows that may be totals are kept, since nothing proves it: {_quoted(doubtful)}")
    if repeats:
        notes.append(f"Repeats of the header are left out: {_listed(f'row {r.number}' for r in repeats)}")
    if header:
        named = max(n for row in region.header for n, cell in enumerate(row.cells) if cell)
        longer = [row for row in body if any(row.cells[named + 1 :])] if columns[-1] > named else []
        if 0 < 2 * len(longer) <= len(body):
            listed = _listed(f"row {row.number}" for row in longer)
            notes.append(f"Some rows have more cells than the header, so values may be shifted: {listed}")
    return Plan(columns, _names(region, columns), body, notes)


def _quoted(rows: list[Row]) -> str:
    return _listed(f"row {row.number} ({row.text()})" for row in rows)


def _listed(items: Iterable[str]) -> str:
    every = list(items)
    listed = "; ".join(clipped(item, 300) for item in every[:LISTED])
    return listed + (f"; and {len(every) - LISTED:,} more" if len(every) > LISTED else "")


def _names(region: Region, columns: list[int]) -> list[str]:
    """A name for each column: its heading, with the heading of its group where that alone is not enough."""
    levels = [row.cells for row in region.header]
    if len(levels) == 2 and not any(levels[1][n] and not levels[0][n] for n in columns):
        # A row of units adds nothing to a name.
        levels.pop()
    if len(levels) == 1 and region.above and region.header[0].number - region.above[-1].number == 1:
        levels.insert(0, region.above[-1].cells if any(region.above[-1].cells[1:]) else [""] * len(levels[0]))
    groups, own = ([""] * (columns[-1] + 1), *levels)[-2:] if levels else [[""] * (columns[-1] + 1)] * 2
    repeated = {name for name, times in Counter(own).items() if times > 1}
    # A group's heading stands over its first column or, where figures are set flush right, over its last.
    order = columns[::-1] if groups[columns[-1]] and own[columns[-1]] in repeated else columns
    group, heading = dict[int, str](), ""
    for n in order:
        group[n] = heading = groups[n] or heading
    names: dict[str, str] = {}
    for position, n in enumerate(columns, 1):
        name = f"{group[n]} {own[n]}" if own[n] and own[n] in repeated else own[n] or groups[n]
        name = stem = " ".join(name.split())[:200] or f"column_{position}"
        for copy in count(2):
            if name.lower() not in names:
                break
            name = f"{stem}_{copy}"
        names[name.lower()] = name
    return list(names.values())


def sample(planned: Plan) -> list[list[str]]:
    """Rows from all over the table, the last among them."""
    rows = planned.rows[:: max(1, len(planned.rows) // SAMPLE_ROWS)] + planned.rows[-1:]
    return [[row.cells[n] for n in planned.columns] for row in rows]


def _load(planned: Plan, separator: str | None) -> Table:
    with TemporaryDirectory(prefix="askdir-") as scratch:
        file = Path(scratch, "rows.csv")
        with file.open("w", encoding="utf-8", errors="replace", newline="") as out:
            csv.writer(out, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(row.cells for row in planned.rows)
        cells = ", ".join(f"c{n} AS c{position}" for position, n in enumerate(planned.columns))
        width = len(planned.rows[0].cells) if planned.rows else planned.columns[-1] + 1
        rows = f"(SELECT {cells} FROM {read_csv(file, width, ',')})"
        table = load(rows, planned.names, sample(planned), separator, Path(scratch))
    return replace(table, notes=(*planned.notes, *table.notes))


def _markdown(region: Region, planned: Plan, displayed: Mapping[tuple[int, int], str]) -> str:
    rows = (
        [displayed.get((row.number, region.left + n), row.cells[n]) for n in planned.columns]
        for row in region.header + region.body
    )
    return markdown.table(rows, header=bool(region.header))


def description(table: Table) -> str:
    """What stands in the index for a table whose rows are too many to embed."""
    lines = [f"A table of {table.rows:,} rows, to be queried with SQL. Its columns:"]
    return "\n".join(lines + [f"- {column.name}: {column.note}" for column in table.columns])


def with_surroundings(region: Region, text: str) -> str:
    above, below = ("\n".join(row.text() for row in rows) for rows in (region.above, region.below))
    return markdown.paragraphs([above, text, below])

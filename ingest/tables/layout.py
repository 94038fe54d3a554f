"""Finding the tables in a grid of cells: their headers, their rows, and the text around them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise, takewhile

from .columns import Kind, kind

SAMPLE_ROWS = 40
_REMARK = re.compile(r"(?i)[#*†`]|\(\w\)|(sources?|notes?|generated|exported|printed|end of)\b|\(?\d+ rows")
_YEAR = re.compile(r"(19|20)\d\d")


@dataclass(frozen=True, slots=True)
class Row:
    """A row that is not blank. `number` counts from 1, and `cells` is as wide as the sheet."""

    number: int
    cells: Sequence[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    def text(self) -> str:
        return " | ".join(" ".join(cell.split()) for cell in self.cells if cell)


@dataclass
class Region:
    """A table and the lines around it. With no `header` and no `body`, it is text alone.

    `left` is the sheet's column at which its cells start. `kinds` is what each column mostly holds.
    """

    left: int = 0
    above: list[Row] = field(default_factory=list[Row])
    header: list[Row] = field(default_factory=list[Row])
    body: list[Row] = field(default_factory=list[Row])
    below: list[Row] = field(default_factory=list[Row])
    kinds: list[Kind] = field(default_factory=list[Kind])


def find_regions(rows: list[Row], left: int = 0) -> list[Region]:
    """The regions of a sheet, from top to bottom and from left to right."""
    if gap := _gap_between_tables(rows):
        return find_regions(_cut(rows, 0, gap), left) + find_regions(_cut(rows, gap, None), left + gap)
    regions = _stacked(rows, left)
    if len(regions) < 2:
        return regions
    found: list[Region] = []
    for region in regions:
        own = sorted(region.above + region.header + region.body + region.below, key=lambda row: row.number)
        found += find_regions(own, left) if _gap_between_tables(own) else [region]
    return found


def _cut(rows: list[Row], start: int, stop: int | None) -> list[Row]:
    return [Row(row.number, cells) for row in rows if any(cells := row.cells[start:stop])]


def _gap_between_tables(rows: list[Row]) -> int | None:
    """An empty column with a table on each side. One that only spaces out a table does not count."""
    used = [n for n in range(len(rows[0].cells)) if any(row.cells[n] for row in rows)] if rows else []
    for last, first in pairwise(used):
        if first - last == 1:
            continue
        one, other = ([r for r in _cut(rows, *span) if r.filled > 1] for span in ((0, first), (first, None)))
        if min(len(one), len(other)) < 2:
            continue
        if kind(other[0].cells[0]) != "text" or other[1].number - other[0].number > 1:
            continue
        solid = other[-1].number - other[0].number < len(other)
        uneven = one[0].number != other[0].number or abs(len(one) - len(other)) > 1 or one[-1].number < other[-1].number
        kinds, other_kinds = column_kinds(one[1:]), column_kinds(other[1:])
        whole = "number" in kinds and "number" in other_kinds and other_kinds[0] in ("text", "date")
        if (solid and uneven) or whole or one[0].cells[used[0]] == other[0].cells[0]:
            return first
    return None


def _blocks(rows: list[Row]) -> Iterator[list[Row]]:
    """The runs of rows between blank rows."""
    for _, run in groupby(enumerate(rows), key=lambda pair: pair[1].number - pair[0]):
        yield [row for _, row in run]


def _stacked(rows: list[Row], left: int) -> list[Region]:
    if not any(row.filled > 1 for row in rows):
        return [_single_column(rows, left)] if rows else []
    groups: list[list[Row]] = []
    loose: list[Row] = []
    current = Region()
    for block in _blocks(rows):
        start = next((n for n, row in enumerate(block) if not _is_line(row, current)), len(block))
        titles, block = loose + block[:start], block[start:]
        loose = [] if block else titles
        if not block:
            continue
        if groups and _continues(current, block, titled=bool(titles)):
            groups[-1] += titles + block
            if len(current.body) >= SAMPLE_ROWS:
                continue
        else:
            groups.append(titles + block)
        current = _divide(groups[-1][: 3 * SAMPLE_ROWS + len(titles)], left)
    groups[-1] += loose
    regions = [_divide(group, left) for group in groups]
    for region, following in pairwise(regions):
        if _is_preamble(region, following):
            following.above[:0] = region.above + region.header + region.body + region.below
            region.body.clear()
            region.header.clear()
    return [region for region in regions if region.header or region.body]


def _single_column(rows: list[Row], left: int) -> Region:
    """A list under a heading, or else lines of text."""
    start = int(len(rows) > 2 and rows[1].number - rows[0].number > 1 and rows[2].number - rows[1].number == 1)
    start += sum(1 for _ in takewhile(lambda row: row.text().startswith("# "), rows[start:-1]))
    above, rest = rows[:start], rows[start:]
    spaced = len(list(_blocks(rest))) > max(2, len(rest) // 3) and "text" in column_kinds(rest)
    if len(rest) < 2 or spaced or len({row.cells.index(max(row.cells)) for row in rest}) > 1:
        return Region(left, above=rows)
    headed = int(kind(rest[0].text()) == "text")
    return Region(left, above, rest[:headed], rest[headed:], kinds=column_kinds(rest[headed:]))


def _is_line(row: Row, table: Region) -> bool:
    """Whether the row is a line of text, and not a row of the table with only one cell filled."""
    if row.filled > 1:
        return False
    n = row.cells.index(max(row.cells))
    return not (table.kinds and table.kinds[n] != "text" and table.kinds[n] == kind(row.cells[n]))


def column_kinds(rows: Sequence[Row]) -> list[Kind]:
    kinds: list[Kind] = []
    for column in zip(*(row.cells for row in rows[:SAMPLE_ROWS]), strict=True):
        counts = Counter[Kind](map(kind, column))
        filled = len(column) - counts["missing"]
        usual: Kind = "number" if counts["number"] >= counts["date"] else "date"
        kinds.append("missing" if not filled else usual if counts[usual] * 2 >= filled else "text")
    return kinds


def _over_values(row: Row, kinds: Sequence[Kind]) -> list[Kind]:
    """What the row holds above the columns of numbers and dates."""
    cells = (cell for cell, usual in zip(row.cells, kinds, strict=False) if usual in ("number", "date"))
    return [kind(cell) for cell in cells if kind(cell) != "missing"]


def _is_header(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row names the columns under it. Most first rows do, so the doubt goes that way."""
    kinds = column_kinds(below)
    values = [(c, usual) for c, usual in zip(row.cells, kinds, strict=False) if kind(c) in ("number", "date")]
    over = _over_values(row, kinds)
    if not values or over.count("text") * 2 >= max(len(over), 1):
        return True
    if all(kind(cell) == "date" and usual == "number" for cell, usual in values):
        return True
    if not all(cell.isascii() and cell.isdigit() and len(cell) < 5 for cell, _ in values):
        return False
    figures = [int(cell) for cell, _ in values]
    if len(figures) > 2 and all(b - a == 1 for a, b in pairwise(figures)):
        return True
    under = [next_row.cells[row.cells.index(values[0][0])] for next_row in below[:3]]
    return all(1900 <= year <= 2100 for year in figures) and not all(map(_YEAR.fullmatch, under))


def _continues(table: Region, block: list[Row], *, titled: bool) -> bool:
    """Whether rows that follow a blank row belong to the table above it."""
    first = block[0]
    if table.header and first.cells == table.header[-1].cells:
        return not titled
    if not table.body:
        return not (first.filled > table.header[-1].filled and _is_header(first, block[1:]))
    if len(block) == 1 and not all(kind(cell) in ("text", "missing") for cell in first.cells):
        return True
    known = [*table.header, *table.body[:SAMPLE_ROWS]]
    outside = any(cell and not any(row.cells[n] for row in known) for n, cell in enumerate(first.cells))
    if not outside and any(cell and cell == row.cells[n] for n, cell in enumerate(first.cells) for row in table.body):
        return True
    if over := _over_values(first, table.kinds):
        named = "text" in over and (len(block) > 1 or len(over) > 1 or outside)
        return not ((named or outside or titled) and _is_header(first, block[1:]))
    if not _is_header(first, block[1:]):
        return True
    narrower = all(row.filled < min(other.filled for other in known) for row in block[:SAMPLE_ROWS])
    contrast = "text" in _over_values(first, column_kinds(block[1:]))
    typed = "number" in table.kinds or "date" in table.kinds
    return not (outside or (len(block) > 1 and (titled or contrast or (narrower and not typed))))


def _divide(rows: list[Row], left: int) -> Region:
    """Tell the titles, the header, the body and the remarks of one table apart."""
    widths = Counter(row.filled for row in rows[: 3 * SAMPLE_ROWS] if row.filled > 1)
    usual = max(widths, key=lambda width: (widths[width] * width, width), default=1)
    top = next(n for n, row in enumerate(rows) if row.filled * 2 > usual and row.filled >= min(usual, 2))
    while top + 2 < len(rows) and _is_above_header(rows[top], rows[top + 1], rows[top + 2 : top + SAMPLE_ROWS]):
        top += 1
    start = top + 1
    if not _is_header(rows[top], rows[start : start + SAMPLE_ROWS]):
        start = top
        # A header that names few of its columns, as above row labels, was taken for a title.
        if top and rows[top].number - rows[top - 1].number == 1 and any(rows[top - 1].cells[1:]):
            top -= 1
    region = Region(left, rows[:top], rows[top:start], kinds=column_kinds(rows[start : start + SAMPLE_ROWS]))
    if (
        region.header
        and len(rows) > start + 1
        and _is_second_header(rows[start], rows[start + 1 : start + SAMPLE_ROWS])
    ):
        region.header.append(rows[start])
        start += 1
        region.kinds = column_kinds(rows[start : start + SAMPLE_ROWS])

    end = len(rows)
    while end > start and _is_remark(rows[end - 1], region):
        end -= 1
    apart = False
    for n in range(start, len(rows)):
        row = rows[n]
        after_blank = n > 0 and row.number - rows[n - 1].number > 1
        apart = (apart or after_blank) and _is_line(row, region)
        (region.below if apart or n >= end else region.body).append(row)
    return region


def _is_above_header(row: Row, following: Row, below: Sequence[Row]) -> bool:
    """Whether the row is a title or names groups of columns, and the next row is the header."""
    over = _over_values(following, column_kinds(below))
    # A first row with an unquoted comma is wider than the header too, but its figure spills over.
    if row.filled >= max(other.filled for other in below) and kind(following.cells[-1]) == "number":
        return False
    apart = following.number - row.number > 1
    return following.filled + apart > row.filled and set(over) == {"text"}


def _is_second_header(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row holds units or sub-headings: words above the figures, and nothing above the text."""
    kinds = column_kinds(below)
    over_text = any(cell and usual == "text" for cell, usual in zip(row.cells, kinds, strict=True))
    return set(_over_values(row, kinds)) == {"text"} and not over_text


def _is_remark(row: Row, table: Region) -> bool:
    if row.filled > 1 or not _is_line(row, table):
        return False
    n = row.cells.index(max(row.cells))
    return bool(_REMARK.match(row.cells[n])) or table.kinds[n] in ("number", "date")


def _is_preamble(region: Region, following: Region) -> bool:
    """Whether a would-be table is the export details above the next one: "Account: | 4711"."""
    rows = region.header + region.body
    if len(rows) > 12 or any(row.filled > 2 for row in rows) or not following.body:
        return len(rows) == 1
    values = {kind(next(cell for cell in reversed(row.cells) if cell)) for row in region.body}
    short = len(rows) < 3 and not (region.header and values == {"number"})
    return short or len(values) > 1 or all(row.text().split(" | ")[0].endswith(":") for row in rows)

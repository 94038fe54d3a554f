"""The light Markdown in which readers write tables and headings."""

import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Generic, TypeVar

Cell = TypeVar("Cell")

CURRENCIES = frozenset("$€£¥₩₹")
CLOSERS = frozenset([")", "%", ")%", "%)"])
# Past this many columns no cell is padded, so that a few wide spans cannot multiply the size of a table.
_WIDEST = 100
_MARKUP = re.compile(r"(?m)^(?:\| --- )+\|\n|^#+ |^```$|^\| ")
_FALSE_HEADING = re.compile(r"(?m)^(?=#+ )")


class Spans(Generic[Cell]):
    """Places cells in rows. The further positions that a merged cell covers hold None."""

    def __init__(self) -> None:
        self.rows: list[list[Cell | None]] = []
        self._covered_until: dict[int, int] = {}

    def add(self, cell: Cell, columns: int, rows: int) -> None:
        row, number = self.rows[-1], len(self.rows)
        while len(row) < _WIDEST and self._covered_until.get(len(row), 0) >= number:
            row.append(None)
        for span in range(max(min(columns, _WIDEST - len(row)), 1)):
            self._covered_until[len(row)] = number + rows - 1
            row.append(None if span else cell)


def plain(text: str) -> str:
    """Text in which a line that happens to start with # cannot pass for a heading."""
    return _FALSE_HEADING.sub(r"\\", text) if "# " in text else text


def code(text: str) -> str:
    fence = "````" if "```" in text else "```"
    return "\n".join([fence, text.strip("\n").rstrip(), fence])


def heading(level: int, text: str) -> str:
    text = " ".join(text.split())
    return f"{'#' * min(max(level, 1), 6)} {text}" if text else ""


def table(rows: Iterable[Sequence[str]], header: int = 1) -> str:
    """One line a row, with a rule under the first `header` rows. Empty rows and row ends are left out."""
    lines: list[str] = []
    for row in rows:
        cells = [" ".join(cell.split()).replace("|", "\\|") for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            lines.append(f"| {' | '.join(cells)} |")
            if len(lines) == header:
                lines.append("|" + " --- |" * len(cells))
    return "\n".join(lines)


def paragraphs(parts: Iterable[str]) -> str:
    return "\n\n".join(part for part in parts if part.strip())


def item(marker: str, text: str) -> str:
    """An item of a list, with its further lines indented. Tables and headings in it keep their form."""
    first, *rest = text.split("\n")
    if first.startswith(("|", "#")):
        return text
    return "\n".join([f"{marker} {first}", *(line if line[:1] in "|#" else f"  {line}" for line in rest)])


def grid(rows: Sequence[Sequence[str]], header: int) -> str:
    """A table of a document or a web page, whose cells are already Markdown. `header` may be 0 for unknown.

    Such tables also serve to place text on the page; those are written as the text that they hold.
    """
    rows = [row for row in rows if any(row)]
    cells = [cell for row in rows for cell in row if cell]
    if len(cells) == len(rows) or any(len(cell) > 2000 or _is_section(cell) for cell in cells):
        return paragraphs(cells)
    rows = [_attach_signs([_flatten(cell) for cell in row]) for row in rows]
    if max(map(len, rows)) > _WIDEST:
        return table(rows, header)
    # Spacer columns, and the halves of a column that some rows span, never hold text beside each other.
    columns: list[list[str]] = []
    for column in zip_longest(*rows, fillvalue=""):
        if columns and not any(a and b for a, b in zip(columns[-1], column, strict=True)):
            columns[-1] = [a or b for a, b in zip(columns[-1], column, strict=True)]
        else:
            columns.append(list(column))
    return table(zip(*columns, strict=True), (header or len(columns) > 2) if len(rows) > 1 else 0)


def _flatten(cell: str) -> str:
    """A cell's own headings, code and small tables, as plain words."""
    return _MARKUP.sub("", cell).replace(" |\n", "; ").removesuffix(" |").replace(" | ", ", ")


def _is_section(cell: str) -> bool:
    return len(cell) > 200 and (cell.startswith("#") or "\n#" in cell or "\n|" in cell)


def _attach_signs(row: list[str]) -> list[str]:
    """Financial statements give "$" and ")" cells of their own."""
    for n in range(len(row) - 1, 0, -1):
        if row[n - 1][-1:].isdigit() and row[n] in CLOSERS:
            row[n - 1 : n + 1] = row[n - 1] + row[n], ""
        elif row[n - 1] in CURRENCIES and row[n][:1] in "(—-0123456789":
            row[n - 1 : n + 1] = f"{row[n - 1]} {row[n]}", ""
    return row

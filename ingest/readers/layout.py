"""Finds the reading order and the table rows among placed pieces of text, from a PDF or from OCR.

The order in which a PDF draws its text is nearly always the order of reading, columns included, so it is
kept. Geometry overrules it in two cases: cells of one row that were drawn apart, and columns of prose that
were drawn line by line across the page.
"""

import math
import re
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from statistics import median

SOFT_HYPHEN = "\ufffe"
NUMBER = re.compile(r"[$€£¥₩₹(\s+−–—-]*(?:\d[\d.,/:\s-]*)?[%)\s]*")
MARKER = re.compile(r"[•●○◦▪■□‣·*†‡\ue000-\uf8ff]|\(?(?:[a-z]|[ivx]{1,4}|\d{1,2})[.)]|\d{1,2}(?:\.\d{1,2})+\.")
_TALLEST_CELL = 10


@dataclass(slots=True, eq=False)
class Piece:
    """Words on one baseline with no wide gap between them. `base` grows down the page."""

    text: str
    left: float
    right: float
    base: float
    size: float
    bold: bool = False


Cell = list[Piece]
Row = list[Cell]


def rows(pieces: list[Piece]) -> list[Row]:
    """Rows in reading order. A line of prose is a row of one cell; a wrapped cell holds several pieces."""
    found = [row for band in _bands(_unweave(pieces)) for row in _resolve(band)]
    return _rejoin([_unstretch(row, found[max(n - 2, 0) : n + 3]) for n, row in enumerate(found)])


def left(cell: Cell) -> float:
    return min(piece.left for piece in cell)


def right(cell: Cell) -> float:
    return max(piece.right for piece in cell)


def follows(upper: Piece, lower: Piece, leading: float = 1.7) -> bool:
    """Whether `lower` is the line right under `upper`."""
    step = (lower.base - upper.base) / max(upper.size, lower.size)
    return 0.5 < step < leading and lower.left < upper.right and upper.left < lower.right


def _is_wide(piece: Piece) -> bool:
    return piece.right - piece.left > piece.size * 11


def _is_prose(lines: Cell) -> bool:
    """Prose fills a wide column line after line; the cells of a table's column are narrow or ragged."""
    if len(lines) < 3:
        return False
    start, width = left(lines), right(lines) - left(lines)
    full = sum(
        line.right - start > width * 0.8 and _is_wide(line) and not NUMBER.fullmatch(line.text) for line in lines
    )
    return full >= (len(lines) - 1) * 0.6


def _unweave(pieces: list[Piece]) -> list[Piece]:
    """Put columns of prose one after the other where the order runs across them, as OCR's does."""
    gaps: defaultdict[int, list[float]] = defaultdict(list)
    for a, b in pairwise(pieces):
        if abs(a.base - b.base) < a.size and a.right < b.left and _is_wide(a) and _is_wide(b):
            gaps[round(b.left / b.size / 4)].append(max((a.right + b.left) / 2, b.left - b.size))
    for gutter in sorted(median(found) for found in sorted(gaps.values(), key=len)[-4:] if len(found) >= 3):
        ordered: list[Piece] = []
        # The boxes that OCR finds reach a little into the gutter.
        for _, group in groupby(pieces, lambda p, x=gutter: p.left + p.size < x < p.right - p.size):
            run = list(group)
            before = [piece for piece in run if piece.left + piece.size < gutter]
            after = [piece for piece in run if piece.left + piece.size >= gutter]
            if _has_prose(before) and _has_prose(after):
                run = before + after
            ordered += run
        pieces = ordered
    return pieces


def _has_prose(pieces: list[Piece]) -> bool:
    """Whether most of the pieces are long lines that run on from the line above, in mid-sentence."""
    wide = [piece for piece in pieces if _is_wide(piece)]
    running = sum(not piece.text[0].isupper() and piece.text[0].isalpha() for piece in wide)
    return len(wide) >= max(5, len(pieces) * 0.6) and running >= len(wide) * 0.5


def _bands(pieces: list[Piece]) -> list[Row]:
    """Group pieces that are drawn in turn into stacks that stand side by side."""
    bands: list[Row] = []
    for at, piece in enumerate(pieces):
        band = bands[-1] if bands else []
        if len(band) > 1 and _is_under(band, piece):
            band[-1].append(piece)
        elif len(band) > 1 and _is_beside(band, pieces[at : at + _TALLEST_CELL]):
            band.append([piece])
        elif (stack := _stack_before(bands, piece)) and _is_beside([stack], pieces[at : at + 4]):
            bands[-len(stack) :] = [[stack, [piece]]]
        else:
            bands.append([[piece]])
    return bands


def _is_under(band: Row, piece: Piece) -> bool:
    """Whether the piece goes on with the band's last stack. Beside a taller stack it may skip empty cells."""
    leading = math.inf if piece.base <= band[0][-1].base + 1 else 1.7
    return follows(band[-1][-1], piece, leading) and piece.left > right(band[-2])


def _is_beside(band: Row, coming: list[Piece]) -> bool:
    """Whether the next piece starts another cell of this band. A tall cell may start above the others."""
    top = bottom = coming[0]
    edge, reach = right(band[-1]) - top.size, top.size * 0.8
    if top.left <= edge:
        return False
    for piece in coming[1:]:
        if piece.left <= edge or not follows(bottom, piece):
            break
        bottom = piece
    return any(c[0].base - reach < bottom.base and top.base < c[-1].base + reach for c in (band[0], band[-1]))


def _stack_before(bands: list[Row], piece: Piece) -> Cell:
    """The lines just drawn that make the first cell of a row whose second cell starts with this piece."""
    stack: Cell = []
    for band in reversed(bands[-_TALLEST_CELL:]):
        line = band[0][0]
        if len(band) > 1 or line.right > piece.left or (stack and not follows(line, stack[0])):
            break
        # Cells are set against the top, the middle or the bottom of their row.
        below = stack[-1].base - piece.base if stack else 0
        if piece.base - line.base > below + piece.size * 0.8:
            break
        stack.insert(0, line)
    return stack


def _resolve(band: Row) -> list[Row]:
    """A band is one row with wrapped cells, or else whole columns, which fall apart into lines."""
    heights = [len(cell) for cell in band]
    if max(heights) == 1:
        return [band]
    figures = any(sum(bool(NUMBER.fullmatch(line.text)) for line in cell) > 1 for cell in band)
    # The wrapped cells of a row are seldom all tall, and all about as tall, when one of them is narrow.
    listed = min(heights) >= max(3, max(heights) * 0.75) and any(not any(map(_is_wide, cell)) for cell in band)
    if figures or listed or max(heights) > _TALLEST_CELL or all(map(_is_prose, band)):
        return [[[line]] for cell in band for line in cell]
    return [band]


def _unstretch(row: Row, neighbours: list[Row]) -> Row:
    """A justified line with few words has gaps as wide as a table's, but ends where the lines near it do."""
    first, last = row[0][0], row[-1][0]
    if len(row) == 1 or any(len(cell) > 1 for cell in row):
        return row
    if any(b[0].left - a[0].right > first.size * 2.5 for a, b in pairwise(row)):
        return row
    if not any(len(near) == 1 and abs(near[0][0].right - last.right) < 1.5 for near in neighbours):
        return row
    if sum(bool(NUMBER.fullmatch(cell[0].text)) for cell in row) > 1:
        return row
    return [[replace(first, text=" ".join(cell[0].text for cell in row), right=last.right)]]


def _rejoin(found: list[Row]) -> list[Row]:
    """Bring together the cells of a row that were drawn apart, as when a table is drawn column by column."""
    stacks: list[Cell] = []
    for row in found:
        if len(row) == 1 and stacks and follows(stacks[-1][-1], row[0][0]):
            stacks[-1].append(row[0][0])
        elif len(row) == 1:
            stacks.append([row[0][0]])
    prose = [stack for stack in stacks if _is_prose(stack)]
    taken = {line for stack in prose for line in stack}
    edges = [edge for stack in prose for edge in (left(stack) - 1, right(stack) + 1)]
    bases: list[float] = []
    placed: list[Row] = []
    joined: list[Row] = []
    for row in found:
        first = row[0][0]
        if first in taken or any(len(cell) > 1 for cell in row):
            joined.append(row)
            continue
        reach = first.size * 0.3
        near = placed[bisect_left(bases, first.base - reach) : bisect_left(bases, first.base + reach)]
        if home := next((other for other in near[:4] if _fits(other, row, edges)), None):
            home += row
            home.sort(key=lambda cell: cell[0].left)
        else:
            at = bisect_left(bases, first.base)
            bases.insert(at, first.base)
            placed.insert(at, row)
            joined.append(row)
    return joined


def _fits(home: Row, row: Row, edges: list[float]) -> bool:
    """Two parts of a line are one row, unless the edge of a column of prose runs between them."""
    a, b = sorted((home, row), key=lambda part: part[0][0].left)
    end, start = a[-1][0], b[0][0]
    if not 0.7 < end.size / start.size < 1.4 or start.left - a[0][0].left < start.size:
        return False
    return not any(end.right <= edge <= start.left for edge in edges)

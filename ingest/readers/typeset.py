"""Writes the rows of laid-out pages as Markdown: headings, whole paragraphs and tables."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from . import markdown
from .layout import MARKER, NUMBER, SOFT_HYPHEN, Cell, Piece, Row, follows, left, right

_UNSPACED = re.compile(r"[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
_YEAR = re.compile(r"(?:19|20)\d\d")
_BROKEN_WORD = re.compile(rf"{SOFT_HYPHEN}\s?(\w*)")
_LAST_WORD = re.compile(r"\w*$")
_LIGATURES = {0xFB00 + n: letters for n, letters in enumerate(["ff", "fi", "fl", "ffi", "ffl", "st", "st"])}
_LIGATURE = re.compile("[\ufb00-\ufb06]")


@dataclass
class _Style:
    """What only the whole document shows."""

    size: float
    bold: bool
    running: set[str]
    header: list[list[str]] | None = None


def typeset(pages: list[list[Row]]) -> list[str]:
    """The Markdown of each page."""
    sizes: Counter[tuple[float, bool]] = Counter()
    margins: Counter[str] = Counter()
    for page in pages:
        margins.update({row[0][0].text for row in page[:2] + page[-2:]})
        for row in page:
            sizes[round(row[0][0].size, 1), row[0][0].bold] += len(row[0][0].text)
    size, bold = sizes.most_common(1)[0][0] if sizes else (1.0, False)
    style = _Style(size, bold, {text for text, count in margins.items() if count > max(2, len(pages) / 4)})
    texts = [_LIGATURE.sub(lambda match: _LIGATURES[ord(match[0])], _page(page, style)) for page in pages]
    return _mend_hyphens(texts)


def _page(page: list[Row], style: _Style) -> str:
    parts: list[str] = []
    lines: Cell = []
    carried, style.header = style.header, None
    at = 0
    while at < len(page):
        end = _table_end(page, at)
        if end == at:
            lines.append(_line(page[at]))
            at += 1
            continue
        parts += _paragraphs(lines, style)
        cells, header = _table(page[at:end])
        # A table that runs on from the page before is given its header again.
        if not header and at <= 2 and carried and max(map(len, carried)) == max(map(len, cells)):
            cells, header = carried + cells, len(carried)
        style.header = cells[:header] if end >= len(page) - 2 else None
        parts.append(markdown.table(cells, header))
        lines, at = [], end
    return markdown.paragraphs(parts + _paragraphs(lines, style))


def _table_end(page: list[Row], start: int) -> int:
    """Where the table that starts at this row ends. Up to three lines between rows are labels inside it."""
    if len(page[start]) == 1:
        return start
    last = start
    for at in range(start + 1, len(page)):
        first, above = page[at][0][0], page[at - 1]
        if at - last > 4 or not _is_near(first, above):
            break
        if _interrupts(page[at], page[last]):
            break
        if len(page[at]) > 1:
            last = at
    return last + 1 if last > start or sum(_is_figure(cell[0].text) for cell in page[start]) > 1 else start


def _is_near(piece: Piece, row: Row) -> bool:
    """Some tables are drawn from the bottom up, so the next row may lie above."""
    top, bottom = min(cell[0].base for cell in row), max(cell[-1].base for cell in row)
    return max(piece.base - bottom, top - piece.base) < piece.size * 3.5


def _interrupts(row: Row, above: Row) -> bool:
    """Whether a row is prose that runs across the columns, or the title or the header of the next table."""
    indented = row[0][0].left > above[0][0].right
    if len(row) == 1 and not indented:
        return row[0][0].right > above[-1][0].left
    if not (indented or all(cell[0].bold for cell in row)):
        return False
    worded = not any(NUMBER.fullmatch(cell[0].text) for cell in row)
    return worded and any(_is_figure(cell[0].text) for cell in above[1:])


def _line(row: Row) -> Piece:
    first = row[0][0]
    if len(row) == 1:
        return first
    bold = all(cell[0].bold for cell in row)
    return Piece(" ".join(map(_join, row)), first.left, right(row[-1]), first.base, first.size, bold)


def _table(rows: list[Row]) -> tuple[list[list[str]], int]:
    """The cells of a table under their columns, and how many rows its header has."""
    rows = sorted(rows, key=lambda row: row[-1][0].base)
    columns = _columns(rows)
    cells: list[list[str]] = []
    for row in rows:
        texts = _align(row, columns)
        if cells and len(cells[-1]) == 1 and texts[0][:1].islower():
            texts[0] = f"{cells.pop()[0]} {texts[0]}"
        cells.append(texts)
    figures = [any(_is_figure(text) for text in texts[1:]) for texts in cells]
    if not any(figures):
        return cells, int(all(cell[0].bold for cell in rows[0]) and not rows[-1][-1][0].bold)
    # A header's rows have no label at the left, but for the last, which may give units before its years.
    header = 0
    for n, texts in enumerate(cells[: min(figures.index(True), 6)]):
        if len(texts) > 1 and (n == 0 or not texts[0] or rows[n][-1][0].bold or _YEAR.search(texts[-1])):
            header = n + 1
    return cells, header


def _columns(rows: list[Row]) -> list[tuple[float, float]]:
    """The spans of the fullest row's cells, and of the cells of other rows that stand clear of them."""
    spans = [(left(cell), right(cell)) for cell in max(reversed(rows), key=len)]
    for row in rows[1:]:
        for start, end in ((left(cell), right(cell)) for cell in row):
            margin = row[0][0].size
            if len(row) > 1 and all(end + margin < a or b + margin < start for a, b in spans):
                spans.append((start, end))
    return sorted(spans)


def _is_figure(text: str) -> bool:
    return any(map(str.isdigit, text)) and bool(NUMBER.fullmatch(text)) and not _YEAR.fullmatch(text)


def _align(row: Row, columns: list[tuple[float, float]]) -> list[str]:
    """Leave a cell empty where the row has no value, so that no value slides under another's header."""
    if len(row) == len(columns) or (len(row) == 1 and row[0][0].left < columns[0][1]):
        return [_join(cell) for cell in row]
    texts: list[str] = []
    for n, cell in enumerate(row):
        start, end = left(cell), right(cell)
        free = range(len(texts), len(columns) - len(row) + n + 1)
        column = max(free, key=lambda c: min(end, columns[c][1]) - max(start, columns[c][0]))
        texts += [""] * (column - len(texts)) + [_join(cell)]
    return texts


def _join(lines: Cell) -> str:
    return lines[0].text + "".join(_glue(a.text, b.text) + b.text for a, b in pairwise(lines))


def _glue(before: str, after: str) -> str:
    """What stands between two lines of one sentence."""
    if before[-1] == SOFT_HYPHEN or (before[-1] in "-–" and before[-2:-1].isalnum()):
        return ""
    return "" if _UNSPACED.match(before[-1]) and _UNSPACED.match(after[0]) else " "


def _paragraphs(lines: Cell, style: _Style) -> list[str]:
    steps = sorted((b.base - a.base) / a.size for a, b in pairwise(lines) if follows(a, b, 2.6))
    leading = steps[len(steps) // 4] * 1.25 if len(steps) > 3 else 1.7
    blocks: list[Cell] = []
    for line in lines:
        above = blocks[-1][-1] if blocks else None
        if above and _same_paragraph(above, line, leading, style):
            blocks[-1].append(line)
        else:
            blocks.append([line])
    return [_paragraph(block, style) for block in blocks]


def _same_paragraph(above: Piece, line: Piece, leading: float, style: _Style) -> bool:
    if above.text[-1] == SOFT_HYPHEN:
        return line.text[0].isalnum()
    if line.text[0].islower() and above.text[-1] not in ".:!?" and line.left > above.right:
        return True
    alike = _level(above, style) == _level(line, style) or line.text[0].islower()
    return alike and follows(above, line, leading)


def _level(line: Piece, style: _Style) -> int:
    if line.size > style.size * 1.15:
        return 1 if line.size > style.size * 1.5 else 2
    return 3 if line.bold and not style.bold and line.size > style.size * 0.85 else 0


def _paragraph(lines: Cell, style: _Style) -> str:
    level = _level(lines[0], style)
    if level and len(lines) <= 4 and _level(lines[-1], style) and lines[0].text not in style.running:
        title = _join(lines)
        if len(title) <= 160 and sum(map(str.isalpha, title)) > len(title) / 2 and title[-1] not in ".,;":
            return markdown.heading(level, title)
    parts = [lines[0].text]
    for n, (above, line) in enumerate(pairwise(lines)):
        margin = right([near for near in lines[max(n - 3, 0) : n + 4] if near.left <= above.right])
        parts += [_glue(above.text, line.text) if _wraps(above, line, margin) else "\n", line.text]
    return markdown.plain("".join(parts))


def _wraps(above: Piece, line: Piece, margin: float) -> bool:
    """Whether a line ended only because the next word had no room on it."""
    word = line.text.partition(" ")[0]
    needed = (line.right - line.left) * (len(word) + 2) / len(line.text)
    wide = margin - above.left > above.size * 11
    return above.text[-1] == SOFT_HYPHEN or (wide and above.right + needed > margin and not MARKER.fullmatch(word))


def _mend_hyphens(texts: list[str]) -> list[str]:
    """Join "docu-ment" but keep "long-term", going by the words that the document uses elsewhere."""
    if not any(SOFT_HYPHEN in text for text in texts):
        return texts
    tokens = {token for text in texts for token in text.lower().split() if SOFT_HYPHEN not in token}
    words = set(re.findall(r"\w+", " ".join(tokens)))

    def mend(match: re.Match[str]) -> str:
        before = _LAST_WORD.search(match.string[max(0, match.start() - 30) : match.start()])
        head, tail = before[0].lower() if before else "", match[1]
        parts_are_words = head in words and tail.lower() in words
        compound = parts_are_words or not (tail[:1].islower() or tail.isupper())
        return "-" + tail if compound and head + tail.lower() not in words else tail

    return [_BROKEN_WORD.sub(mend, text) for text in texts]

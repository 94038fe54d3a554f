"""Finding the rows that add up other rows, so that nothing is counted twice."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import takewhile

from . import numbers
from .columns import kind
from .layout import Region, Row

_WORD = (
    r"(?:(?:grand|sub)[- ]?)?total(?:s|e|es|t)?|sum|(?:gesamt|zwischen|end)?summe|gesamt(?:betrag|ergebnis)?|insgesamt"
    r"|(?:sub|eind)?totaal|suma?|summa|somme|sous-total|razem|celkem|yhteensä|toplam|итого|всего"
    r"|合计|总计|小计|合計|總計|総計|小計|합계|총계|소계"
)
# Written for both Python and DuckDB: "Total", "Total 2024", "Travel subtotal", "** TOTAL **".
LABEL = rf"(?i)[*= ]*(?:{_WORD})(?:[ :(*].*)?|.* (?:{_WORD}):?"
_LABEL = re.compile(LABEL)
_STATISTIC = re.compile(r"(?i)(average|avg\.?|mean|median|minimum|maximum|durchschnitt|平均|평균) ?:?")
_BARE = re.compile(rf"(?i)[*= ]*(?:{_WORD})[*= :]*")
_ALL = re.compile(r"(?i)(all|alle|overall|combined)\b")
# How far a total of rounded figures may be from their sum.
ROUNDING = Decimal("0.005")

Figures = dict[int, Decimal]


def find_totals(region: Region, body: list[Row]) -> tuple[list[Row], list[Row]]:
    """The totals among the rows, and the rows that only look like one. Total is also a company."""
    summed, worded = _columns(region)
    if not summed or len(body) < 2:
        return [], []
    closing = sum(1 for _ in takewhile(lambda row: _is_statistic(row, worded), reversed(body[2:])))
    body, statistics = body[: len(body) - closing], body[len(body) - closing :]
    labels = {cell for n in {*worded, summed[0]} for cell in {row.cells[n] for row in body} if _is_label(cell)}
    labelled = {row.number for row in body if not labels.isdisjoint(row.cells)} if labels else set[int]()
    # With one column of words, a row that lacks them is too common to suspect, unless it is the last.
    suspects = body if len(worded) > 1 else body[-1:]
    labelled |= {row.number for row in suspects if not any(map(row.cells.__getitem__, worded or summed[:1]))}
    outweighs = body[-1].number not in labelled and _outweighs(body, summed)
    if not labelled and not outweighs:
        return statistics, []

    columns = {n: _figures([row.cells[n] for row in body]) for n in summed}
    plain = [at for at, row in enumerate(body[: -1 if outweighs else None]) if row.number not in labelled]
    whole = {n: sum((columns[n][at] for at in plain), Decimal()) for n in summed}
    # Totals for each currency, say, close the table together.
    end = max(plain, default=0) + 1
    closed = len(plain) > 1 and all(not labels.isdisjoint(row.cells) for row in body[end:])
    together = closed and _agree({n: sum(columns[n][end:], Decimal()) for n in summed}, whole) > 0.5
    running, section, length = dict.fromkeys(summed, Decimal()), dict.fromkeys(summed, Decimal()), 0
    totals: list[Row] = []
    doubtful: list[Row] = []
    for at, row in enumerate(body):
        if row.number in labelled:
            own = {n: columns[n][at] for n in summed}
            words = {row.cells[n] for n in worded if kind(row.cells[n]) != "missing"} - labels
            named, bare = not labels.isdisjoint(row.cells), any(map(_BARE.fullmatch, row.cells))
            last, lone = at == len(body) - 1, named and not words
            after_section = length > 1 or (lone and (len(worded) > 1 or bool(totals)))
            sums = (whole, running, section) if after_section else (whole,) * (len(plain) > 1)
            share = max((_agree(own, other, ROUNDING * lone) for other in sums), default=0)
            # Small counts add up by chance, so a row that has words of its own needs most of its figures to.
            adds_up = share > (0.5 if words or not (named or last) else 0) or (together and at >= end)
            # Figures may be out of date, so a label with no other words can stand by its place.
            placed = (bare and last) or len(worded) > (1 if bare or last else 2)
            if adds_up or (lone and placed):
                totals.append(row)
                section, length = dict.fromkeys(summed, Decimal()), 0
                continue
            if lone or (named and at >= end):
                doubtful.append(row)
        length += 1
        for n in summed:
            running[n] += columns[n][at]
            section[n] += columns[n][at]
    if outweighs and _agree(last_figures := {n: columns[n][-1] for n in summed}, whole) == 1:
        # In any language, that many digits do not add up by chance. 100, 200, 300 and 600 might.
        digits = sum(len(figure.normalize().as_tuple().digits) for figure in last_figures.values() if figure)
        (totals if digits > 2 or any(map(_ALL.match, body[-1].cells)) else doubtful).append(body[-1])
    return totals + statistics, doubtful


def may_be_total(region: Region, rows: list[Row]) -> bool:
    """Whether only the sum of all rows could tell that the last of these is no total."""
    (summed, worded), cells = _columns(region), rows[-1].cells
    unnamed = not any(cells[n] for n in worded or summed[:1])
    return bool(summed) and (unnamed or any(map(_is_label, cells)) or _outweighs(rows, summed))


def _columns(region: Region) -> tuple[list[int], list[int]]:
    """The columns of figures, and those of words or dates."""
    kinds = list(enumerate(region.kinds))
    return [n for n, usual in kinds if usual == "number"], [n for n, usual in kinds if usual in ("text", "date")]


def _is_label(cell: str) -> bool:
    return len(cell) < 80 and bool(_LABEL.fullmatch(cell))


def _outweighs(rows: list[Row], summed: Sequence[int]) -> bool:
    """Whether each figure of the last row is at least the sum of those just above it."""
    columns = [_figures([row.cells[n] for row in rows[-50:]]) for n in summed if rows[-1].cells[n]]
    return len(rows) > 3 and bool(columns) and all(0 < sum(map(abs, above)) <= abs(own) for *above, own in columns)


def _agree(figures: Figures, sums: Figures, tolerance: Decimal = Decimal()) -> float:
    """The share of a row's figures that equal these sums."""
    given = [n for n in figures if figures[n]]
    return sum(abs(figures[n] - sums[n]) <= abs(sums[n]) * tolerance for n in given) / max(len(given), 1)


def _is_statistic(row: Row, worded: list[int]) -> bool:
    return bool(_STATISTIC.fullmatch(" ".join(row.cells[n] for n in worded).strip()))


def _figures(cells: list[str]) -> list[Decimal]:
    parsed = {cell: number for cell in set(cells) if (number := numbers.parse(cell))}
    mark = min(numbers.decimal_marks(parsed.values()), default=".")
    values = {cell: number.value(mark) for cell, number in parsed.items() if mark in number.marks}
    return [values.get(cell, Decimal()) for cell in cells]

"""Finding the rows that add up other rows, so that nothing is counted twice."""

import re
from decimal import Decimal
from itertools import takewhile

from . import numbers
from .columns import kind
from .layout import Region, Row

_WORD = (
    r"(?:(?:grand|sub)[- ]?)?total(?:s|e|es)?|sum|(?:gesamt|zwischen)?summe|gesamt|insgesamt|totaal|suma?|somme"
    r"|sous-total|razem|итого|всего|合计|总计|小计|合計|總計|総計|小計|합계|총계|소계"
)
# Written for both Python and DuckDB: "Total", "Total 2024", "Travel subtotal".
LABEL = rf"(?i)(?:{_WORD})(?:[ :(].*)?|.* (?:{_WORD}):?"
_LABEL = re.compile(LABEL)
_STATISTIC = re.compile(r"(?i)(average|avg\.?|mean|median|minimum|maximum|durchschnitt|平均|평균) ?:?")
_BARE = re.compile(rf"(?i)(?:{_WORD}) ?:?")


def find_totals(region: Region, body: list[Row]) -> list[Row]:
    """The totals among the rows. A label alone does not make one: Total is also a company."""
    summed = [n for n, usual in enumerate(region.kinds) if usual == "number"]
    worded = [n for n, usual in enumerate(region.kinds) if usual in ("text", "date")]
    if not summed or len(body) < 2:
        return []
    closing = sum(1 for _ in takewhile(lambda row: _is_statistic(row, worded), reversed(body[2:])))
    body, statistics = body[: len(body) - closing], body[len(body) - closing :]
    labels = {
        cell
        for n in {*worded, summed[0]}
        for cell in {row.cells[n] for row in body}
        if len(cell) < 80 and _LABEL.fullmatch(cell)
    }
    labelled = {row.number for row in body if not labels.isdisjoint(row.cells)} if labels else set[int]()
    if worded and not any(body[-1].cells[n] for n in worded):
        labelled.add(body[-1].number)
    if not labelled:
        return statistics

    figures = {n: _figures([row.cells[n] for row in body]) for n in summed}
    plain = [at for at, row in enumerate(body) if row.number not in labelled]
    whole = {n: sum(figures[n][at] for at in plain) for n in summed}
    running, section, length = dict.fromkeys(summed, Decimal()), dict.fromkeys(summed, Decimal()), 0
    totals: list[Row] = []
    for at, row in enumerate(body):
        if row.number in labelled:
            words = {row.cells[n] for n in worded if kind(row.cells[n]) != "missing"} - labels
            bare = any(map(_BARE.fullmatch, row.cells))
            last, lone = at == len(body) - 1, not words and not labels.isdisjoint(row.cells)
            sums = (
                (whole, running, section) if length > 1 or (lone and len(worded) > 1) else (whole,) * (len(plain) > 1)
            )
            adds_up = any(figures[n][at] and figures[n][at] == s[n] for n in summed for s in sums)
            # Figures may be rounded or out of date, so a label with no other words can stand by its place.
            placed = (bare and last) or len(worded) > (1 if bare or last else 2)
            if adds_up or (lone and placed):
                totals.append(row)
                section, length = dict.fromkeys(summed, Decimal()), 0
                continue
        length += 1
        for n in summed:
            running[n] += figures[n][at]
            section[n] += figures[n][at]
    return totals + statistics


def _is_statistic(row: Row, worded: list[int]) -> bool:
    return bool(_STATISTIC.fullmatch(" ".join(row.cells[n] for n in worded).strip()))


def _figures(cells: list[str]) -> list[Decimal]:
    parsed = {cell: number for cell in set(cells) if (number := numbers.parse(cell))}
    mark = min(numbers.decimal_marks(parsed.values()), default=".")
    values = {cell: number.value(mark) for cell, number in parsed.items() if mark in number.marks}
    return [values.get(cell, Decimal()) for cell in cells]

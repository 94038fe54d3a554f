"""Choosing each column's type from a sample of its cells. DuckDB then holds every cell to that choice."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from ...storage.quoting import literal
from ...storage.shortening import clipped
from . import dates, numbers
from .readings import MISSING, Reading, stays_text

Kind = Literal["missing", "number", "date", "text"]
_VERSIONS = re.compile(r"(?i)(version|release|section|clause)( (no\.?|number))?")


def kind(text: str) -> Kind:
    if not text or MISSING.fullmatch(text):
        return "missing"
    return "number" if numbers.parse(text) else "date" if dates.is_date(text) else "text"


def shown(text: str, limit: int = 40) -> str:
    """A cell as an SQL string, short enough for a note."""
    return literal(clipped(text, limit))


def choose(names: Sequence[str], samples: Sequence[Sequence[str]], separator: str | None) -> list[Reading]:
    """A reading for each column, whose cells are c0, c1 and so on. `separator` is None for a workbook."""
    present = [[value for value in sample if not MISSING.fullmatch(value)] for sample in samples]
    parsed = [_numbers(values) for values in present]
    marks = numbers.decimal_marks(number for column in parsed for number in column)
    readings: list[Reading] = []
    for n, (name, values) in enumerate(zip(names, present, strict=True)):
        cell = f"c{n}"
        if _VERSIONS.fullmatch(name) and any("." in value for value in values):
            reading = Reading()
        elif parsed[n]:
            reading = _flag_day_numbers(numbers.reading(cell, parsed[n], marks, separator), name, values)
        else:
            reading = _other(cell, values)
        markers = sorted(set(samples[n]).difference(values))
        readings.append(_allow(markers, reading) if reading.sql else reading)
    return readings


def _numbers(values: list[str]) -> list[numbers.Number]:
    """The values as numbers, if all of them are."""
    parsed: list[numbers.Number] = []
    for value in values:
        if not (number := numbers.parse(value)):
            return []
        parsed.append(number)
    return parsed


def _other(cell: str, values: list[str]) -> Reading:
    if not values:
        return Reading(sql="NULL::VARCHAR")
    if all(value.lower() in ("true", "false") for value in values):
        return Reading("BOOLEAN", f"CASE lower({cell}) WHEN 'true' THEN true WHEN 'false' THEN false END")
    if all(map(dates.is_date, values)):
        return dates.reading(cell, values)
    kinds = [kind(value) for value in values[:200]]
    for usual in ("number", "date"):
        if kinds.count(usual) * 2 >= len(kinds):
            odd = next(value for value in values if kind(value) != usual)
            if not re.fullmatch(r"0\d+", odd):
                return stays_text(f"it mostly holds {usual}s, but also {shown(odd)}.")
    return Reading()


def _flag_day_numbers(reading: Reading, name: str, values: list[str]) -> Reading:
    if re.search(r"(?i)\bdat(e|um)\b|_date", name) and all(re.fullmatch(r"[2-6]\d{4}", v) for v in values):
        counted = "holds numbers, not dates. If they are a spreadsheet's day numbers, add them to"
        return replace(reading, warning=f"{counted} DATE '1899-12-30'.")
    return reading


def _allow(markers: list[str], reading: Reading) -> Reading:
    """Let the reading take these spellings of a missing value."""
    if not markers or reading.type == "VARCHAR":
        return replace(reading, missing=tuple(markers))
    warning = f"has {', '.join(map(shown, markers[:5]))} in some rows, read as NULL."
    return replace(reading, missing=tuple(markers), warning=reading.warning or warning)

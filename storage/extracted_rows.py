"""Extracted values become the typed columns of a table."""

import json
import os
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .quoting import identifier, literal
from .records import Column

CATEGORIES = 30


def tabulate(
    schema: Mapping[str, Any], results: Sequence[tuple[str, Any]]
) -> tuple[tuple[Column, ...], list[tuple[object, ...]]]:
    """The columns and rows for (path, result) pairs: the source, the values, and then their quotes."""
    fields: list[str] = list(schema["properties"])
    taken: set[str] = set()

    def unique(name: str) -> str:
        while name.lower() in taken:
            name += "_"
        taken.add(name.lower())
        return name

    columns: list[Column] = []
    cells: list[list[Any]] = []
    for name in fields:
        values = [result["values"].get(name) for _, result in results]
        kind = _type(schema["properties"][name], [value for value in values if value is not None])
        if kind == "VARCHAR":
            values = [v if isinstance(v, str | None) else json.dumps(v, ensure_ascii=False) for v in values]
        columns.append(Column(unique(name), kind, _note(kind, values)))
        cells.append(values)
    columns.insert(0, Column(unique("source"), "VARCHAR", "the document's path"))
    cells.insert(0, [path for path, _ in results])
    for name in fields:
        columns.append(Column(unique(f"{name}_quote"), "VARCHAR"))
        cells.append([result["quotes"].get(name) for _, result in results])
    return tuple(columns), list(zip(*cells, strict=True))


def _type(field: Any, values: list[Any]) -> str:
    """The values decide, since a schema has many ways to name a type. With no values, the schema does."""
    declared = json.dumps(field)
    kinds: set[type[Any]] = {type(value) for value in values} or {
        kind for kind, word in ((bool, "boolean"), (int, "integer"), (float, "number")) if f'"{word}"' in declared
    }
    if kinds == {bool}:
        return "BOOLEAN"
    if kinds and kinds <= {int, float}:
        scale = max((len(f"{Decimal(str(value)):f}".partition(".")[2]) for value in values), default=0)
        if scale > 8 or any(abs(value) >= 10 ** (18 - max(scale, 2) * (float in kinds)) for value in values):
            return "DOUBLE"
        return f"DECIMAL(18,{max(scale, 2)})" if float in kinds else "BIGINT"
    return "DATE" if '"format": "date"' in declared and all(map(_is_date, values)) else "VARCHAR"


def _is_date(value: Any) -> bool:
    try:
        return date.fromisoformat(value).isoformat() == value
    except (TypeError, ValueError):
        return False


def _note(kind: str, values: list[Any]) -> str:
    distinct = sorted({value for value in values if value is not None})
    if not distinct:
        return ""
    if kind != "VARCHAR":
        return f"{distinct[0]} to {distinct[-1]}"
    few = len(distinct) <= CATEGORIES and sum(map(len, distinct)) <= 25 * CATEGORIES
    listed = ", ".join(literal(" ".join(value.split())[:80]) for value in distinct[: CATEGORIES if few else 3])
    return f"{'values' if few else 'such as'} {listed}"


def write_parquet(columns: Sequence[Column], rows: Sequence[Sequence[object]], file: Path) -> None:
    import duckdb

    file.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=file.parent) as scratch, duckdb.connect() as connection:
        given, written = Path(scratch, "rows.json"), Path(scratch, "rows.tmp")
        # Numbers travel as text, so that no binary fraction comes between them and a DECIMAL.
        lines = ({f"c{n}": None if v is None else str(v) for n, v in enumerate(row)} for row in rows)
        text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
        given.write_text(text, encoding="utf-8", errors="replace")
        names = ", ".join(f"c{n}: 'VARCHAR'" for n in range(len(columns)))
        typed = ", ".join(f"c{n}::{c.type} AS {identifier(c.name)}" for n, c in enumerate(columns))
        source = f"read_json({literal(str(given))}, format = 'newline_delimited', columns = {{{names}}})"
        connection.execute(f"COPY (SELECT {typed} FROM {source}) TO {literal(str(written))} (FORMAT parquet)")
        os.replace(written, file)

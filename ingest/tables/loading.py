"""Rows of text become a typed Parquet file, with a description of each column."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from ...storage import Column, Table
from ...storage.quoting import identifier, literal
from .columns import choose, shown
from .readings import Reading, stays_text

CATEGORIES = 30
_MISFIT = "a cell does not fit its column"


@cache
def database() -> duckdb.DuckDBPyConnection:
    # Connecting costs more than loading a small table.
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    return connection.execute("SET enable_progress_bar = false")


def read_csv(file: Path, width: int, separator: str, *, padded: bool = False) -> str:
    """SQL for the rows of a file, as text columns c0, c1 and so on."""
    columns = ", ".join(f"'c{n}': 'VARCHAR'" for n in range(width))
    return (
        f"read_csv({literal(str(file))}, columns={{{columns}}}, delim={literal(separator)}, quote='\"', "
        f"escape='\"', new_line='\\n', header=false, auto_detect=false, "
        f"null_padding={padded}, hive_partitioning=false)"
    )


def load(
    rows: str, names: Sequence[str], sample: Sequence[Sequence[str]], separator: str | None, scratch: Path
) -> Table:
    """Type the rows of the SQL relation `rows`. A cell that `sample` did not foresee joins the sample."""
    samples = [dict.fromkeys(row[n] for row in sample if row[n]) for n in range(len(names))]
    file = scratch / "table.parquet"
    refused: dict[int, Reading] = {}
    with database().cursor() as connection:
        while True:
            chosen = choose(names, [list(values) for values in samples], separator)
            readings = [refused.get(n, reading) for n, reading in enumerate(chosen)]
            if (count := _write(connection, rows, names, readings, file)) is not None:
                break
            for n, values in _misfits(connection, rows, readings).items():
                if all(value in samples[n] for value in values):
                    refused[n] = stays_text(f"{shown(values[0])} is not a valid {readings[n].type}.")
                samples[n].update(dict.fromkeys(values))
        columns, warnings = _describe(connection, names, readings, samples, count, file)
    return Table(None, count, columns, warnings, file.read_bytes())


def _is_missing(n: int, reading: Reading) -> str:
    markers = ", ".join(map(literal, reading.missing))
    return f"(c{n} IS NULL OR c{n} IN ({markers}))" if markers else f"(c{n} IS NULL)"


def _write(
    connection: duckdb.DuckDBPyConnection, rows: str, names: Sequence[str], readings: list[Reading], file: Path
) -> int | None:
    """The number of rows written, or None if a cell did not fit."""
    values: list[str] = []
    for n, reading in enumerate(readings):
        kept = f"c{n}" if reading.type == "VARCHAR" else "NULL"
        fitted = f"coalesce({reading.sql}, error('{_MISFIT}'))"
        value = f"if({_is_missing(n, reading)}, {kept}, {fitted})::{reading.type}" if reading.sql else f"c{n}"
        values.append(value)
    aliases = ", ".join(map(identifier, names))
    typed = f"FROM (SELECT {', '.join(values)} FROM {rows}) AS typed({aliases})"
    try:
        copy = f"COPY ({typed}) TO {literal(str(file))} (FORMAT parquet, PARQUET_VERSION v2)"
        return connection.execute(copy).fetchall()[0][0]
    except duckdb.InvalidInputException as error:
        if _MISFIT not in str(error):
            raise
        return None


def _misfits(connection: duckdb.DuckDBPyConnection, rows: str, readings: list[Reading]) -> dict[int, list[str]]:
    checked = {n: reading for n, reading in enumerate(readings) if reading.sql}
    odd = ", ".join(
        f"if({_is_missing(n, reading)} OR ({reading.sql}) IS NOT NULL, NULL, c{n}) AS c{n}"
        for n, reading in checked.items()
    )
    ends = ", ".join(f"min(c{n}, 20) || max(c{n}, 20)" for n in checked)
    found = connection.execute(f"SELECT {ends} FROM (SELECT {odd} FROM {rows})").fetchall()[0]
    return {n: values for n, values in zip(checked, found, strict=True) if values}


def _describe(
    connection: duckdb.DuckDBPyConnection,
    names: Sequence[str],
    readings: list[Reading],
    samples: Sequence[dict[str, None]],
    count: int,
    file: Path,
) -> tuple[tuple[Column, ...], tuple[str, ...]]:
    measures: list[str] = []
    for name, reading, sample in zip(map(identifier, names), readings, samples, strict=True):
        if reading.type != "VARCHAR":
            values = f"[min({name})::VARCHAR, max({name})::VARCHAR]"
        else:
            values = f"min(DISTINCT {name}, {CATEGORIES + 1})" if len(sample) <= CATEGORIES else "NULL"
        measures += [f"count({name})", values]
    query = f"SELECT {', '.join(measures)} FROM read_parquet({literal(str(file))}, hive_partitioning=false)"
    found: Sequence[Any] = connection.execute(query).fetchall()[0]

    columns: list[Column] = []
    warnings: list[str] = []
    for name, reading, sample, filled, values in zip(names, readings, samples, found[::2], found[1::2], strict=True):
        warning = reading.warning
        if not filled:
            about = ""
        elif reading.type != "VARCHAR":
            about = f"{values[0]} to {values[1]}"
        elif values and len(values) <= CATEGORIES and sum(map(len, values)) <= 25 * CATEGORIES:
            about = "values " + ", ".join(shown(value, 80) for value in values)
            warning = warning or _spelled_twice(values)
        else:
            about = "such as " + ", ".join(map(shown, list(sample)[:3]))
        empty = f"{count - filled:,} empty" if filled < count else ""
        columns.append(Column(name, reading.type, "; ".join(filter(None, (about, reading.note, empty)))))
        if warning:
            warnings.append(f"Column {identifier(name)} {warning}")
    return tuple(columns), tuple(warnings)


def _spelled_twice(values: list[str]) -> str:
    seen: dict[str, str] = {}
    for value in values:
        key = re.sub(r"[\s.]", "", unicodedata.normalize("NFKC", value).casefold())
        if (other := seen.setdefault(key, value)) != value:
            return f"has both {shown(other)} and {shown(value)}, which do not count as equal."
    return ""

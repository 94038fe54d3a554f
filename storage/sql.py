"""Read-only SQL over the folder's tables."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING, Any, cast

from .errors import AskdirError
from .quoting import identifier, literal
from .rows import html_table
from .sql_process import fetch
from .sql_syntax import Filter, Query, parse
from .tables import NamedTable, list_tables, no_such_table

if TYPE_CHECKING:
    from pandas import DataFrame

    from .index import Index

MAX_ROWS = 1_000_000
CHECKED_FILTERS = 8
# Spaces and control characters before the sign do not stop every spreadsheet.
_FORMULA = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]*[-=+@＝＋－＠]")


@dataclass(frozen=True)
class Result:
    """A query's rows, and the tables that they came from. `notes` say what may bear on their meaning."""

    columns: list[str]
    rows: list[tuple[Any, ...]]
    tables: list[NamedTable] = field(repr=False)
    notes: list[str]

    def to_pandas(self) -> "DataFrame":
        """The rows as a DataFrame, in which decimals are floats. `rows` has them exactly."""
        import pandas

        frame = cast("Any", pandas.DataFrame).from_records(self.rows, columns=self.columns, coerce_float=True)
        for n in range(len(self.columns)):
            if type(next((row[n] for row in self.rows if row[n] is not None), None)) is date:
                frame.isetitem(n, frame.iloc[:, n].astype("datetime64[s]").array)
        return frame

    def to_csv(self) -> str:
        """The rows as CSV in which a spreadsheet finds no formula to run."""
        out = io.StringIO()
        csv.writer(out).writerows(map(_defused, row) for row in (self.columns, *self.rows))
        return out.getvalue()

    def _repr_html_(self) -> str:
        notes = html_table(["Notes"], [[note] for note in self.notes], len(self.notes)) if self.notes else ""
        return html_table(self.columns, self.rows, len(self.rows)) + notes


def run_sql(index: "Index", query: str, *, first: int | None = None) -> Result:
    """Run one query. With `first`, later rows are left out and a note says so."""
    parsed = parse(query)
    tables = _tables(index, parsed)
    notes = [f"{table.name}: {note}" for table in tables for note in table.notes if _bears_on(note, query)]
    try:
        columns, rows = fetch(query, _views(tables), (first or MAX_ROWS) + 1)
    except AskdirError as error:
        if "Error: " not in str(error):
            raise
        raise AskdirError(" ".join([str(error), *map(_columns, tables), *notes])[:3000]) from None
    if len(rows) > MAX_ROWS:
        raise AskdirError(f"The result has more than {MAX_ROWS:,} rows. Filter, aggregate, or add a LIMIT.")
    if first and len(rows) > first:
        notes.insert(0, f"Only the first {first:,} rows are shown; there are more.")
    unmatched = [hint for one in parsed.filters[:CHECKED_FILTERS] for hint in _near_values(one, tables)]
    return Result(columns, rows[:first], tables, unmatched + notes)


def tables_in(index: "Index", query: str) -> list[NamedTable]:
    """The tables that a query reads."""
    return _tables(index, parse(query))


def _tables(index: "Index", query: Query) -> list[NamedTable]:
    known = {table.name: table for table in list_tables(index)}
    for name in query.tables:
        if name not in known and name not in query.own:
            raise no_such_table(name, list(known.values()))
    return [known[name] for name in dict.fromkeys(query.tables) if name in known]


def _views(tables: list[NamedTable]) -> tuple[tuple[str, str], ...]:
    return tuple((table.name, str(table.file)) for table in tables)


def _columns(table: NamedTable) -> str:
    return f"{table.name} has {', '.join(f'{identifier(c.name)} {c.type}' for c in table.columns[:60])}."


def _bears_on(note: str, query: str) -> bool:
    """A note on one column matters only to a query that may use it."""
    if not note.startswith("Column ") or "*" in query.replace("(*)", ""):
        return True
    name = note.split('"')[1] if note.startswith('Column "') else note.split()[1]
    return name.lower() in query.lower()


def _near_values(wanted: Filter, tables: list[NamedTable]) -> Iterator[str]:
    """A hint if no row passes the filter, with the nearest values; or if some miss it only by their case."""
    sources = [
        f"SELECT {identifier(column.name)} AS value FROM {identifier(table.name)}"
        for table in tables
        for column in table.columns
        if column.name.lower() == wanted.column.lower() and column.type == "VARCHAR"
    ]
    if not sources:
        return
    values, views = " UNION ALL ".join(sources), _views(tables)
    test = f"{wanted.operator} {literal(wanted.value)}"
    if wanted.operator != "=":
        matches = fetch(f"SELECT 1 FROM ({values}) WHERE value {test} LIMIT 1", views, 1)[1]
    else:
        alike = f"SELECT DISTINCT value FROM ({values}) WHERE lower(value) = lower({literal(wanted.value)})"
        spellings = sorted(value for (value,) in fetch(alike, views, 100)[1])
        matches = wanted.value in spellings
        if matches and len(spellings) > 1:
            others = ", ".join(literal(value) for value in spellings[:6] if value != wanted.value)
            yield f"{identifier(wanted.column)} {test} does not match the rows that have {others}."
    if matches:
        return
    text = literal(wanted.value.strip("%").lower()[:80])
    _, nearest = fetch(
        f"SELECT value FROM (SELECT DISTINCT value[:80] AS value FROM ({values}) WHERE value IS NOT NULL) "
        f"ORDER BY contains(lower(value), {text})::INT + jaro_winkler_similarity(lower(value), {text}) DESC, "
        "value LIMIT 5",
        views,
        5,
    )
    near = ", ".join(literal(value) for (value,) in nearest) or "none, since the column is empty"
    yield f"No row has {identifier(wanted.column)} {test}. Nearest values: {near}."


def _defused(value: object) -> object:
    return "'" + value if isinstance(value, str) and _FORMULA.match(value) else value

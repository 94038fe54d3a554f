"""The tools with which the model computes over tables, and the note that tells it of them."""

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING

from ...storage.quoting import identifier
from ...storage.shortening import clipped
from ...storage.sql import run_sql
from ...storage.tables import NamedTable, describe, find_table, list_tables

if TYPE_CHECKING:
    from ...storage import Index

SHOWN_ROWS, CELL_CHARACTERS, RESULT_CHARACTERS = 100, 300, 6000
NOTE_CHARACTERS, TABLE_CHARACTERS, VALUES_CHARACTERS = 2500, 900, 130


def table_tools(index: "Index") -> list[Callable[..., str]]:
    def describe_table(name: str) -> str:
        """Show a table's columns, with their types, ranges and values.

        Args:
            name: The table's name, or the path of its file.
        """
        return describe(find_table(index, name))

    def query_tables(sql: str) -> str:
        """Count, sum, filter or join the tables exactly, with one DuckDB SELECT query.

        Args:
            sql: The query.
        """
        result = run_sql(index, sql, first=SHOWN_ROWS)
        lines = [_line(result.columns), "|" + " --- |" * len(result.columns)]
        room = RESULT_CHARACTERS
        for shown, row in enumerate(result.rows):
            lines.append(_line(row))
            if (room := room - len(lines[-1])) < 0 and shown + 1 < len(result.rows):
                lines.append(f"Only the first {shown + 1} rows fit here; there are more.")
                break
        origins = "; ".join(table.origin for table in result.tables) or "no table"
        rows = lines if result.rows else ["No rows."]
        return "\n".join([f"From {origins}", " ".join(sql.split()), *rows, *result.notes])

    return [describe_table, query_tables]


def table_note(index: "Index", paths: Iterable[str] = ()) -> str:
    """A line for each table that there is room for, those of the files at `paths` first."""
    rank = {path: n for n, path in enumerate(dict.fromkeys(paths))}
    # No search finds an extracted table, so those come right after the hits.
    tables = sorted(list_tables(index), key=lambda t: (rank.get(t.path, len(rank)), not t.extracted))
    lines: list[str] = []
    room = NOTE_CHARACTERS
    for table in tables:
        if (room := room - len(line := _summary(table))) < 0:
            lines.append(f"{len(tables) - len(lines):,} more tables: search for one, then describe its file.")
            break
        lines.append(line)
    return "\n".join(lines)


def _summary(table: NamedTable) -> str:
    def column(name: str, kind: str, note: str) -> str:
        values = note.removeprefix("values ") if note.startswith("values ") else ""
        listed = f" [{values}]" if 0 < len(values) <= VALUES_CHARACTERS else ""
        return f"{identifier(name)} {kind.partition('(')[0]}{listed}"

    head = f"{table.name} ({table.origin}, {table.rows:,} rows): "
    line = head + ", ".join(column(c.name, c.type, c.note) for c in table.columns)
    if len(line) > TABLE_CHARACTERS:
        line = head + ", ".join(column(c.name, c.type, "") for c in table.columns)
    return line if len(line) <= TABLE_CHARACTERS else line[:TABLE_CHARACTERS].rpartition(", ")[0] + ", …"


def _line(values: Sequence[object]) -> str:
    return f"| {' | '.join(map(_cell, values))} |"


def _cell(value: object) -> str:
    text = "NULL" if value is None else f"{value:f}" if isinstance(value, Decimal) else str(value)
    return clipped(text.replace("|", "\\|"), CELL_CHARACTERS)

"""The turn in which the model writes SQL, for one or two tables under names that are easy to write."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...storage import Column
from ...storage.quoting import identifier
from ...storage.tables import NamedTable, sql_name
from ..prompts import inert
from ..records import Call, Json
from .arguments import is_said
from .parts import Part
from .routing import AGGREGATE, words

if TYPE_CHECKING:
    from ..run import Run

MOST_COLUMNS, LONGEST_NAME = 16, 24
_OPENING = "```sql\nSELECT"
_TEXT = r"'(?:[^']|'')*'"
_FILTER = re.compile(rf"[\w.]+\s*(?:=|LIKE)\s*({_TEXT})", re.IGNORECASE)
_ANY_TABLE = "row record entry item table sheet file csv value overall altogether spend spent cost expensive list show"


async def write_query(run: "Run", part: Part, tables: Sequence[NamedTable], failed: Call | None = None) -> str:
    """A query for this part. `failed` is the try before it."""
    asked = words(part.whole)
    short = {
        table.name: table.name if len(table.name) <= LONGEST_NAME else f"data{n or ''}"
        for n, table in enumerate(tables)
    }
    schema = "\n".join(_definition(table, short[table.name], asked) for table in tables)
    prompt = f"{schema}\n\nWrite a SQL query to answer: {part.whole}"
    if failed:
        prompt += f"\nThis one failed: {failed.arguments['sql']}\n{failed.result.splitlines()[0][:160]}"
    messages: list[Json] = [{"role": "user", "content": inert(prompt)}, {"role": "assistant", "content": _OPENING}]
    reply = await run.request(messages, stop=[";", "\n```"], max_tokens=120, temperature=0)
    sql = "SELECT " + reply.text.removeprefix(_OPENING).strip()
    sql = _without_invented_filters(sql, part.whole, tables)
    names = {alias: name for name, alias in short.items()}
    names |= {sql_name(column.name): identifier(column.name) for table in tables for column in table.columns}
    return _for_duckdb(sql, names, [column for table in tables for column in table.columns])


def _definition(table: NamedTable, name: str, asked: frozenset[str]) -> str:
    named = sorted(table.columns, key=lambda column: not asked & words(f"{column.name} {column.note}"))
    lines = [_column(column, asked) for column in table.columns if column in named[:MOST_COLUMNS]]
    return f"CREATE TABLE {name} (\n" + "\n".join(lines) + "\n);"


def _column(column: Column, asked: frozenset[str]) -> str:
    kind = {"VARCHAR": "TEXT", "BIGINT": "INT"}.get(column.type, column.type.partition("(")[0])
    values: list[str] = re.findall(_TEXT, column.note) if kind == "TEXT" else []
    # The model filters on any value that it is shown, so it sees those that the question names.
    shown = [value for value in values if asked & words(value)][:3]
    return f"{sql_name(column.name)} {kind}," + (f" -- {', '.join(shown)}" if shown else "")


def _without_invented_filters(sql: str, question: str, tables: Sequence[NamedTable]) -> str:
    """The query without a filter such as status = 'paid' that no word of the question can have meant."""
    filters = list(_FILTER.finditer(sql))
    invented = [found[0] for found in filters if not is_said(found[1].strip("'%"), question)]
    names = [name for table in tables for name in (table.name, *(column.name for column in table.columns))]
    explained = words(" ".join([*names, *(found[1] for found in filters), _ANY_TABLE]))
    if words(AGGREGATE.sub("", question)) - explained or re.search(r"\b(?:or|not|case)\b", sql, re.IGNORECASE):
        return sql
    for condition in invented:
        sql = sql.replace(condition, "TRUE")
    return re.sub(r"(?i)\s+AND TRUE\b|\bTRUE\s+AND\s+|\s+WHERE TRUE\b(?!\s+AND)", "", sql) if invented else sql


def _for_duckdb(sql: str, names: dict[str, str], columns: Sequence[Column]) -> str:
    """The query with the real names, and blind to case where a value is not spelled as in the table."""
    texts = {sql_name(column.name): column.note for column in columns if column.type == "VARCHAR"}

    def compared(found: re.Match[str]) -> str:
        note = texts.get(found[1].lower())
        exact = note is None or found[2] in note or re.search("[%_]", found[2])
        return found[0] if exact else f"{found[1]} ILIKE {found[2]}"

    sql = re.sub(rf"(\w+) *= *({_TEXT})", compared, sql).replace(" LIKE ", " ILIKE ")
    sql = re.sub(
        rf'{_TEXT}|["`]?\b(\w+)\b["`]?(?!\()', lambda found: names.get((found[1] or "").lower(), found[0]), sql
    )
    return " ".join(sql.split())

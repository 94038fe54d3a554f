"""What a query asks for, read from DuckDB's own syntax tree before anything runs."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

from .errors import AskdirError
from .quoting import literal
from .sql_process import fetch

MAX_CHARACTERS = 100_000
_ROW_MAKERS = {"range", "generate_series", "unnest", "json_each", "json_tree"}
_QUERY_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_SYSTEM_FUNCTIONS = {"current_setting", "getenv", "write_log", "json_serialize_plan"}
_ONLY_SELECT = "Only one SELECT query can run: the tables are read-only, with no files or settings."


@dataclass(frozen=True)
class Filter:
    """A column that is compared with a string: by equality, or else by the LIKE `operator`."""

    column: str
    operator: str
    value: str


@dataclass(frozen=True)
class Query:
    """`tables` are the names that it reads from, and `own` those that it defines itself with WITH."""

    tables: list[str]
    own: set[str]
    filters: list[Filter]


def parse(query: str) -> Query:
    """Raises AskdirError unless this is one query that only reads tables."""
    if len(query) > MAX_CHARACTERS or "\0" in query:
        raise AskdirError(f"A query must be text of at most {MAX_CHARACTERS:,} characters.")
    _, rows = fetch(f"SELECT json_serialize_sql({literal(query)}, skip_null := true)", (), 1)
    try:
        tree = json.loads(rows[0][0])
    except RecursionError:
        raise AskdirError("The query is nested too deeply. Simplify it.") from None
    if tree["error"] and tree["error_type"] == "parser":
        raise AskdirError(f"The query is not valid SQL: {' '.join(tree['error_message'].split())}.")
    if tree["error"] or len(tree["statements"]) != 1:
        raise AskdirError(_ONLY_SELECT)

    found = Query([], set(), [])
    for node in _nodes(tree):
        kind = node.get("type")
        if kind == "BASE_TABLE":
            found.tables.append(node["table_name"].lower())
        elif kind == "TABLE_FUNCTION" and node["function"].get("function_name") not in _ROW_MAKERS:
            name = node["function"].get("function_name")
            raise AskdirError(f"{name}() is not allowed: a query can read only the folder's tables, by name.")
        elif node.get("function_name") in _SYSTEM_FUNCTIONS or (
            isinstance(kind, str) and kind.endswith("_NODE") and kind not in _QUERY_NODES
        ):
            raise AskdirError(_ONLY_SELECT)
        elif kind == "SHOW_REF" and not node.get("query"):
            found.tables.append(node.get("table_name", "").strip('"').lower())
        found.own.update(entry["key"].lower() for entry in node.get("cte_map", {}).get("map", ()))
        found.filters.extend(_filters(node))
    return found


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    waiting: list[Any] = [tree]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict):
            node = cast("dict[str, Any]", item)
            yield node
            waiting += reversed(node.values())
        elif isinstance(item, list):
            waiting += reversed(cast("list[Any]", item))


def _filters(node: dict[str, Any]) -> Iterator[Filter]:
    if node.get("type") in ("COMPARE_EQUAL", "COMPARE_NOTEQUAL"):
        operator, sides = "=", [node.get("left", {}), node.get("right", {})]
    elif node.get("type") in ("COMPARE_IN", "COMPARE_NOT_IN"):
        operator, sides = "=", node["children"]
    elif node.get("function_name") in ("~~", "~~*"):
        operator = "LIKE" if node["function_name"] == "~~" else "ILIKE"
        sides = [argument["expression"] for argument in node.get("arguments", ())]
    else:
        return
    for column in (side["column_names"][-1] for side in sides if side.get("type") == "COLUMN_REF"):
        for constant in (side.get("literal", {}) for side in sides):
            if constant.get("kind") == "STRING":
                yield Filter(column, operator, constant.get("text", ""))

"""The tools that every agent has."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from ...storage import Index, Settings
from ...storage.sql import tables_in
from ..records import Result, Source, written
from .calculator import calculate
from .definition import Tool, ToolLike, as_tool
from .documents import document_tools
from .tables import table_tools

TABLE_TOOLS = ("describe_table", "query_tables")


def builtin_tools(index: Index) -> list[Tool]:
    """Search, reading, listing, arithmetic and tables. All are read-only, and follow the folder's syncs."""
    return list(_made(index, index.settings.max_tool_output))


# A server makes an agent for each request, and building the schemas would be a third of its work.
@lru_cache(maxsize=4)
def _made(index: Index, max_output: int) -> list[Tool]:
    calculator, describe, query = (
        replace(as_tool(function), read_only=True, builtin=True) for function in (calculate, *table_tools(index))
    )

    def with_sources(sql: str) -> Result:
        text, call = query.function(sql), written(query.name, {"sql": sql})
        places = [(table.path, table.sheet) for table in tables_in(index, sql)] or [("", None)]
        return Result([Source(0, path, None, text, call=call, sheet=sheet, query=sql) for path, sheet in places])

    return [*document_tools(index, max_output), calculator, describe, replace(query, function=with_sources)]


def with_builtin(tools: Iterable[ToolLike], index: Index, settings: Settings) -> list[Tool]:
    """The built-in tools and the user's own, which replace any of the same name."""
    own = [as_tool(tool) for tool in tools]
    names = {tool.name for tool in own}
    return [*(tool for tool in _made(index, settings.max_tool_output) if tool.name not in names), *own]

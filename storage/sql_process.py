"""DuckDB in a process of its own, which can be stopped.

One call of a function such as repeat() heeds neither DuckDB's memory limit nor its interrupt.
"""

import atexit
import sys
import threading
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from .errors import AskdirError
from .processes import Crashed, Processes, TooSlow, cores
from .quoting import identifier, literal

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

SECONDS = 20
MEMORY = 1 << 30
Views = tuple[tuple[str, str], ...]
Fetched = tuple[list[str], list[tuple[Any, ...]]]

engines = Processes("duckdb")
atexit.register(engines.close)
_turns = threading.BoundedSemaphore(4)
_TOO_BIG = f"The query needs more than {MEMORY >> 30} GB of memory. Filter or aggregate earlier."


def fetch(query: str, views: Views, rows: int) -> Fetched:
    """The query's columns and first rows. It can reach only the Parquet files in `views`, by their names."""
    try:
        with _turns:
            return engines.call(_execute, query, views, rows, seconds=SECONDS)
    except TooSlow:
        raise AskdirError(f"The query was stopped after {SECONDS} seconds. Filter or aggregate earlier.") from None
    except Crashed:
        raise AskdirError(f"DuckDB stopped unexpectedly. {_TOO_BIG}") from None


def _execute(query: str, views: Views, rows: int) -> Fetched:
    import duckdb

    try:
        with _closed_in(views).cursor() as cursor:
            cursor.execute(query)
            return [column[0] for column in cursor.description], cursor.fetchmany(rows)
    except (duckdb.OutOfMemoryException, MemoryError):
        raise AskdirError(_TOO_BIG) from None
    except Exception as error:
        raise AskdirError(" ".join(str(error).split("\n\nLINE ")[0].split())[:600]) from None


@lru_cache(maxsize=4)
def _closed_in(views: Views) -> "DuckDBPyConnection":
    import duckdb

    if sys.platform == "linux":
        import resource

        # The rest is room for threads' stacks and for the rows of the result.
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, (2 * MEMORY, 2 * MEMORY))
    connection = duckdb.connect(
        config={
            "memory_limit": f"{MEMORY}B",
            "threads": min(cores(), 8),
            "temp_directory": "",
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
        }
    )
    connection.execute(f"SET allowed_paths = [{', '.join(literal(file) for _, file in views)}]")
    connection.execute("SET enable_external_access = false")
    for name, file in views:
        rows = f"read_parquet({literal(file)}, hive_partitioning = false)"
        connection.execute(f"CREATE VIEW {identifier(name)} AS FROM {rows}")
    return connection.execute("SET lock_configuration = true")

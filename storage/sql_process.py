"""DuckDB in a process of its own, which can be stopped.

One call of a function such as repeat() heeds neither DuckDB's memory limit nor its interrupt. The process
reads pickled requests from its input and ends with it; an idle one serves the next query.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from functools import lru_cache
from typing import IO, TYPE_CHECKING, Any, cast

from .errors import AskdirError
from .quoting import identifier, literal

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

SECONDS = 20
MEMORY = 1 << 30
Views = tuple[tuple[str, str], ...]
Fetched = tuple[list[str], list[tuple[Any, ...]]]

_idle: list["subprocess.Popen[bytes]"] = []
_turns = threading.BoundedSemaphore(4)
_TOO_BIG = f"The query needs more than {MEMORY >> 30} GB of memory. Filter or aggregate earlier."


def fetch(query: str, views: Views, rows: int) -> Fetched:
    """The query's columns and first rows. It can reach only the Parquet files in `views`, by their names."""
    with _turns:
        process = _take()
        late = threading.Event()
        timer = threading.Timer(SECONDS, lambda: (late.set(), process.kill()))
        timer.daemon = True
        timer.start()
        try:
            requests, replies = cast("tuple[IO[bytes], IO[bytes]]", (process.stdin, process.stdout))
            pickle.dump((query, views, rows), requests)
            requests.flush()
            reply: Fetched | str = pickle.load(replies)
        except BaseException as error:
            _end(process)
            if not isinstance(error, EOFError | OSError | pickle.UnpicklingError):
                raise
            slow = f"The query was stopped after {SECONDS} seconds. Filter or aggregate earlier."
            raise AskdirError(slow if late.is_set() else f"DuckDB stopped unexpectedly. {_TOO_BIG}") from None
        finally:
            timer.cancel()
        _idle.append(process)
    if isinstance(reply, str):
        raise AskdirError(reply)
    return reply


def start_early() -> None:
    """Let DuckDB load while the caller does something else."""
    _idle.append(_take())


def _take() -> "subprocess.Popen[bytes]":
    with suppress(IndexError):
        while (process := _idle.pop()).poll() is not None:
            _end(process)
        return process
    # -P: the working directory may be the documents' folder, and no code is loaded from there.
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    with suppress(OSError):
        process.communicate()


@atexit.register
def _end_idle() -> None:  # pyright: ignore[reportUnusedFunction]
    while _idle:
        _end(_idle.pop())


def serve() -> None:
    import duckdb

    if sys.platform == "linux":
        import resource

        # The rest is room for threads' stacks and for the rows of the result.
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, (2 * MEMORY, 2 * MEMORY))
    while True:
        query, views, rows = pickle.load(sys.stdin.buffer)
        # This ends a runaway query even if the process that asked for it is gone.
        deadline = threading.Timer(2 * SECONDS, os._exit, [1])
        deadline.start()
        try:
            with _closed_in(views).cursor() as cursor:
                cursor.execute(query)
                reply = pickle.dumps(([column[0] for column in cursor.description], cursor.fetchmany(rows)))
        except (duckdb.OutOfMemoryException, MemoryError):
            reply = pickle.dumps(_TOO_BIG)
        except Exception as error:
            reply = pickle.dumps(" ".join(str(error).split("\n\nLINE ")[0].split())[:600])
        finally:
            deadline.cancel()
        sys.stdout.buffer.write(reply)
        sys.stdout.buffer.flush()


@lru_cache(maxsize=4)
def _closed_in(views: Views) -> "DuckDBPyConnection":
    import duckdb

    connection = duckdb.connect(
        config={
            "memory_limit": f"{MEMORY}B",
            "threads": min(os.cpu_count() or 1, 8),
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

"""Reading and encoding on a Dask cluster. Files travel as bytes, so no file system need be shared."""

import contextlib
import tempfile
from collections.abc import Generator
from functools import cache, partial
from pathlib import Path
from typing import Any

from ..storage import AskdirError, Document, Unreadable
from ..storage.errors import needs_extra
from .parsing import Parsers
from .workers import Workers, encode

CONNECT_SECONDS = 10


@contextlib.contextmanager
def cluster_workers(address: str) -> Generator[Workers]:
    with needs_extra("cluster", "--cluster"):
        import distributed
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise AskdirError(f"No Dask scheduler answers at {address}. Start one with: dask scheduler") from None

    def run(function: Any, *arguments: object) -> Any:
        try:
            # Bound here, since Dask would search a list of arguments for the names of its tasks.
            return client.submit(partial(function, *arguments), pure=False).result()
        except (AskdirError, OSError):
            raise
        except Exception as error:
            raise AskdirError(f"The cluster at {address} failed: {error!r}. Run again to go on.") from error

    def read(file: Path) -> Document:
        if isinstance(result := run(_read, file.name, file.read_bytes()), Unreadable):
            raise result
        return result

    with client:
        if not (threads := sum(client.nthreads().values())):
            raise AskdirError(f"The scheduler at {address} has no workers. Start some with: dask worker {address}")
        yield Workers(read, partial(run, encode), 2 * threads)


_parsers = cache(Parsers)


def _read(name: str, data: bytes) -> Document | Unreadable:
    with tempfile.TemporaryDirectory() as directory:
        (file := Path(directory, name)).write_bytes(data)
        try:
            return _parsers().read(file)
        except Unreadable as error:
            return error

"""The two costly steps of an ingest, reading and encoding, and the local threads that run them."""

import contextlib
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

from ..storage import Document
from ..storage.processes import cores
from .parsing import Parsers

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    """Where the work is done. Both functions block, and may be called from `width` threads at once."""

    read: Callable[[Path], Document]
    encode: Callable[[str, str | None, Sequence[str]], list[bytes]]
    width: int


def encode(model: str, device: str | None, texts: Sequence[str]) -> list[bytes]:
    """Each text's vector, in float16 as the catalog keeps it."""
    from ..storage.encoder import load_encoder

    return [vector.astype("<f2").tobytes() for vector in load_encoder(model, device).encode(texts)]


@contextlib.contextmanager
def local_workers(files: int) -> Generator[Workers]:
    with contextlib.closing(Parsers()) as parsers:
        parsers.start_early(min(files, cores()))
        yield Workers(parsers.read, encode, cores())


def as_finished(work: Callable[[Item], Result], items: Iterable[Item], width: int) -> Iterator[tuple[Item, Result]]:
    """Do the work in threads, taking only a few items ahead, so that memory does not grow with their number."""
    waiting = iter(items)
    running: dict[Future[Result], Item] = {}
    pool = ThreadPoolExecutor(width)
    try:
        while True:
            running |= {pool.submit(work, item): item for item in islice(waiting, 2 * width - len(running))}
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)

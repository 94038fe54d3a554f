"""A command's memory: flat in one that runs for long, and not searched for garbage while it starts."""

import ctypes
import gc
import platform
from collections.abc import Generator
from contextlib import contextmanager

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


def return_large_blocks() -> None:
    """Have glibc give freed blocks of a megabyte or more back to the system.

    By default it learns to keep them, in an arena for each thread. Every sync starts new threads in Chroma and
    tantivy, so a process that follows a small folder would grow by hundreds of megabytes.
    """
    _glibc("mallopt", _M_MMAP_THRESHOLD, 2**20)


def share_arenas() -> None:
    """Keep glibc to two arenas, each of which short-lived threads slowly fill with holes. Call it before any starts."""
    _glibc("mallopt", _M_ARENA_MAX, 2)


def trim() -> None:
    """Have glibc give back the free pages that lie between smaller blocks, which it never does by itself."""
    _glibc("malloc_trim", 0)


@contextmanager
def long_lived() -> Generator[None]:
    """Keep the collector off what is made inside. It would spend a tenth of LlamaIndex's import on its classes."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _glibc(function: str, *arguments: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        getattr(ctypes.CDLL(None), function)(*arguments)

"""Keeping the memory of a long-running command flat."""

import ctypes
import platform

_M_MMAP_THRESHOLD = -3


def return_large_blocks() -> None:
    """Have glibc give freed blocks of a megabyte or more back to the system.

    By default it learns to keep them, in an arena for each thread. Every sync starts new threads in Chroma and
    tantivy, so a process that follows a small folder would grow by hundreds of megabytes.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 2**20)


def trim() -> None:
    """Have glibc give back the free pages that lie between smaller blocks, which it never does by itself."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)

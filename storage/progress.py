"""The progress bar of every long job."""

import sys
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from tqdm import tqdm


def progress_bar(
    title: str, total: int | None, unit: str, *, wanted: bool = True, delay: float = 0
) -> "tqdm[NoReturn]":
    """A bar on stderr that shows only at a terminal or in a notebook, and leaves nothing behind."""
    from tqdm import tqdm

    shown = wanted and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    return tqdm(desc=title, total=total, unit=f" {unit}", disable=not shown, leave=False, delay=delay)

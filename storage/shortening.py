"""Long texts and lists, cut to fit into a message."""

from collections.abc import Sequence


def clipped(text: str, most: int) -> str:
    """The text on one line, with at most `most` characters before the sign of a cut."""
    line = " ".join(text.split())
    return line if len(line) <= most else line[:most] + "…"


def some(names: Sequence[str], most: int) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")

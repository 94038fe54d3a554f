"""Writing to a terminal, where text from documents and models must stay text."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from ..storage.records import jsonable

if TYPE_CHECKING:
    from rich.console import Console

# Control characters other than newline and tab, bidirectional overrides, and lone surrogates.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """The text without characters that a terminal would act on."""
    return _CONTROLS.sub("", text)


def console(*, stderr: bool = False) -> "Console":
    """A console that reads no markup in what it prints, and respects NO_COLOR and pipes."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def place(path: str, page: int | None) -> str:
    """Where a passage is, as people write it."""
    return plain(path) + (f", page {page}" if page else "")


def print_json(value: object) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=2, default=jsonable)
    click.echo(_CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text))


def print_table(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column in columns:
        table.add_column(plain(column), overflow="fold")
    for row in rows:
        table.add_row(*("" if value is None else plain(str(value)) for value in row))
    console().print(table)

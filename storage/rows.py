"""Lists of records that show as tables in a notebook."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from html import escape
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from _typeshed import DataclassInstance
    from pandas import DataFrame

Record = TypeVar("Record", bound="DataclassInstance")
SHOWN_ROWS = 50


class Rows(list[Record]):
    """A list that displays as a table and converts to a DataFrame."""

    def to_pandas(self) -> "DataFrame":
        import pandas

        return pandas.DataFrame([asdict(row) for row in self])

    def _repr_html_(self) -> str:
        names = [field.name for field in fields(self[0]) if field.repr] if self else []
        cells = ([row[name] for name in names] for row in map(asdict, self[:SHOWN_ROWS]))
        return html_table(
            names, [[round(v, 4) if isinstance(v, float) else v for v in row] for row in cells], len(self)
        )


def html_table(columns: Sequence[str], rows: Sequence[Iterable[object]], total: int) -> str:
    """The first of `total` rows as a table in which every value stays text."""

    def line(tag: str, values: Iterable[object]) -> str:
        style = "text-align:left;vertical-align:top;white-space:pre-wrap"
        cells = (f'<{tag} style="{style}">{escape(_shown(value))}</{tag}>' for value in values)
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(line("td", row) for row in rows[:SHOWN_ROWS])
    count = f"<p>{total:,} rows</p>" if not 0 < total <= SHOWN_ROWS else ""
    # The classes keep Jupyter from reading "$5 and $6" as mathematics.
    head = f'<table class="tex2jax_ignore mathjax_ignore"><thead>{line("th", columns)}</thead>'
    return f"{head}<tbody>{body}</tbody></table>{count}"


def _shown(value: object) -> str:
    return "" if value is None else str(value)

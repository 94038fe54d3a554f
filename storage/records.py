"""The values that pass between reading, storing and answering."""

import hashlib
from dataclasses import asdict, dataclass, field, is_dataclass
from pathlib import Path


@dataclass(frozen=True)
class Page:
    """Text as light Markdown: `#` headings and `|` table rows. `page` counts from 1, or is None."""

    page: int | None
    text: str


@dataclass(frozen=True)
class Column:
    """A table's column. `type` is DuckDB's name for it; `note` says what its values are like."""

    name: str
    type: str
    note: str = ""


@dataclass(frozen=True)
class Table:
    """A typed table as read from a file. `notes` say what was set aside, such as a totals row."""

    sheet: str | None
    rows: int
    columns: tuple[Column, ...]
    notes: tuple[str, ...]
    parquet: bytes


@dataclass(frozen=True)
class StoredTable:
    """A table of the file at `path`, whose rows lie in the Parquet file `file`."""

    path: str
    sheet: str | None
    rows: int
    columns: tuple[Column, ...]
    notes: tuple[str, ...]
    file: Path


@dataclass(frozen=True)
class Document:
    """All that was read from one file. `gaps` name the parts that were not, such as a scanned page."""

    pages: tuple[Page, ...]
    tables: tuple[Table, ...] = ()
    gaps: tuple[str, ...] = ()


@dataclass(frozen=True)
class File:
    """A file of the folder. `reason` says why it, or a part of it, is not in the index."""

    path: str
    digest: str = field(repr=False)
    pages: int
    chunks: int
    reason: str | None


@dataclass(frozen=True)
class Chunk:
    """A stretch of a page: its chunks, joined, give the page back.

    `heading` is the path of headings above it, and `header` the header row of a table that began earlier.
    """

    page: int | None
    heading: str
    header: str
    text: str

    @property
    def in_context(self) -> str:
        """The text that is encoded and matched."""
        return f"{self.heading}\n{self.header}{self.text}".strip()

    @property
    def key(self) -> bytes:
        return hashlib.sha256(self.in_context.encode()).digest()[:16]


@dataclass(frozen=True)
class Hit:
    """A passage that a search found. `heading` is the path of headings above it."""

    path: str
    page: int | None
    text: str
    score: float
    heading: str = ""


def jsonable(value: object) -> object:
    """A `default` for json.dumps: records become objects, and dates and decimals become strings."""
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else str(value)

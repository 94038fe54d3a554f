"""The folder's tables under their SQL names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import PurePosixPath
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from .errors import AskdirError
from .extractions import extracted_tables, extraction_state
from .quoting import KEYWORDS, identifier
from .records import StoredTable
from .rows import Rows

if TYPE_CHECKING:
    from .index import Index


@dataclass(frozen=True)
class NamedTable(StoredTable):
    """A table that SQL knows as `name`. The `path` of an extracted table is the pattern of its documents."""

    name: str
    extracted: bool

    @property
    def origin(self) -> str:
        return self.path + (f", sheet {self.sheet}" if self.sheet else "")


# One question lists the tables several times, and an extracted one is worked out from all its documents.
_listed: "WeakKeyDictionary[Index, tuple[object, list[NamedTable]]]" = WeakKeyDictionary()


def list_tables(index: "Index") -> Rows[NamedTable]:
    state = index.catalog.state(), extraction_state(index)
    known, tables = _listed.get(index, (None, list[NamedTable]()))
    if known != state or any(table.extracted and not table.file.exists() for table in tables):
        stored, extracted = index.catalog.tables(), extracted_tables(index)
        # A name that the user chose is kept, even if a file of that name turns up later.
        named = [*zip(_names(stored, taken=set(extracted)), stored, strict=True), *extracted.items()]
        tables = [NamedTable(**vars(table), name=name, extracted=name in extracted) for name, table in named]
        _listed[index] = state, tables
    return Rows(tables)


def find_table(index: "Index", name: str) -> NamedTable:
    """The table of that name, or the only table of the file at that path."""
    tables = list_tables(index)
    wanted = name.strip('"').lower()
    found = [t for t in tables if t.name == wanted] or [t for t in tables if t.path.lower() == wanted]
    if len(found) != 1:
        raise no_such_table(name, found or tables)
    return found[0]


def no_such_table(name: str, tables: Sequence[NamedTable]) -> AskdirError:
    names = get_close_matches(sql_name(name), [table.name for table in tables], n=10, cutoff=0)
    if not names:
        return AskdirError(f"There is no table {name}: the folder holds no CSV file or workbook with a table.")
    lead = "The tables are" if len(names) == len(tables) else "The nearest names are"
    return AskdirError(f"There is no table {name}. {lead} {', '.join(names)}.")


def describe(table: NamedTable) -> str:
    """All that one must know to query the table."""
    lines = [f"Table {table.name}, from {table.origin}: {table.rows:,} rows."]
    lines += [f"- {identifier(c.name)} {c.type}" + (f": {c.note}" if c.note else "") for c in table.columns]
    return "\n".join([*lines, *table.notes])


def sql_name(text: str) -> str:
    """A name that SQL takes without quotes."""
    name = re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", text).lower()).strip("_") or "table"
    return f"t_{name}" if name[0].isdigit() or name in KEYWORDS else name


def _names(tables: Sequence[StoredTable], taken: set[str]) -> list[str]:
    """Files are known by their stem. Where stems clash, by their folders too, and then their suffix."""
    stems = {table.path: sql_name(PurePosixPath(table.path).stem) for table in tables}
    for longer in ({path: path.rpartition(".")[0] for path in stems}, {path: path for path in stems}):
        uses = Counter(stems.values())
        stems = {path: sql_name(longer[path]) if uses[stem] > 1 else stem for path, stem in stems.items()}
    sheets = Counter(path for path, _ in {(table.path, table.sheet) for table in tables})
    names: list[str] = []
    copies: Counter[str] = Counter()
    for table in tables:
        stem = stems[table.path]
        name = stem = sql_name(f"{stem} {table.sheet}") if sheets[table.path] > 1 else stem
        while name in taken:
            copies[stem] += 1
            name = f"{stem}_{copies[stem] + 1}"
        taken.add(name)
        names.append(name)
    return names

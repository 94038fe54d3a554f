"""What was extracted from documents: kept by content, and shown as tables of the files that are there now.

It has a database of its own, since it was paid for and must outlive any rebuild of the index.
"""

import hashlib
import json
import sqlite3
from collections.abc import Generator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from .errors import AskdirError
from .records import File, StoredTable

if TYPE_CHECKING:
    from .index import Index

FORMAT = 1
DATABASE, FOLDER = "extractions.sqlite", "extracted"
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS definitions (name TEXT PRIMARY KEY, schema TEXT NOT NULL, pattern TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS results (
        schema TEXT NOT NULL, digest TEXT NOT NULL, result TEXT NOT NULL, PRIMARY KEY (schema, digest)
    );
    CREATE TABLE IF NOT EXISTS sources (path TEXT PRIMARY KEY, digest TEXT NOT NULL);
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""


@dataclass(frozen=True)
class Definition:
    """An extracted table: a row of `schema` for each document that the glob `pattern` matches."""

    name: str
    schema: Mapping[str, Any]
    pattern: str

    @property
    def key(self) -> str:
        return _hash(self.schema)

    def documents(self, index: "Index") -> list[File]:
        """The files that the pattern matches, as in .gitignore: `*.pdf` at any depth, or `invoices/`."""
        from pathspec import GitIgnoreSpec

        try:
            matcher = GitIgnoreSpec.from_lines([self.pattern.removeprefix("./").lower()])
        except ValueError:
            raise AskdirError(f"{self.pattern} is not a valid glob. Try one like 'invoices/*.pdf'.") from None
        return [file for file in index.files() if matcher.match_file(file.path.lower())]


def define(index: "Index", definition: Definition) -> None:
    with _database(index) as database:
        row = (definition.name, json.dumps(definition.schema), definition.pattern)
        database.execute("INSERT OR REPLACE INTO definitions VALUES (?, ?, ?)", row)
        _note_sources(index, database)


def save(index: "Index", definition: Definition, digest: str, values: object, quotes: object) -> None:
    with _database(index) as database:
        row = (definition.key, digest, json.dumps({"values": values, "quotes": quotes}))
        database.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", row)


def results(index: "Index", definition: Definition) -> dict[str, str]:
    """The stored results for a schema, as JSON, by the digest of the document."""
    with _database(index) as database:
        return dict(database.execute("SELECT digest, result FROM results WHERE schema = ?", [definition.key]))


def extraction_state(index: "Index") -> object:
    """A value that differs once a table is defined or a result is saved or erased."""
    if not (index.storage / DATABASE).exists():
        return None
    with _database(index) as database:
        queries = ("SELECT * FROM definitions", "SELECT count(*), max(rowid) FROM results")
        return [database.execute(query).fetchall() for query in queries]


def extracted_tables(index: "Index") -> dict[str, StoredTable]:
    """Each extracted table by its name, with the rows of the documents as they are now."""
    if not (index.storage / DATABASE).exists():
        return {}
    with _database(index) as database:
        stored = database.execute("SELECT name, schema, pattern FROM definitions ORDER BY name").fetchall()
    return {name: _table(index, Definition(name, json.loads(schema), glob)) for name, schema, glob in stored}


def prune(index: "Index") -> None:
    """Erase what came from files that are gone. Call it only after a sync that saw the whole folder."""
    if not (index.storage / DATABASE).exists():
        return
    with _database(index) as database:
        _note_sources(index, database)
        if database.execute("DELETE FROM results WHERE digest NOT IN (SELECT digest FROM sources)").rowcount:
            for file in (index.storage / FOLDER).glob("*/*.parquet"):
                file.unlink(missing_ok=True)


def _note_sources(index: "Index", database: sqlite3.Connection) -> None:
    """Record what each path holds. One that cannot be opened just now, or whose folder cannot, keeps what it had."""
    files = index.files()
    for_good = ("left out", "too large")
    unseen = {file.path for file in files if not file.digest and not (file.reason or "").startswith(for_good)}
    before: dict[str, str] = dict(database.execute("SELECT path, digest FROM sources"))
    now = {file.path: file.digest for file in files if file.digest}
    for path in before.keys() - now.keys():
        if path in unseen or not unseen.isdisjoint(map(str, PurePosixPath(path).parents)):
            now[path] = before[path]
    if now != before:
        database.execute("DELETE FROM sources")
        database.executemany("INSERT INTO sources VALUES (?, ?)", now.items())


def _table(index: "Index", definition: Definition) -> StoredTable:
    from .extracted_rows import tabulate, write_parquet

    documents, found = definition.documents(index), results(index, definition)
    covered = [(file.path, found[file.digest]) for file in documents if file.chunks and file.digest in found]
    columns, rows = tabulate(definition.schema, [(path, json.loads(result)) for path, result in covered])
    file = index.storage / FOLDER / definition.name / f"{_hash([definition.schema, covered])}.parquet"
    if not file.exists():
        write_parquet(columns, rows, file)
        for old in set(file.parent.glob("*.parquet")) - {file}:
            old.unlink(missing_ok=True)
    notes = ["Extracted by a model, one row for each document. Each value has its quote beside it."]
    if missing := len(documents) - len(covered):
        verb = "is" if missing == 1 else "are"
        notes.append(
            f"{missing:,} of {len(documents):,} files {verb} not covered, being new, changed or unreadable. "
            "Run askdir extract again."
        )
    return StoredTable(definition.pattern, None, len(rows), columns, tuple(notes), file)


@contextmanager
def _database(index: "Index") -> Generator[sqlite3.Connection]:
    file = index.storage / DATABASE
    try:
        with closing(sqlite3.connect(file, timeout=60)) as database, database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise AskdirError(f"{file} has format {version}, from a newer askdir. Upgrade askdir.")
            if not version:
                database.executescript(_SCHEMA)
            database.execute("PRAGMA secure_delete = ON")
            yield database
    except sqlite3.DatabaseError as error:
        raise AskdirError(f"{file} cannot be used: {error}. Free some space, or move it away.") from None


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]

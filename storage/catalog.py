"""The SQLite catalog: the truth about a folder, from which the search indexes can be rebuilt."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import astuple, dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from .layout import flush
from .records import Chunk, Column, File, Page, StoredTable, Table
from .schema import connect

_CHUNK = "page, heading, header, text"
_AMONG = "IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True)
class Seen:
    """How a file looked when it was read: its stat, its content, and the readers of that time."""

    stamp: str
    digest: str
    reader: str


@dataclass(frozen=True)
class Candidate:
    """A chunk with all that ranking needs. `vector` holds float16 values."""

    id: int
    file: int
    path: str
    vector: bytes
    chunk: Chunk


class Catalog:
    """Writes last only once `commit` is called, and need the index's lock."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._file = directory / "catalog.sqlite"
        self._parquet = directory / "tables"
        self._thread = threading.local()

    @property
    def db(self) -> sqlite3.Connection:
        """This thread's connection, opened anew if another process has forgotten the folder."""
        inode = self._file.stat().st_ino if self._file.exists() else None
        if inode is None or getattr(self._thread, "inode", None) != inode:
            self._thread.db = connect(self._file)
            self._thread.inode = self._file.stat().st_ino
        return self._thread.db

    def commit(self) -> None:
        self.db.commit()

    def get(self, key: str) -> str:
        return self._value("SELECT value FROM meta WHERE key = ?", key) or ""

    def set(self, **values: object) -> None:
        self.db.executemany("REPLACE INTO meta VALUES (?, ?)", [(key, str(values[key])) for key in values])

    def _value(self, query: str, *values: object) -> Any:
        row = self.db.execute(query, values).fetchone()
        return row[0] if row else None

    def _batches(self, size: int, query: str, *values: object) -> Iterator[list[Any]]:
        with closing(self.db.execute(query, values)) as rows:
            while found := rows.fetchmany(size):
                yield found

    # Files

    def files(self) -> list[File]:
        return [File(*row) for row in self.db.execute(_FILES + " ORDER BY path")]

    def file(self, path: str) -> File | None:
        row = self.db.execute(_FILES + " WHERE path = ?", [path]).fetchone()
        return File(*row) if row else None

    def state(self) -> object:
        """A value that differs once a file has come or gone, also in the middle of a sync."""
        return self.get("generation"), self.db.execute("SELECT count(*), max(id) FROM files").fetchone()

    def ids_of(self, paths: Sequence[str]) -> list[int]:
        return [id for (id,) in self.db.execute(f"SELECT id FROM files WHERE path {_AMONG}", [json.dumps(paths)])]

    def seen(self) -> dict[str, Seen]:
        return {path: Seen(*rest) for path, *rest in self.db.execute("SELECT path, stamp, digest, reader FROM files")}

    def restamp(self, path: str, stamp: str) -> None:
        self.db.execute("UPDATE files SET stamp = ? WHERE path = ?", [stamp, path])

    def remove(self, path: str) -> None:
        self.db.execute("DELETE FROM files WHERE path = ?", [path])

    def put(self, path: str, seen: Seen, reason: str | None, chunks: Sequence[Chunk], tables: Iterable[Table]) -> None:
        """Store a file in place of what its path held."""
        self.remove(path)
        row = [path, seen.digest, reason, seen.stamp, seen.reader]
        file = self.db.execute("INSERT INTO files VALUES (NULL, ?, ?, 0, 0, ?, ?, ?)", row).lastrowid
        self.put_chunks(path, chunks)
        for table in tables:
            columns = json.dumps([astuple(column) for column in table.columns])
            row = [file, table.sheet, table.rows, columns, json.dumps(table.notes), self._keep(table.parquet)]
            self.db.execute("INSERT INTO tables VALUES (?, ?, ?, ?, ?, ?)", row)

    def put_chunks(self, path: str, chunks: Sequence[Chunk]) -> None:
        """Store a file's chunks in place of any that it had. The search indexes notice only those of a new file."""
        file, pages = self._value("SELECT id FROM files WHERE path = ?", path), len({chunk.page for chunk in chunks})
        self.db.execute("UPDATE files SET pages = ?, chunks = ? WHERE id = ?", [pages, len(chunks), file])
        self.db.execute("DELETE FROM chunks WHERE file = ?", [file])
        rows = ((file, chunk.key, chunk.page, chunk.heading, chunk.header, chunk.text) for chunk in chunks)
        self.db.executemany("INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)

    def chunks(self, path: str) -> list[Chunk]:
        query = f"SELECT {_CHUNK} FROM chunks WHERE file = (SELECT id FROM files WHERE path = ?) ORDER BY id"
        return [Chunk(*row) for row in self.db.execute(query, [path])]

    def pages(self, path: str) -> list[Page]:
        by_page = groupby(self.chunks(path), lambda chunk: chunk.page)
        return [Page(page, "".join(chunk.text for chunk in chunks)) for page, chunks in by_page]

    def chunk_count(self) -> int:
        return self._value("SELECT coalesce(sum(chunks), 0) FROM files")

    # Tables

    def tables(self) -> list[StoredTable]:
        query = """SELECT path, sheet, rows, columns, notes, parquet FROM tables JOIN files ON id = file
                   ORDER BY path, tables.rowid"""
        return [
            StoredTable(
                path,
                sheet,
                rows,
                tuple(Column(*column) for column in json.loads(columns)),
                tuple(json.loads(notes)),
                self._parquet / name,
            )
            for path, sheet, rows, columns, notes, name in self.db.execute(query)
        ]

    def _keep(self, parquet: bytes) -> str:
        file = self._parquet / f"{hashlib.sha256(parquet).hexdigest()[:32]}.parquet"
        if not file.exists():
            self._parquet.mkdir(exist_ok=True)
            draft = file.with_suffix(".draft")
            draft.write_bytes(parquet)
            flush(draft)
            draft.replace(file)
        return file.name

    # Vectors

    def unencoded(self, batch: int) -> Iterator[list[Chunk]]:
        """The chunks that have no vector, in batches, each text once."""
        after = int(self.get("encoded_up_to") or 0)
        query = f"SELECT id, {_CHUNK} {_UNENCODED} ORDER BY id LIMIT ?"
        while rows := self.db.execute(query, [after, batch]).fetchall():
            after = rows[-1][0]
            yield [Chunk(*row[1:]) for row in rows]

    def unencoded_count(self) -> int:
        return self._value(f"SELECT count(*) {_UNENCODED}", int(self.get("encoded_up_to") or 0))

    def put_vectors(self, vectors: Iterable[tuple[bytes, bytes]]) -> None:
        self.db.executemany("INSERT INTO vectors VALUES (NULL, ?, ?)", vectors)

    def drop_vectors(self) -> None:
        self.db.execute("DELETE FROM vectors")
        self.set(encoded_up_to=0)

    def settle(self) -> None:
        """Once every chunk is encoded: drop the vectors and Parquet files that nothing uses any more."""
        # `changes` cannot tell whether there is work: a search between two syncs empties it.
        last = str(self._value("SELECT coalesce(max(id), 0) FROM chunks"))
        if last != self.get("encoded_up_to") or self._value("SELECT 1 FROM released LIMIT 1"):
            self.db.execute(
                """DELETE FROM vectors WHERE key IN (SELECT key FROM released)
                   AND NOT EXISTS (SELECT 1 FROM chunks WHERE chunks.key = vectors.key)"""
            )
            self.db.execute("DELETE FROM released")
            self.set(encoded_up_to=last)
        self.commit()
        used = {name for (name,) in self.db.execute("SELECT parquet FROM tables")}
        for file in self._parquet.glob("*"):
            if file.name not in used:
                file.unlink()

    # What the search indexes have yet to take in

    def has_changes(self) -> bool:
        return bool(self._value("SELECT 1 FROM changes LIMIT 1"))

    def changed(self, kind: str) -> list[int]:
        return [id for (id,) in self.db.execute("SELECT id FROM changes WHERE kind = ?", [kind])]

    def clear_changes(self) -> None:
        self.db.execute("DELETE FROM changes")

    def new_files(self, *, everything: bool) -> Iterator[tuple[int, str, Iterator[tuple[int, Chunk]]]]:
        """Each new file's id and path, and its chunks with their ids."""
        new = "" if everything else "AND id IN (SELECT id FROM changes WHERE kind = 'file')"
        for file, path in self.db.execute(f"SELECT id, path FROM files WHERE chunks {new}").fetchall():
            rows = self.db.execute(f"SELECT id, {_CHUNK} FROM chunks WHERE file = ?", [file])
            yield file, path, ((id, Chunk(*rest)) for id, *rest in rows)

    def new_vectors(self, batch: int, *, everything: bool) -> Iterator[list[tuple[int, bytes]]]:
        new = "" if everything else "WHERE id IN (SELECT id FROM changes WHERE kind = 'vector')"
        return self._batches(batch, f"SELECT id, data FROM vectors {new}")

    # Searching

    def vectors_of(self, files: Sequence[int], batch: int) -> Iterator[list[tuple[int, bytes]]]:
        """The id and the vector of each chunk of these files, in batches."""
        query = f"SELECT chunks.id, data FROM chunks JOIN vectors USING (key) WHERE file {_AMONG}"
        return self._batches(batch, query, json.dumps(files))

    def chunks_with(self, vectors: Sequence[int], each: int) -> list[int]:
        """The ids of chunks that have these vectors; `each` at most for one vector, since texts repeat."""
        query = f"""SELECT chunks.id FROM vectors JOIN chunks
                    ON chunks.id IN (SELECT id FROM chunks WHERE key = vectors.key LIMIT ?)
                    WHERE vectors.id {_AMONG}"""
        return [id for (id,) in self.db.execute(query, [each, json.dumps(vectors)])]

    def candidates(self, ids: Iterable[int]) -> list[Candidate]:
        query = f"""SELECT chunks.id, file, path, data, {_CHUNK}
                    FROM chunks JOIN files ON files.id = file JOIN vectors USING (key)
                    WHERE chunks.id {_AMONG} ORDER BY path, chunks.id"""
        rows = self.db.execute(query, [json.dumps(list(ids))])
        return [Candidate(id, file, path, data, Chunk(*rest)) for id, file, path, data, *rest in rows]


_FILES = "SELECT path, digest, pages, chunks, reason FROM files"
_UNENCODED = """FROM chunks WHERE id > ?
    AND NOT EXISTS (SELECT 1 FROM vectors WHERE vectors.key = chunks.key)
    AND id = (SELECT min(id) FROM chunks AS same WHERE same.key = chunks.key)"""

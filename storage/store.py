"""A folder's catalog and search indexes, kept in step across threads, processes and crashes."""

import contextlib
import shutil
import sqlite3
import sys
import tempfile
import threading
import uuid
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from .catalog import Catalog
from .errors import AskdirError, first_line
from .layout import flush

if TYPE_CHECKING:
    from .keywords import Keywords
    from .vectors import VectorStore

# Raise this when terms or the indexes' layout change: older indexes are then rebuilt from the catalog.
BUILD_PREFIX = "askdir-2-"
# Neither index frees the space of what is deleted, and BM25 goes on counting it. Past this share they are rebuilt;
# small ones always are, which costs less than a second.
MOST_STALE = 0.2
ALWAYS_REBUILT_CHUNKS = 500
SPARE_BYTES = 4_000_000

_stores: "WeakValueDictionary[Path, Store]" = WeakValueDictionary()


def store_at(directory: Path) -> "Store":
    """One store for each directory, so that a process holds one copy of its vectors, and only while in use."""
    return _stores.setdefault(directory, Store(directory))


class Store:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.catalog = Catalog(directory)
        self._threads = threading.Lock()
        self._open: tuple[VectorStore, Keywords] | None = None
        self._open_generation = ""

    @contextlib.contextmanager
    def locked(self) -> Generator[None]:
        """Hold the store alone. Two Chroma writers, or a reader during a flush, damage or misread it."""
        from filelock import FileLock, Timeout

        with self._threads:
            try:
                db = self.catalog.db
                lock = FileLock(self.directory / "lock", mode=0o600)
                try:
                    lock.acquire(timeout=2, poll_interval=0.005)
                except Timeout:
                    print("Waiting for another askdir process to finish with this folder.", file=sys.stderr)
                    lock.acquire()
                try:
                    yield
                finally:
                    db.rollback()
                    lock.release()
            except sqlite3.OperationalError as error:
                raise self._unwritable(error) from error
            except sqlite3.DatabaseError as error:
                raise AskdirError(
                    f"The catalog in {self.directory} is damaged: {error}. Delete catalog.sqlite there and run again."
                ) from error

    def indexes(self) -> "tuple[VectorStore, Keywords]":
        """The search indexes as of now. The caller holds the lock."""
        self.publish()
        if self._open is None or self._open_generation != self.catalog.get("generation"):
            self._close()
            self._open = self._open_build(create=False)
            self._open_generation = self.catalog.get("generation")
        return self._open

    def publish(self) -> None:
        """Bring the search indexes up to the catalog. The caller holds the lock."""
        catalog = self.catalog
        build = catalog.get("build")
        # Opening a half-flushed HNSW index can fill the disk (chroma-core/chroma#7510), so rebuild without opening it.
        sound = not catalog.get("dirty") and build.startswith(BUILD_PREFIX) and (self.directory / build).is_dir()
        if sound and not catalog.has_changes():
            return
        self._close()
        chunks, gone = catalog.chunk_count(), catalog.changed("old vector")
        stale = int(catalog.get("stale") or 0) + len(gone) + len(catalog.changed("old file"))
        rebuild = not sound or (stale > 0 and (chunks < ALWAYS_REBUILT_CHUNKS or stale > MOST_STALE * chunks))
        catalog.set(dirty="yes")
        catalog.commit()
        if rebuild:
            self.drop_indexes()
            catalog.set(build=BUILD_PREFIX + uuid.uuid4().hex, build_url=catalog.get("chroma_url"))
            catalog.commit()
        try:
            self._write(chunks, [] if rebuild else gone, rebuild=rebuild)
        except (AskdirError, sqlite3.Error):
            raise
        except Exception as error:
            raise self._unwritable(error) from error
        catalog.clear_changes()
        catalog.set(dirty="", stale=0 if rebuild else stale, generation=uuid.uuid4().hex)
        catalog.commit()

    def drop_indexes(self) -> None:
        self._close()
        for old in self.directory.glob("askdir-*"):
            shutil.rmtree(old)
        if url := self.catalog.get("build_url"):
            from .vector_server import drop_collection

            try:
                drop_collection(url, self.catalog.get("build"))
            except AskdirError:
                print(
                    f"{url} does not answer; its collection {self.catalog.get('build')} is left.",
                    file=sys.stderr,
                )

    def _write(self, chunks: int, gone: list[int], *, rebuild: bool) -> None:
        from .vectors import MOST_IN_A_BATCH, unpack

        catalog = self.catalog
        # Chroma's write-ahead log never shrinks below its largest batch.
        batch = min(max(chunks // 20, 100), MOST_IN_A_BATCH)
        vectors, keywords = self._open_build(create=rebuild)
        with contextlib.closing(vectors):
            keywords.update([] if rebuild else catalog.changed("old file"), catalog.new_files(everything=rebuild))
            for at in range(0, len(gone), MOST_IN_A_BATCH):
                vectors.delete([str(id) for id in gone[at : at + MOST_IN_A_BATCH]])
            for rows in catalog.new_vectors(batch, everything=rebuild):
                vectors.add([str(id) for id, _ in rows], unpack([data for _, data in rows]))
        written = list((self.directory / catalog.get("build") / "vectors").rglob("*.*"))
        for file in written:
            flush(file)
        # hnswlib does not check its writes. They were whole if the largest file could still grow.
        with tempfile.TemporaryFile(dir=self.directory) as probe:
            probe.seek(max((file.stat().st_size for file in written), default=0))
            probe.write(bytes(SPARE_BYTES))

    def _open_build(self, *, create: bool) -> "tuple[VectorStore, Keywords]":
        from .keywords import Keywords
        from .vectors import EmbeddedVectors

        build = self.directory / self.catalog.get("build")
        keywords = Keywords(build / "keywords")
        if url := self.catalog.get("build_url"):
            from .vector_server import ServerVectors

            return ServerVectors(url, build.name, create=create), keywords
        return EmbeddedVectors(build / "vectors", build.name, create=create), keywords

    def _close(self) -> None:
        if self._open:
            (vectors, _), self._open = self._open, None
            vectors.close()

    def _unwritable(self, cause: Exception) -> AskdirError:
        return AskdirError(
            f"The index in {self.directory} could not be written: {first_line(cause)}. "
            "If the disk is full, free some space. Then run again: the work so far is kept."
        )

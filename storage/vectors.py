"""Nearest vectors, on embedded Chroma. It gets ids and vectors, and no text."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

# chromadb's own engine, without its Python client: importing that takes longer than all the rest of a search,
# and obeys a .env in the working directory, which may be a downloaded folder.
import chromadb_rust_bindings
import numpy as np

from .encoder import Vectors

MOST_IN_A_BATCH = 5000
# What Chroma has not flushed, it indexes again at each opening, so it is made to flush early.
CONFIGURATION: Any = {"hnsw": {"space": "cosine", "ef_search": 400, "sync_threshold": 50}}
_PLACE = ("default_tenant", "default_database")


class VectorStore(Protocol):
    def add(self, ids: list[str], vectors: Vectors) -> None: ...

    def delete(self, ids: list[str]) -> None: ...

    def nearest(self, vector: Vectors, limit: int) -> list[str]: ...

    def close(self) -> None: ...


class EmbeddedVectors:
    def __init__(self, directory: Path, name: str, *, create: bool) -> None:
        chroma: Any = chromadb_rust_bindings
        database = chroma.SqliteDBConfig(
            url=str(directory / "chroma.sqlite3"),
            hash_type=chroma.MigrationHash.MD5,
            migration_mode=chroma.MigrationMode.Apply,
        )
        self._chroma = chroma.Bindings(
            allow_reset=False, sqlite_db_config=database, persist_path=str(directory), hnsw_cache_size=200
        )
        if create:
            collection = self._chroma.create_collection(name, json.dumps(CONFIGURATION), None, None, False, *_PLACE)
        else:
            collection = self._chroma.get_collection(name, *_PLACE)
        self._id = str(collection.id)

    def add(self, ids: list[str], vectors: Vectors) -> None:
        self._chroma.add(ids, self._id, list(vectors), None, None, None, *_PLACE)

    def delete(self, ids: list[str]) -> None:
        self._chroma.delete(self._id, ids, None, None, None, *_PLACE)

    def nearest(self, vector: Vectors, limit: int) -> list[str]:
        return self._chroma.query(self._id, None, [vector], limit, None, None, [], *_PLACE).ids[0]

    def close(self) -> None:
        del self._chroma


def unpack(vectors: Sequence[bytes]) -> Vectors:
    """The catalog's float16 vectors as a matrix."""
    return np.frombuffer(b"".join(vectors), "<f2").reshape(len(vectors), -1).astype(np.float32)

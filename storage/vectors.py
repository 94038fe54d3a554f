"""Nearest vectors, on Chroma: embedded, or in a server. Chroma gets ids and vectors, and no text."""

import contextlib
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import httpx
import numpy as np

from .errors import AskdirError

# On import, Chroma takes settings, such as classes to load, from a .env in the working directory, which may be
# a downloaded folder.
with contextlib.chdir(Path(__file__).parent) if Path(".env").exists() else contextlib.nullcontext():
    import chromadb
    from chromadb.errors import NotFoundError

Result = TypeVar("Result")
MOST_IN_A_BATCH = 5000
SERVER_WAITS = (0.5, 1, 2, 4, 8, 15)
# What Chroma has not flushed, it indexes again at each opening, so it is made to flush early.
HNSW: Any = {"space": "cosine", "ef_search": 400, "sync_threshold": 50}


class VectorStore:
    """The collection `name`, in `directory` or, if there is a `url`, in that server."""

    def __init__(self, directory: Path, url: str, name: str, *, create: bool) -> None:
        self._url = url
        self._client = client(directory, url)
        if create:
            self._collection = self._client.create_collection(
                name, configuration={"hnsw": HNSW}, embedding_function=None
            )
        else:
            self._collection = self._client.get_collection(name, embedding_function=None)

    def update(self, gone: Sequence[int], new: Iterable[Sequence[tuple[int, bytes]]]) -> None:
        for at in range(0, len(gone), MOST_IN_A_BATCH):
            self._patiently(self._collection.delete, ids=[str(id) for id in gone[at : at + MOST_IN_A_BATCH]])
        for batch in new:
            vectors = unpack([data for _, data in batch])
            self._patiently(self._collection.add, ids=[str(id) for id, _ in batch], embeddings=vectors)

    def nearest(self, vector: Any, among: Sequence[int] | None, limit: int) -> list[int]:
        ids = None if among is None else [str(id) for id in among]
        found = self._patiently(self._collection.query, query_embeddings=vector, ids=ids, n_results=limit, include=[])
        return [int(id) for id in found["ids"][0]]

    def close(self) -> None:
        self._client.close()

    def _patiently(self, request: Callable[..., Result], **arguments: Any) -> Result:
        """Outlast a server's restart. Every request here can be sent twice."""
        for wait in SERVER_WAITS:
            with contextlib.suppress(httpx.TransportError):
                return request(**arguments)
            time.sleep(wait)
        raise _unreachable(self._url)


def unpack(vectors: Sequence[bytes]) -> np.ndarray[Any, np.dtype[np.float32]]:
    """The catalog's float16 vectors as a matrix."""
    return np.frombuffer(b"".join(vectors), "<f2").reshape(len(vectors), -1).astype(np.float32)


def client(directory: Path, url: str) -> Any:
    unasked: Any = {"_env_file": None}
    settings = chromadb.Settings(anonymized_telemetry=False, **unasked)
    if not url:
        return chromadb.PersistentClient(directory, settings)
    try:
        return chromadb.HttpClient(url, settings=settings)
    except Exception:
        raise _unreachable(url) from None


def drop_collection(url: str, name: str) -> None:
    with contextlib.closing(client(Path(), url)) as server, contextlib.suppress(NotFoundError):
        server.delete_collection(name)


def _unreachable(url: str) -> AskdirError:
    return AskdirError(f'No Chroma server answers at {url}. Start it, or pass --chroma-url "" to do without.')

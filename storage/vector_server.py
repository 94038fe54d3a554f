"""Nearest vectors, in a Chroma server."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx

from .encoder import Vectors
from .errors import AskdirError
from .vectors import CONFIGURATION

# On import, Chroma takes settings, such as classes to load, from a .env in the working directory.
with contextlib.chdir(Path(__file__).parent) if Path(".env").exists() else contextlib.nullcontext():
    import chromadb
    from chromadb.config import Settings
    from chromadb.errors import NotFoundError

WAITS = (0.5, 1, 2, 4, 8, 15)


class ServerVectors:
    def __init__(self, url: str, name: str, *, create: bool) -> None:
        self._url = url
        self._client = connect(url)
        if create:
            make = self._client.get_or_create_collection
            self._collection = self._patiently(make, name=name, configuration=CONFIGURATION, embedding_function=None)
        else:
            self._collection = self._patiently(self._client.get_collection, name=name, embedding_function=None)

    def add(self, ids: list[str], vectors: Vectors) -> None:
        self._patiently(self._collection.add, ids=ids, embeddings=vectors)

    def delete(self, ids: list[str]) -> None:
        self._patiently(self._collection.delete, ids=ids)

    def nearest(self, vector: Vectors, limit: int) -> list[str]:
        found = self._patiently(self._collection.query, query_embeddings=vector, n_results=limit, include=[])
        return found["ids"][0]

    def close(self) -> None:
        self._client.close()

    def _patiently(self, request: Callable[..., Any], **arguments: Any) -> Any:
        """Outlast a restart of the server. Every request here can be sent twice."""
        for wait in WAITS:
            try:
                return request(**arguments)
            except NotFoundError:
                raise AskdirError(
                    f'{self._url} has lost this folder\'s vectors. Ingest with --chroma-url "", then with it again.'
                ) from None
            except httpx.TransportError:
                time.sleep(wait)
        raise _unreachable(self._url)


def connect(url: str) -> Any:
    unasked: Any = {"_env_file": None}
    try:
        return chromadb.HttpClient(url, settings=Settings(anonymized_telemetry=False, **unasked))
    except Exception:
        raise _unreachable(url) from None


def drop_collection(url: str, name: str) -> None:
    with contextlib.closing(connect(url)) as server, contextlib.suppress(NotFoundError):
        server.delete_collection(name)


def _unreachable(url: str) -> AskdirError:
    return AskdirError(f'No Chroma server answers at {url}. Start it, or pass --chroma-url "" to do without.')

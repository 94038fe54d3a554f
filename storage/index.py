"""A folder's index, as users and the agent see it."""

import shutil
import unicodedata
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from html import escape
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from .errors import AskdirError
from .layout import location
from .records import File, Hit, Page
from .rows import Rows
from .settings import Settings, load_settings
from .store import store_at

if TYPE_CHECKING:
    from llama_index.core.base.base_retriever import BaseRetriever

    from .sql import Result
    from .tables import NamedTable

MOST_QUERY_CHARACTERS = 4000


class Index:
    """What is stored for a folder. Opening it does not sync it; `askdir.ingest.ingest` does both.

    Threads may share it, and it sees what other processes ingest.
    """

    def __init__(self, folder: str | Path, *, settings: Settings | None = None) -> None:
        self.folder = Path(folder).expanduser().resolve()
        if not self.folder.is_dir():
            cause = "is a file, not a folder" if self.folder.exists() else "does not exist"
            raise AskdirError(f"{folder} {cause}. Give the path of a folder of documents.")
        self.settings = settings or load_settings()
        self.storage = location(self.folder, self.settings)
        self.store = store_at(self.storage)
        self.catalog = self.store.catalog

    def search(self, query: str, *, k: int = 5, path: str | None = None) -> Rows[Hit]:
        """The `k` best passages, best first. `path` narrows the search to a file, a subfolder or a glob."""
        from .encoder import load_encoder
        from .search import search

        if k < 1:
            raise AskdirError(f"k must be 1 or more, not {k}.")
        query = query[:MOST_QUERY_CHARACTERS].encode(errors="ignore").decode()
        with self.store.locked():
            if not (model := self.catalog.get("model")):
                raise AskdirError(f"{self.folder} has no index yet. Ingest it first.")
            files = None
            if narrowed := self._narrowed(path):
                files = self.catalog.ids_of([file.path for file in narrowed if file.chunks])
                if not files:
                    raise AskdirError(f"{narrowed[0].path} is not indexed: {narrowed[0].reason}")
            if not query.strip():
                return Rows()
            return Rows(search(self.store, load_encoder(model, self.settings.device), query, k=k, files=files))

    def read(self, path: str) -> Rows[Page]:
        """The pages that were read from one file. Only what is indexed can be read."""
        return Rows(self.catalog.pages(self.file(path).path))

    def file(self, path: str) -> File:
        """The indexed file at this path, which may differ from it in letter case."""
        name = self._relative(path)
        file = self.catalog.file(name) or next(
            (file for file in self.catalog.files() if _loose(file.path) == _loose(name)), None
        )
        if file is None:
            raise AskdirError(f"{path} is not in the index. Give the path of an indexed file, relative to the folder.")
        if not file.chunks:
            raise AskdirError(f"{file.path} is not indexed: {file.reason}")
        return file

    def files(self, path: str | None = None) -> Rows[File]:
        """The files, with the reason if one, or a part of it, is not indexed. `path` narrows them as in `search`."""
        return Rows(self._narrowed(path) or self.catalog.files())

    def tables(self) -> "Rows[NamedTable]":
        """The tables that `sql` can query."""
        from .tables import list_tables

        return list_tables(self)

    def sql(self, query: str) -> "Result":
        """Run one read-only query over the folder's tables."""
        from .sql import run_sql

        return run_sql(self, query)

    def as_retriever(self, *, k: int = 5, path: str | None = None) -> "BaseRetriever":
        """`search` as a LlamaIndex retriever, for pipelines of your own."""
        from .retriever import IndexRetriever

        return IndexRetriever(partial(self.search, k=k, path=path))

    def _relative(self, path: str) -> str:
        given = PurePath(str(path).encode(errors="replace").decode())
        return (given.relative_to(self.folder) if given.is_relative_to(self.folder) else given).as_posix()

    def _narrowed(self, path: str | None) -> list[File] | None:
        """The files at, below or matched by `path`. None if that is the whole folder."""
        wanted = _loose(self._relative(path or ".")).strip("/")
        if wanted in ("", "."):
            return None
        named = ((_loose(file.path), file) for file in self.catalog.files())
        files = [file for name, file in named if f"{name}/".startswith(f"{wanted}/") or fnmatchcase(name, wanted)]
        if not files:
            raise AskdirError(f"No indexed file matches {path}. Give a file, a subfolder or a glob such as *.pdf.")
        return files

    def __repr__(self) -> str:
        return f"Index({str(self.folder)!r})"

    def _repr_html_(self) -> str:
        files = self.files()
        summary = f"{sum(file.chunks > 0 for file in files):,} files in {self.catalog.chunk_count():,} chunks"
        table = files._repr_html_()  # pyright: ignore[reportPrivateUsage]
        return f"<p><b>{escape(self.folder.name)}</b>: {summary}</p>{table}"


def forget(folder: str | Path, *, settings: Settings | None = None) -> None:
    """Remove all that is stored for a folder: its index, tables, extractions and logs. The folder may be gone."""
    store = store_at(location(folder, settings or load_settings()))
    # A catalog that cannot be opened is no reason to keep it.
    with suppress(AskdirError), store.locked():
        store.drop_indexes()
    shutil.rmtree(store.directory)


def _loose(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()

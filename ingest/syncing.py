"""Making the index equal to the folder: read what changed, encode what is new, then publish."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from ..storage import AskdirError, Document, File, Index, load_settings
from ..storage.catalog import Seen
from ..storage.extractions import prune
from ..storage.layout import ENCODING_VERSION, FAST_MODEL, FAST_MODEL_FOR_TORCH
from ..storage.progress import progress_bar
from ..storage.records import Chunk
from .chunking import chunk
from .cluster import cluster_workers
from .examining import examine, is_current
from .walk import Entry, walk
from .workers import Workers, as_finished, local_workers

COMMIT_SECONDS = 1


@dataclass(frozen=True)
class Skipped:
    """A file that is not indexed, or not all of it."""

    path: str
    reason: str


@dataclass(frozen=True)
class Report:
    """What a sync did. The first four count files; `embedded` counts the chunks that it encoded."""

    added: int
    updated: int
    removed: int
    unchanged: int
    embedded: int
    chunks: int
    skipped: list[Skipped]


def ingest(
    folder: str | Path,
    *,
    config: str | Path | None = None,
    cluster: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> Index:
    """Sync a folder and return its index. Any setting may be given by name."""
    index = Index(folder, settings=load_settings(config, **settings))
    report = sync(index, cluster=cluster, progress=progress)
    if progress and report.skipped:
        print(f"Files not indexed in full: {len(report.skipped):,}. index.files() says why.", file=sys.stderr)
    return index


def sync(index: Index, *, cluster: str | None = None, progress: bool = True) -> Report:
    """Bring an index up to date with its folder. `cluster` is the address of a Dask scheduler."""
    catalog, began_ns = index.catalog, time.time_ns()
    with index.store.locked(), contextlib.ExitStack() as stack:
        entries, identity = _list(index)
        before, seen = catalog.files(), catalog.seen()
        changed = [entry for entry in entries if not is_current(entry, seen.get(entry.path))]
        local = stack.enter_context(local_workers(0 if cluster else len(changed)))
        model = _adopt_settings(index)
        if identity != catalog.get("folder"):
            catalog.set(folder=identity)
        for path in seen.keys() - {entry.path for entry in entries}:
            catalog.remove(path)
        embedded = 0
        if changed or catalog.unencoded_count():
            workers = stack.enter_context(cluster_workers(cluster)) if cluster else local
            _read(index, changed, seen, model, workers, began_ns, progress)
            embedded = _encode(index, model, workers, progress, remote=bool(cluster))
        catalog.settle()
        prune(index)
        index.store.publish()
        return _report(before, catalog.files() if changed or len(seen) != len(entries) else before, embedded)


def _list(index: Index) -> tuple[list[Entry], str]:
    """The folder's files, and what tells this folder from another at the same path."""
    try:
        # An index kept inside the folder may have others beside it.
        inside = index.folder in index.storage.parent.parents
        entries = walk(index.folder, leave_out=index.storage.parent if inside else index.storage)
        status = index.folder.stat()
    except OSError as error:
        raise AskdirError(f"{index.folder} cannot be listed: {error.strerror}. Check that it is there.") from None
    identity = f"{status.st_dev}:{status.st_ino}"
    # An unmounted drive also looks empty. Only a folder that was emptied in place empties its index.
    if not entries and identity != index.catalog.get("folder"):
        raise AskdirError(f"{index.folder} is empty, or holds only hidden and ignored files. Put documents in it.")
    return entries, identity


def _adopt_settings(index: Index) -> str:
    """Take on a new Chroma server, embedding model or way of encoding, and return the model."""
    catalog, settings = index.catalog, index.settings
    if settings.chroma_url not in (None, catalog.get("chroma_url")):
        if settings.chroma_url:
            from ..storage.vector_server import connect

            connect(settings.chroma_url).close()
        catalog.set(chroma_url=settings.chroma_url, dirty="yes")
    model = settings.embedding_model or catalog.get("model") or FAST_MODEL
    if model == FAST_MODEL and settings.device:
        model = FAST_MODEL_FOR_TORCH
    if (model, ENCODING_VERSION) != (catalog.get("model"), catalog.get("encoding")):
        from ..storage.encoder import load_encoder

        encoder = load_encoder(model, settings.device)
        catalog.drop_vectors()
        catalog.set(model=model, encoding=ENCODING_VERSION, dirty="yes")
        for file in catalog.files():
            catalog.put_chunks(file.path, list(chunk(catalog.pages(file.path), encoder)))
    return model


def _read(
    index: Index,
    entries: Sequence[Entry],
    before: dict[str, Seen],
    model: str,
    workers: Workers,
    began_ns: int,
    progress: bool,
) -> None:
    from ..storage.encoder import load_encoder

    def look(entry: Entry) -> tuple[Seen, Document | None, list[Chunk]]:
        seen, document = examine(entry, before.get(entry.path), workers.read, began_ns)
        chunks = chunk(document.pages, load_encoder(model, index.settings.device)) if document else ()
        return seen, document, list(takewhile(lambda _: not over.is_set(), chunks))

    # Python waits for these threads at its exit, so after Ctrl-C none may go on cutting a large file.
    over = threading.Event()
    with _stage(index, "Reading", len(entries), "files", progress) as advance, contextlib.ExitStack() as stack:
        stack.callback(over.set)
        for entry, (seen, document, chunks) in as_finished(look, entries, workers.width):
            if document is None:
                index.catalog.restamp(entry.path, seen.stamp)
            else:
                reason = " ".join(document.gaps) or (None if chunks else "empty: it holds no text.")
                index.catalog.put(entry.path, seen, reason, chunks, document.tables)
            advance(1)


def _encode(index: Index, model: str, workers: Workers, progress: bool, *, remote: bool) -> int:
    from ..storage.encoder import load_encoder

    catalog, device = index.catalog, index.settings.device
    if not (total := catalog.unencoded_count()):
        return 0
    width = workers.width if remote else load_encoder(model, device).threads
    # Small batches keep every core busy to the end; a GPU or a cluster wants large ones.
    batch = 4 if model == FAST_MODEL and not remote else 64

    def encode(chunks: list[Chunk]) -> list[bytes]:
        return workers.encode(model, device, [each.in_context for each in chunks])

    with _stage(index, "Encoding", total, "chunks", progress) as advance:
        for chunks, vectors in as_finished(encode, catalog.unencoded(batch), width):
            catalog.put_vectors(zip((each.key for each in chunks), vectors, strict=True))
            advance(len(chunks))
    return total


@contextlib.contextmanager
def _stage(index: Index, title: str, total: int, unit: str, progress: bool) -> Generator[Callable[[int], None]]:
    """Show a stage's progress, and commit as it goes, so that an interrupted sync keeps its work."""
    committed = time.monotonic()

    def advance(count: int) -> None:
        nonlocal committed
        bar.update(count)
        if time.monotonic() - committed > COMMIT_SECONDS:
            index.catalog.commit()
            committed = time.monotonic()

    with progress_bar(title, total, unit, wanted=progress, delay=0.2) as bar:
        yield advance
    index.catalog.commit()


def _report(before: Sequence[File], after: Sequence[File], embedded: int) -> Report:
    old, new = ({file.path: file.digest for file in files if file.chunks} for files in (before, after))
    kept = old.keys() & new.keys()
    updated = sum(old[path] != new[path] for path in kept)
    return Report(
        added=len(new) - len(kept),
        updated=updated,
        removed=len(old) - len(kept),
        unchanged=len(kept) - updated,
        embedded=embedded,
        chunks=sum(file.chunks for file in after),
        skipped=[Skipped(file.path, file.reason) for file in after if file.reason],
    )

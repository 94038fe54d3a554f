"""A peer's ranked passages for every question of a labelled set, computed once and kept."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

Passage = dict[str, Any]
Search = Callable[[str, int], list[Passage]]

# Well over 2,048 tokens in any language.
KEPT_CHARACTERS = 16_000
KEPT_FILES = 10
# haiku.rag fuses two lists of the length asked for, so a deep search would change its first results.
# A deeper search therefore only adds to the end of a shallower one.
DEPTHS = (10, 40, 200)


def rankings(peer: str, labelled: Path, cache: Path, haiku_python: Path | None) -> dict[str, Any] | None:
    """Return `{version, passages: {question id: [{path, page, text, score}]}}` for "plain" or "haiku".

    None if haiku.rag has yet to be run on the set and there is no Python to run it with.
    """
    saved = cache / peer / f"{labelled.name}.json"
    if not saved.exists():
        if peer == "haiku" and haiku_python is None:
            return None
        print(f"Running {peer} on {labelled.name}", file=sys.stderr)
        folder, store = (labelled / "docs").resolve(), saved.with_suffix(".store")
        saved.parent.mkdir(parents=True, exist_ok=True)
        with (labelled / "questions.jsonl").open(encoding="utf-8") as lines:
            questions = [json.loads(line) for line in lines]
        files = min(KEPT_FILES, sum(path.is_file() for path in folder.rglob("*")))
        opened = _plain(folder, store) if peer == "plain" else _haiku(folder, store, haiku_python)
        with opened as (release, search):
            passages = {each["id"]: _rank(search, each["question"], files) for each in questions}
        saved.write_text(json.dumps({"version": release, "passages": passages}))
    return json.loads(saved.read_text())


def _rank(search: Search, question: str, files: int) -> list[Passage]:
    """The first passages in full, and after them the first passage of each further file."""
    kept: list[Passage] = []
    characters, paths = 0, set()
    for depth in DEPTHS:
        earlier = {(each["path"], each["page"], each["text"]) for each in kept}
        for passage in search(question, depth):
            if (passage["path"], passage["page"], passage["text"]) in earlier:
                continue
            if characters < KEPT_CHARACTERS or passage["path"] not in paths:
                kept.append(passage)
                characters += len(passage["text"])
                paths.add(passage["path"])
            if characters >= KEPT_CHARACTERS and len(paths) >= files:
                return kept
    return kept


@contextmanager
def _plain(folder: Path, store: Path) -> Iterator[tuple[str, Search]]:
    from . import plain_stack
    from .onnx_embedding import OnnxEmbedding

    shutil.rmtree(store, ignore_errors=True)
    index = plain_stack.ingest(folder, store, embedding=OnnxEmbedding())
    pages = _page_numbers(folder)

    def search(query: str, k: int) -> list[Passage]:
        return [
            {
                "path": Path(hit.metadata["file_path"]).relative_to(folder).as_posix(),
                "page": pages.get((hit.metadata["file_path"], hit.metadata.get("page_label"))),
                "text": hit.text,
                "score": hit.score,
            }
            for hit in index.as_retriever(similarity_top_k=k).retrieve(query)
        ]

    yield f"llama-index-core {version('llama-index-core')}, chromadb {version('chromadb')}", search


def _page_numbers(folder: Path) -> dict[tuple[str, str], int]:
    """The plain stack knows a page by its printed label, and the questions by its position."""
    from pypdf import PdfReader

    return {
        (str(file), label): number
        for file in folder.rglob("*.pdf")
        for number, label in enumerate(PdfReader(file).page_labels, 1)
    }


@contextmanager
def _haiku(folder: Path, store: Path, python: Path) -> Iterator[tuple[str, Search]]:
    from .haiku_client import open_haiku

    with open_haiku(python, folder, store) as haiku:
        yield f"haiku.rag {haiku.version}", lambda query, k: haiku.search(query, k)[0]

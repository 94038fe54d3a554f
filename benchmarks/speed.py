"""askdir's speed and size beside the plain stack and haiku.rag: whole processes, in turn, with medians."""

import argparse
import json
import platform
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import version
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import platformdirs
from peers.haiku_client import open_haiku
from timing import hardware, run, until_first_request

from askdir.agent.evaluation.questions import load_questions
from askdir.storage import Index, load_settings

HERE = Path(__file__).parent
ASKDIR = Path(sys.executable).with_name("askdir")
PLAIN = [sys.executable, HERE / "peers" / "plain_stack.py"]
PACKAGES = ["askdir", "onnxruntime", "llama-index-core", "chromadb", "sentence-transformers", "torch"]
# For each first ingest: what the files are, their set, the usual files, and those for --larger.
INPUTS = {
    "small": ("small files", "cisi", "0[01]*", "*"),
    "markdown": ("long Markdown files", "chunking-eval", "[csw]*", "*"),
    "pdf": ("PDFs", "financebench", "*EARNINGS.pdf", "*Q[24]_*.pdf"),
}
WARM_UP_SEARCHES, TIMED_SEARCHES = 5, 20


@dataclass(frozen=True)
class Row:
    """A line of the table. Its ratio is the other's figure over askdir's, as a percentage if `share`."""

    work: str
    against: str
    unit: str = "s"
    share: bool = False


# A row, with one figure for askdir and one for what it is measured against.
Samples = Iterator[tuple[Row, float, float]]


class Stores:
    """A labelled set with each system's store of it, filled on first use and kept between runs."""

    def __init__(self, labelled: Path, work: Path) -> None:
        self.docs = labelled / "docs"
        self.files = f"{sum(file.is_file() for file in self.docs.rglob('*')):,} files"
        self.questions = cycle(each.question for each in load_questions(labelled / "questions.jsonl"))
        self.directory = work / labelled.name

    @cached_property
    def askdir(self) -> Path:
        run(ASKDIR, "ingest", self.docs, "--storage", self.directory / "askdir")
        return self.directory / "askdir"

    @cached_property
    def plain(self) -> Path:
        store = self.directory / "plain"
        if not (store / "pipeline").exists():
            from peers import plain_stack
            from peers.onnx_embedding import OnnxEmbedding

            print(f"Filling {store}, once", file=sys.stderr)
            shutil.rmtree(store, ignore_errors=True)
            plain_stack.sync(self.docs, store, embedding=OnnxEmbedding())
        return store


def first_ingest(name: str, args: argparse.Namespace) -> Samples:
    kind, labelled, usual, larger = INPUTS[name]
    folder = emptied(args.work / "input")
    for file in (args.corpora / labelled / "docs").glob(larger if args.larger else usual):
        shutil.copyfile(file, folder / file.name)
    what = f"{len(list(folder.iterdir())):,} {kind}, {megabytes(folder):.2f} MB"
    work, small_chunks = f"First ingest: {what}", "plain stack, 256-token chunks"
    for _ in range(args.repeats):
        scratch = emptied(args.work / "scratch")
        askdir, small, default, texts = (scratch / each for each in ("askdir", "small", "default", "texts.json"))
        ours, _ = run(ASKDIR, "ingest", folder, "--storage", askdir)
        yield Row(work, small_chunks), ours, run(*PLAIN, "ingest", small, folder, "--chunk-size", 256)[0]
        yield Row(work, "plain stack, its defaults"), ours, run(*PLAIN, "ingest", default, folder)[0]

        catalog = open_index(folder, askdir).catalog
        encoded = {chunk.in_context for file in catalog.files() for chunk in catalog.chunks(file.path)}
        texts.write_text(json.dumps(sorted(encoded)))
        whole, once_loaded = run(sys.executable, HERE / "bare_encoder.py", texts)
        yield Row(work, "bare encoder, whole process", share=True), ours, whole
        yield Row(work, "bare encoder, once loaded", share=True), ours, float(once_loaded)
        yield Row(f"Index on disk: {what}", small_chunks, "MB"), megabytes(askdir), megabytes(small)


def sync(args: argparse.Namespace) -> Samples:
    stores = Stores(args.corpora / args.set, args.work)
    row = Row(f"Sync of {stores.files}, all unchanged", "IngestionPipeline with a docstore")
    for _ in range(args.repeats):
        ours, report = run(ASKDIR, "ingest", stores.docs, "--storage", stores.askdir, "--json")
        theirs, embedded = run(*PLAIN, "sync", stores.plain, stores.docs)
        if json.loads(report)["embedded"] or int(embedded):
            raise SystemExit(f"{stores.docs} has changed since the stores were filled. Run again.")
        yield row, ours, theirs


def search(args: argparse.Namespace) -> Samples:
    stores = Stores(args.corpora / args.set, args.work)
    row = Row(f"`askdir search` in {stores.files}, sync included", "plain stack, no sync")
    for question in islice(stores.questions, args.repeats):
        ours, _ = run(ASKDIR, "search", stores.docs, question, "--storage", stores.askdir)
        yield row, ours, run(*PLAIN, "search", stores.plain, question)[0]


def ask(args: argparse.Namespace) -> Samples:
    stores = Stores(args.corpora / args.set, args.work)
    row = Row(f"`askdir ask` in {stores.files}, up to its first request", "plain stack, no sync or search yet")
    for question in islice(stores.questions, args.repeats):
        ours = until_first_request(ASKDIR, "ask", stores.docs, question, "--storage", stores.askdir, "--model", "any")
        yield row, ours, until_first_request(*PLAIN, "ask", stores.plain, question)


def warm_search(args: argparse.Namespace) -> Samples:
    stores = Stores(args.corpora / args.warm_set, args.work)
    index = open_index(stores.docs, stores.askdir)

    def ours(question: str) -> float:
        start = time.perf_counter()
        index.search(question, k=5)
        return time.perf_counter() - start

    with open_haiku(args.haiku_python, stores.docs, stores.directory / "haiku") as haiku:
        row = Row(f"A warm search in {stores.files}", f"haiku.rag {haiku.version}", "ms")
        for _ in range(args.repeats):
            # Each repeat has new questions, so that no cache can answer them.
            questions = list(islice(stores.questions, WARM_UP_SEARCHES + TIMED_SEARCHES))
            seconds = [ours(each) for each in questions], [haiku.search(each, 5)[1] for each in questions]
            yield row, *(1000 * median(each[WARM_UP_SEARCHES:]) for each in seconds)


def warm_up(work: Path) -> None:
    """Fetch the models, and have both systems' code compiled and in the page cache."""
    scratch, sample = emptied(work / "scratch"), HERE.parent / "data"
    run(ASKDIR, "ingest", sample, "--storage", scratch / "askdir", offline=False)
    run(*PLAIN, "ingest", scratch / "plain", sample, offline=False)
    until_first_request(ASKDIR, "ask", sample, "anything", "--storage", scratch / "askdir", "--model", "any")
    until_first_request(*PLAIN, "ask", scratch / "plain", "anything")


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def open_index(folder: Path, storage: Path) -> Index:
    return Index(folder, settings=load_settings(storage=str(storage)))


def megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def line(row: Row, pairs: list[tuple[float, float]]) -> str:
    ours, theirs = zip(*pairs, strict=True)
    ratio = median(theirs) / median(ours)
    figures = [f"{median(each):.2f} {row.unit} ({min(each):.2f} to {max(each):.2f})" for each in (ours, theirs)]
    cells = [row.work, figures[0], row.against, figures[1], f"{ratio:.0%}" if row.share else f"{ratio:.1f}x"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    measures = {name: partial(first_ingest, name) for name in INPUTS}
    measures |= {"sync": sync, "search": search, "ask": ask, "warm": warm_search}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="a folder of sets, each with docs/ and questions.jsonl")
    parser.add_argument("--rows", nargs="+", choices=measures, default=list(measures))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--set", default="scifact", help="the set to sync, search and ask (default: %(default)s)")
    parser.add_argument("--warm-set", default="cisi", help="the set for warm searches (default: %(default)s)")
    parser.add_argument("--larger", action="store_true", help="ingest several times as much, so start-up weighs less")
    parser.add_argument(
        "--work",
        type=Path,
        default=platformdirs.user_cache_path("askdir-benchmarks"),
        help="where the filled stores are kept between runs (default: %(default)s)",
    )
    parser.add_argument("--haiku-python", type=Path, help="the Python of haiku.rag's environment")
    args = parser.parse_args()
    if "warm" in args.rows and not args.haiku_python:
        parser.error("the row 'warm' needs --haiku-python; see README.md")

    args.corpora, args.work = args.corpora.resolve(), args.work.resolve() / "speed"
    warm_up(args.work)
    print("| Work | askdir | Against | Its figure | Ratio |\n| --- | --- | --- | --- | --- |", flush=True)
    for name in args.rows:
        pairs: dict[Row, list[tuple[float, float]]] = defaultdict(list)
        for row, ours, theirs in measures[name](args):
            pairs[row].append((ours, theirs))
        for row in pairs:
            print(line(row, pairs[row]), flush=True)
    versions = ", ".join([f"Python {platform.python_version()}", *(f"{each} {version(each)}" for each in PACKAGES)])
    print(f"\nMedians of {args.repeats}, with their ranges. {hardware()}. {versions}.")


if __name__ == "__main__":
    main()

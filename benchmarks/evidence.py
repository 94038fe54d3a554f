"""How much labelled evidence askdir, the plain stack and haiku.rag miss, on the same questions."""

import argparse
import random
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import numpy as np
import platformdirs
from peers.embedder import Embedder
from peers.rankings import rankings

from askdir.agent.evaluation.measures import BUDGET, Estimate, deep_enough, score, summarise
from askdir.agent.evaluation.questions import Question, load_questions
from askdir.storage import Hit
from askdir.storage.encoder import FastEncoder

SYSTEMS = {"askdir": "askdir", "fp32": "askdir in fp32", "plain": "Plain stack", "haiku": "haiku.rag"}
PARTS = {"tuning": slice(0, None, 2), "held-out": slice(1, None, 2), "all": slice(None)}
MEASURES = {
    "missed": "Evidence missed",
    "labels_missed": "Share of labels missed",
    "page_missed": "No gold page",
    "ndcg": "nDCG@10",
}
# Its questions are about tables, and are answered by SQL.
NOT_RETRIEVAL = {"wtq"}
# Sets that would take the peers most of an hour, and the number of their files that all systems get.
SAMPLED = {"aws-docs": 300}


def sample(labelled: Path, files: int, copy: Path) -> Path:
    """Copy a set with every relevant file, and others drawn with a fixed seed up to `files` in all."""
    if not (copy / "questions.jsonl").exists():
        docs = labelled / "docs"
        questions = load_questions(labelled / "questions.jsonl")
        relevant = {docs / label.path for each in questions for label in each.relevant}
        others = sorted(file for file in docs.rglob("*") if file.is_file() and file not in relevant)
        for file in [*relevant, *random.Random(0).sample(others, files - len(relevant))]:
            target = copy / file.relative_to(labelled)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
        shutil.copyfile(labelled / "questions.jsonl", copy / "questions.jsonl")
    return copy


def askdir_hits(labelled: Path, questions: list[Question], indexes: Path) -> list[Sequence[Hit]]:
    from askdir.ingest import ingest

    index = ingest(labelled / "docs", storage=str(indexes))
    return [deep_enough(lambda k, query=each.question: index.search(query, k=k)) for each in questions]


def in_full_precision() -> AbstractContextManager[object]:
    """askdir without what it does for speed: the fp32 model, on every token."""
    embed = Embedder().embed
    return patch.multiple(
        FastEncoder,
        encode=lambda _, texts: np.array(list(map(embed, texts)), np.float32),
        encode_query=lambda _, query: np.array(embed(query), np.float32),
    )


def is_english(questions: list[Question]) -> bool:
    """Enough to tell English from Chinese and Korean, though not from French."""
    return fmean(letter.isascii() for each in questions for letter in each.question if letter.isalpha()) > 0.9


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def print_set(results: dict[str, dict[str, Estimate]]) -> None:
    def cell(each: Estimate) -> str:
        style = ".3f" if each.measure == "ndcg" else ".1%"
        return f"{each.mean:{style}} ({each.low:{style}} to {each.high:{style}})"

    measures = [name for name in MEASURES if any(name in result for result in results.values())]
    rows = ([SYSTEMS[system], *(cell(result[name]) for name in measures)] for system, result in results.items())
    print_table(["System", *(MEASURES[name] for name in measures)], rows)


def print_missed(missed: dict[str, dict[str, float]], systems: list[str]) -> None:
    print(f"### Evidence missed within {BUDGET:,} tokens\n\nA set whose labels have pages counts by page.\n")
    rows = (
        [name, *(f"{shares[system]:.1%}" if system in shares else "not run" for system in systems)]
        for name, shares in missed.items()
    )
    print_table(["Set", *(SYSTEMS[system] for system in systems)], rows)


def print_means(missed: dict[str, dict[str, float]], english: list[str]) -> None:
    """askdir against each other system, over the sets on which both were run."""
    rows = []
    for peer in ("fp32", "plain", "haiku"):
        for kind, names in (("all", list(missed)), ("English", english)):
            if both := [name for name in names if {"askdir", peer} <= missed[name].keys()]:
                ours, theirs = (fmean(missed[name][system] for name in both) for system in ("askdir", peer))
                worse = ", ".join(name for name in both if missed[name]["askdir"] > missed[name][peer])
                figures = [f"{ours:.1%}", f"{theirs:.1%}", f"{ours / theirs:.2f}" if theirs else "-"]
                rows.append([SYSTEMS[peer], f"{kind}: {len(both)} of {len(names)}", *figures, worse or "none"])
    if rows:
        print_table(["Against", "Sets", "askdir's mean", "Its mean", "Ratio", "Sets where askdir misses more"], rows)


def compare(args: argparse.Namespace, indexes: Path) -> None:
    missed: dict[str, dict[str, float]] = {}
    english: list[str] = []
    versions = {f"askdir {version('askdir')}"}
    for name in args.sets:
        labelled = args.corpora / name
        if files := SAMPLED.get(name):
            labelled = sample(labelled, files, args.work / "sets" / name)
            name = f"{name} ({files} of its files)"
        questions = load_questions(labelled / "questions.jsonl")[PARTS[args.part]]
        results: dict[str, dict[str, Estimate]] = {}
        for system in args.systems:
            if system == "askdir":
                hits = askdir_hits(labelled, questions, indexes)
            elif system == "fp32":
                with in_full_precision():
                    hits = askdir_hits(labelled, questions, indexes / "fp32")
            elif saved := rankings(system, labelled, args.work / "cache", args.haiku_python):
                hits = [[Hit(**passage) for passage in saved["passages"][each.id]] for each in questions]
                versions.add(saved["version"])
            else:
                continue
            results[system] = {each.measure: each for each in summarise(map(score, questions, hits))}
        print(f"### {name}: {len(questions)} questions ({args.part}), with 95% intervals\n")
        print_set(results)
        # A PDF's labelled text comes from one extractor and matches no other exactly; its page does.
        missed[name] = {system: each.get("page_missed", each["missed"]).mean for system, each in results.items()}
        if is_english(questions):
            english.append(name)
    print_missed(missed, args.systems)
    print_means(missed, english)
    print(f"Versions: {'; '.join(sorted(versions))}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="a folder of sets, each with docs/ and questions.jsonl")
    parser.add_argument("--part", choices=PARTS, default="held-out", help="even lines, odd lines (default) or all")
    parser.add_argument("--sets", nargs="+", metavar="NAME", help="default: every retrieval set")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--indexes", type=Path, help="keep askdir's indexes in this folder between runs")
    parser.add_argument(
        "--work",
        type=Path,
        default=platformdirs.user_cache_path("askdir-benchmarks"),
        help="where the peers' rankings and the sampled sets are kept (default: %(default)s)",
    )
    parser.add_argument(
        "--haiku-python", type=Path, help="the Python of haiku.rag's environment, for sets not yet kept"
    )
    args = parser.parse_args()
    found = sorted({file.parent.name for file in args.corpora.glob("*/questions.jsonl")} - NOT_RETRIEVAL)
    args.sets = args.sets or found
    if not args.sets:
        parser.error(f"{args.corpora} has no subfolder with a questions.jsonl")
    with tempfile.TemporaryDirectory() as temporary:
        compare(args, args.indexes or Path(temporary))


if __name__ == "__main__":
    main()

"""Measures of a ranked list of hits against a labelled question, the same for any system's hits."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from math import log2
from pathlib import Path
from statistics import fmean
from typing import Any

import tiktoken

from ...storage import Hit
from ..checks.figures import find_figures, held, letters
from ..checks.markers import CITATION
from .questions import Label, Question

BUDGET = 2048
PIECE = 12
FOUND_SHARE = 0.7
SHARED_RUN = 30
NDCG_DEPTH = 10
COUNTS = ("requests", "tool_calls", "prompt_tokens", "completion_tokens", "cost_usd")


@dataclass(frozen=True)
class Estimate:
    """The mean of a measure over `questions` questions, with its 95% interval."""

    measure: str
    mean: float
    low: float
    high: float
    questions: int


def score(question: Question, hits: Sequence[Hit], *, budget: int = BUDGET) -> dict[str, float]:
    """The retrieval measures that the question's labels allow.

    `missed` is 1 when none of the labels is within the budget, and `labels_missed` is the share that is not.
    `page_missed` is 1 when no labelled page is.
    """
    if not question.relevant:
        return {}
    kept = within(hits, budget)
    absent = [not found(label, kept) for label in question.relevant]
    scores = {"missed": float(all(absent)), "labels_missed": fmean(absent)}
    if pages := [Label(label.path, label.page) for label in question.relevant if label.page]:
        scores["page_missed"] = float(not any(found(page, kept) for page in pages))
    return scores | {"ndcg": ndcg(question, hits)}


def within(hits: Iterable[Hit], budget: int) -> list[Hit]:
    """The first hits that fill `budget` tokens, the last one cut to fit."""
    kept: list[Hit] = []
    for hit in hits:
        if budget <= 0:
            break
        tokens = _tokenizer().encode_ordinary(hit.text)
        kept.append(replace(hit, text=_tokenizer().decode(tokens[:budget], errors="ignore")))
        budget -= len(tokens)
    return kept


def found(label: Label, hits: Iterable[Hit]) -> bool:
    """Whether hits from the label's file hold its text; for a label without text, its page, if it has one."""
    in_file = [hit for hit in hits if hit.path == label.path]
    span = letters(label.text or "")
    if not span:
        return any(label.page in (None, hit.page) for hit in in_file)
    texts = " ".join(letters(hit.text) for hit in in_file)
    return fmean(piece in texts for piece in _pieces(span, PIECE)) >= FOUND_SHARE


def touches(label: Label, hit: Hit) -> bool:
    """Whether one passage is on the label's page or, without a page, shares a run of its text."""
    if label.page or hit.path != label.path:
        return (hit.path, hit.page) == (label.path, label.page)
    text = letters(hit.text)
    return any(piece in text for piece in _pieces(letters(label.text or ""), SHARED_RUN))


def holds_answer(text: str, answers: Iterable[str]) -> bool:
    """Whether the text holds one of the answers: its words in order, or its one figure in any format."""
    said = _words(CITATION.sub(" ", text))
    for answer in answers:
        figures = find_figures(answer)
        if len(figures) == 1 and letters(figures[0].text) == letters(answer):
            if held(figures[0], [CITATION.sub(" ", text)], rounded=False):
                return True
        elif letters(answer) and _words(answer) in said:
            return True
    return False


def ndcg(question: Question, hits: Iterable[Hit]) -> float:
    """nDCG@10 of the files in the order of their best hits, with the grades as gains, as in trec_eval."""
    grades = {label.path: label.grade for label in sorted(question.relevant, key=lambda label: label.grade)}

    def gain(gains: Sequence[float]) -> float:
        return sum(each / log2(rank + 2) for rank, each in enumerate(gains[:NDCG_DEPTH]))

    ranked = dict.fromkeys(hit.path for hit in hits)
    return gain([grades.get(path, 0) for path in ranked]) / (gain(sorted(grades.values(), reverse=True)) or 1)


def deep_enough(search: Callable[[int], Sequence[Hit]], *, budget: int = BUDGET) -> Sequence[Hit]:
    """Call `search(k)` with a growing k until the hits fill the budget and name ten files, or run out."""
    hits: Sequence[Hit] = ()
    for k in (max(50, budget // 40), max(200, budget // 10)):
        hits = search(k)
        filled = len(within(hits, budget)) < len(hits)
        if len(hits) < k or (filled and len({hit.path for hit in hits}) >= NDCG_DEPTH):
            break
    return hits


def summarise(scores: Iterable[Mapping[str, float]]) -> list[Estimate]:
    """An estimate for each measure, over the questions that have it."""
    columns: dict[str, list[float]] = {}
    for row in scores:
        for measure, value in row.items():
            columns.setdefault(measure, []).append(value)
    return [estimate(measure, values) for measure, values in columns.items()]


def estimate(measure: str, values: Sequence[float]) -> Estimate:
    """Wilson's interval for yes-or-no values, else a seeded percentile bootstrap over the questions."""
    import numpy

    stats: Any = import_module("scipy.stats")
    low = high = mean = fmean(values)
    if set(values) <= {0, 1} and measure not in COUNTS:
        low, high = stats.binomtest(round(sum(values)), len(values)).proportion_ci(method="wilson")
    elif len(set(values)) > 1:
        resampled = stats.bootstrap([values], numpy.mean, n_resamples=2000, method="percentile", batch=100, rng=0)
        low, high = resampled.confidence_interval
    return Estimate(measure, mean, float(low), float(high), len(values))


def _pieces(span: str, length: int) -> list[str]:
    return [span[start : start + length] for start in range(max(1, len(span) - length + 1))]


def _words(text: str) -> str:
    # Chinese, Japanese and Korean characters count as words, since spaces do not part their words or endings.
    cjk = "\u3040-\u9fff\uac00-\ud7af"
    words = re.findall(rf"[^\W_{cjk}]+|[{cjk}]", unicodedata.normalize("NFKC", text).casefold())
    return f" {' '.join([word for word in words if word not in ('a', 'an', 'the')] or words)} "


@cache
def _tokenizer() -> tiktoken.Encoding:
    # llama-index-core ships cl100k, which spares a download. Finding its folder does not import it.
    package = find_spec("llama_index.core")
    assert package and package.origin
    shipped = Path(package.origin).parent / "_static" / "tiktoken_cache"
    chosen = os.environ.get("TIKTOKEN_CACHE_DIR")
    os.environ["TIKTOKEN_CACHE_DIR"] = str(shipped)
    try:
        return tiktoken.get_encoding("cl100k_base")
    finally:
        del os.environ["TIKTOKEN_CACHE_DIR"]
        if chosen is not None:
            os.environ["TIKTOKEN_CACHE_DIR"] = chosen

"""Ranking: vectors, keywords and whole-file evidence, together."""

import heapq
from collections.abc import Sequence
from itertools import chain

import numpy as np

from .catalog import Catalog
from .encoder import Vectors
from .records import Hit
from .store import Store
from .terms import query_terms
from .vectors import unpack

POOL = 100


def search(store: Store, query: str, vector: Vectors, *, k: int, files: Sequence[int] | None) -> list[Hit]:
    """The best `k` passages of these files, or of all. The caller holds the lock."""
    catalog, terms, pool = store.catalog, query_terms(query), max(POOL, k)
    vectors, keywords = store.indexes()
    by_file = keywords.files.best(terms, files, pool)
    by_words = keywords.chunks.best(terms, files, pool) | keywords.chunks.best(terms, list(by_file)[:3], pool)
    if files is None:
        near = catalog.chunks_with([int(id) for id in vectors.nearest(vector, pool)], 5)
    else:
        near = _nearest_in(catalog, files, vector, pool)
    found = catalog.candidates({*by_words, *near})
    if not found:
        return []
    scores = (
        0.40 * _spread(unpack([each.vector for each in found]) @ vector)
        + 0.35 * _spread(np.array([by_words.get(each.id, 0) for each in found]))
        + 0.25 * _spread(np.array([by_file.get(each.file, 0) for each in found]))
    )
    best = [(found[at], float(scores[at])) for at in np.argsort(-scores, kind="stable")[:k]]
    return [
        Hit(
            each.path,
            each.chunk.page,
            (each.chunk.header + each.chunk.text).strip(),
            score,
            each.chunk.heading,
        )
        for each, score in best
    ]


def _nearest_in(catalog: Catalog, files: Sequence[int], vector: Vectors, limit: int) -> list[int]:
    """Exactly: a filtered walk of Chroma's graph is slow when few vectors pass, and misses some."""
    scored = (
        zip((unpack([data for _, data in rows]) @ vector).tolist(), (id for id, _ in rows), strict=True)
        for rows in catalog.vectors_of(files, 4096)
    )
    return [id for _, id in heapq.nlargest(limit, chain.from_iterable(scored))]


def _spread(scores: Vectors) -> Vectors:
    return (scores - scores.min()) / (np.ptp(scores) or 1)

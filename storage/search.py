"""Ranking: vectors, keywords and whole-file evidence, together."""

from collections.abc import Sequence

import numpy as np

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
    among = None if files is None else [str(id) for id in catalog.vector_ids(files)]
    near = [int(id) for id in vectors.nearest(vector, among, pool)]
    found = catalog.candidates({*by_words, *catalog.chunks_with(near, files, 5)})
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


def _spread(scores: Vectors) -> Vectors:
    return (scores - scores.min()) / (np.ptp(scores) or 1)

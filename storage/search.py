"""Ranking: a passage's meaning and words, and its file's words and name, together."""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from statistics import fmean

from .catalog import Candidate, Catalog
from .encoder import Encoder, Vectors
from .keywords import keyword_query
from .records import Hit
from .store import Store
from .vectors import unpack

# The cosine weighs 1. Each BM25 score is first divided by the query's best.
WORDS, FILE, NAME = 0.4, 0.45, 0.2
# An encoder that cannot read the query's script must not outvote the keywords.
LEAST_TRUST = 0.2
# Multilingual models have vocabularies of 100,000 pieces and more; English ones, of 30,000 to 50,000.
ENGLISH_VOCABULARY = 60_000
# Copies and repeated page furniture go behind passages that say something new.
REPEATED = 0.75
POOL = 50
BEST_FILES = 3


def search(store: Store, encoder: Encoder, query: str, *, k: int, files: Sequence[int] | None) -> list[Hit]:
    """The best `k` passages of these files, or of all. The caller holds the lock."""
    catalog, (vectors, keywords) = store.catalog, store.indexes()
    vector, terms, pool = encoder.encode_query(query), keyword_query(query), max(POOL, k)

    by_name = _shares(keywords.names.best(terms, pool, file=files))
    by_file = _shares(keywords.files.best(terms, pool, file=files))
    likely = Counter({id: FILE * by_file.get(id, 0) + NAME * by_name.get(id, 0) for id in by_file | by_name})
    ids = {
        *keywords.chunks.best(terms, pool, file=files),
        *keywords.chunks.best(terms, pool, file=[id for id, _ in likely.most_common(BEST_FILES)]),
    }
    if files is None:
        ids.update(catalog.chunks_with([int(id) for id in vectors.nearest(vector, pool)], each=k))
    else:
        ids.update(_nearest_in(catalog, files, vector, pool))
    if not (found := catalog.candidates(ids)):
        return []

    # A candidate that one index put forward is scored by the others too.
    by_words = _shares(keywords.chunks.best(terms, len(ids), id=list(ids)))
    by_file = _shares(keywords.files.best(terms, len(ids), id=list({each.file for each in found})))
    cosines: list[float] = (unpack([each.vector for each in found]) @ vector).tolist()
    trust = _trust(encoder, query)
    scores = [
        trust * cosine
        + WORDS * by_words.get(each.id, 0)
        + FILE * by_file.get(each.file, 0)
        + NAME * by_name.get(each.file, 0)
        for each, cosine in zip(found, cosines, strict=True)
    ]
    return _best(found, [max(score, 0) / (trust + WORDS + FILE + NAME) for score in scores], k)


def _best(found: Sequence[Candidate], scores: Sequence[float], k: int) -> list[Hit]:
    hits: list[Hit] = []
    said: set[str] = set()
    for score, each in sorted(zip(scores, found, strict=True), key=lambda pair: -round(pair[0], 4)):
        if len(said) == k:
            break
        text = (each.chunk.header + each.chunk.text).strip()
        score = round(score * (REPEATED if text in said else 1), 4)
        hits.append(Hit(each.path, each.chunk.page, text, score, each.chunk.heading))
        said.add(text)
    return sorted(hits, key=lambda hit: -hit.score)[:k]


def _nearest_in(catalog: Catalog, files: Sequence[int], vector: Vectors, limit: int) -> list[int]:
    """Exactly: a filtered walk of Chroma's graph is slow when few vectors pass, and misses some."""
    scored = (
        zip((unpack([data for _, data in rows]) @ vector).tolist(), (id for id, _ in rows), strict=True)
        for rows in catalog.vectors_of(files, 4096)
    )
    return [id for _, id in heapq.nlargest(limit, chain.from_iterable(scored))]


def _trust(encoder: Encoder, query: str) -> float:
    letters = [letter.isascii() for letter in query if letter.isalpha()]
    if not letters or encoder.tokenizer.get_vocab_size(with_added_tokens=False) > ENGLISH_VOCABULARY:
        return 1
    return LEAST_TRUST + (1 - LEAST_TRUST) * fmean(letters)


def _shares(scores: Mapping[int, float]) -> dict[int, float]:
    best = max(scores.values(), default=0) or 1
    return {id: score / best for id, score in scores.items()}

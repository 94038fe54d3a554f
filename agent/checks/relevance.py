"""The gate: whether any retrieved passage answers a question. benchmarks/refusal.py measures it."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from math import isclose
from pathlib import PurePosixPath
from typing import TypeVar

from ...storage import Hit
from ...storage.function_words import FUNCTION_WORDS
from ...storage.terms import terms
from ..records import Source

Passage = TypeVar("Passage", Hit, Source)

# In English a passage scores the cross-encoder's logit, plus this much for holding all the question's terms.
COVERAGE_WEIGHT = 8
ENOUGH = 4.6
# The model learnt from web queries, and marks down "Can I fly business class?" even beside its answer.
ENOUGH_IN_OWN_WORDS = -2
# The model reads no other script, and rates any two texts in one highly. There, the terms alone decide.
ENOUGH_COVERAGE, ENOUGH_COVERAGE_IN_KOREAN = 0.35, 0.47

_OWN_WORDS = re.compile(
    r"(?:^|\b[a-z]+ |[.,] )I\b|\b(?:i|us|me|[Mm]y|[Ww]e|[Oo]ur)\b|(?i:^(?:am|is|are|can|may|do|does|will|must|should) )"
)
_OTHER_SCRIPT = re.compile(r"[^\W\d_\x00-\u02ff]")
_HANGUL = re.compile("[가-힣]")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+(?=[A-Z#])")
# Chinese and Korean question words and Korean endings, cut out before they pair up with their neighbours.
_QUESTION_WORDS = re.compile(
    r"为什么|什么|哪[里个些儿一]?|多[少久]|怎[么样]+|如何|是否|时候|请问|[谁几吗呢是的了]"
    r"|\b(?:무엇|누[구가]|어[디떤느떻]|언제|얼마|무슨|몇|왜|뭐)\w*"
    r"|(?<=[가-힣])(?:에서|으로|까지|부터|[은는이가을를의에로]|[입합됩습]니까|[인한]가요?|[하되]?나요)\b"
)
# Beside the function words: what helps a search, but does not show that a passage answers.
_FILLER = """
according after all also because before both doing each hello here hey hi him may more most must no nor not ok okay one
only other per please said say says shall some t tell thank thanks under up us yes
"""


def relevant(question: str, passages: Sequence[Passage]) -> list[Passage]:
    """The passages, most relevant first; or none, if none of them answers the question."""
    if not passages:
        return []
    texts = [_titled(passage) for passage in passages]
    scores = shares = _coverage(question, texts)
    if len(_OTHER_SCRIPT.findall(question)) * 5 > sum(map(str.isalpha, question)):
        answered = max(shares) >= (ENOUGH_COVERAGE_IN_KOREAN if _HANGUL.search(question) else ENOUGH_COVERAGE)
    else:
        from ...storage.reranker import relevance

        logits = relevance(question, texts)
        scores = [logit + COVERAGE_WEIGHT * share for logit, share in zip(logits, shares, strict=True)]
        best = scores.index(max(scores))
        needed = (ENOUGH_IN_OWN_WORDS if _OWN_WORDS.search(question) else ENOUGH) - COVERAGE_WEIGHT * shares[best]
        answered = (
            logits[best] >= needed
            or isclose(shares[best], 1)
            # A passage about several things hides the one sentence that answers.
            or max(relevance(question, _SENTENCE_BREAK.split(passages[best].text))) >= needed
        )
    return [passages[at] for at in sorted(range(len(passages)), key=lambda at: -scores[at])] if answered else []


@lru_cache(maxsize=1024)
def topic(text: str) -> frozenset[str]:
    """The text's terms, without those that any question or answer might hold."""
    return frozenset(terms(_QUESTION_WORDS.sub(" ", text))) - _filler()


def _coverage(question: str, texts: Sequence[str]) -> list[float]:
    """The share of the question's terms in each text. A term that many of them hold counts for less."""
    held = [_with_syllables(topic(text).union(terms(text))) for text in texts]
    weights = {term: max(1, sum(term in one for one in held)) ** -0.5 for term in _with_syllables(topic(question))}
    return [sum(weights[term] for term in one & weights.keys()) / (sum(weights.values()) or 1) for one in held]


def _with_syllables(words: frozenset[str]) -> frozenset[str]:
    # Korean verbs change all but their first syllable.
    return words.union(_HANGUL.findall("".join(words)))


def _titled(passage: Hit | Source) -> str:
    name = re.sub(r"[\W_]+", " ", PurePosixPath(passage.path).stem)
    return f"{name}\n{passage.heading}\n{passage.text}"


@cache
def _filler() -> frozenset[str]:
    return frozenset(terms(" ".join([*FUNCTION_WORDS, _FILLER])))

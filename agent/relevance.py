"""The gate: whether any retrieved passage answers a question."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TypeVar

from ..storage import Hit
from ..storage.terms import terms
from .records import Source

Passage = TypeVar("Passage", Hit, Source)

_FILLER = """
a about according after all also am an and any are as at be because been before being both but by can could did do
does doing each for from had has have he her here him his how i if in into is it its many may me more most much must
my no nor not of on one only or other our per s shall she should so some such t than that the their them then there
these they this those to under up us was we were what when where which who whom whose why will with would you your
yes ok okay hi hello hey thanks thank please tell say says said
什么 哪里 哪个 哪些 多少 为什么 怎么 如何 是否 是谁 时候 请问
무엇 무엇인가 누구 누구인가 어디 어디인가 언제 언제인가 얼마 얼마인가 어떤 어느 어떻게 무슨
"""


def relevant(question: str, passages: Sequence[Passage]) -> list[Passage]:
    from ..storage.reranker import relevance

    scores = relevance(question, [passage.text for passage in passages])
    ranked = sorted(range(len(passages)), key=lambda at: -scores[at])
    return [passages[at] for at in ranked] if max(scores, default=-1) > 0 else []


@lru_cache(maxsize=256)
def topic(text: str) -> frozenset[str]:
    """The text's terms, without those that any question or answer might hold."""
    return frozenset(terms(text)) - _filler()


@cache
def _filler() -> frozenset[str]:
    return frozenset(term for word in _FILLER.split() for term in terms(word))

"""The query engine behind `search_documents`, and the retrieval before the first request."""

import re
from collections.abc import Sequence
from itertools import accumulate, zip_longest

from llama_index.core.base.response.schema import Response
from llama_index.core.query_engine import CustomQueryEngine
from llama_index.core.schema import NodeWithScore

from ...storage import Index
from ...storage.terms import query_terms
from ..model.tokens import estimate
from ..prompts import sources_text
from ..records import Source

MAX_PASSAGES, MAX_TOKENS = 5, 1600
# Every question pays for its first passages. Those under 0.6 of the best score are sent only if they are cheap.
FIRST_TOKENS, WEAK_TOKENS, STRONG = 1000, 500, 0.6
# Search terms with which a question surely names its own subject, and with which it may.
OWN_SUBJECT, ANY_SUBJECT = 4, 2
_POINTS_BACK = re.compile(
    r"^\W*(?:and|but|also|so|then|what about|how about)\b|\b(?:its?|they|them|their|th(?:at|is|ose|ese)|s?he|his|her)\b"
    r"|[它他她那这呢]|그럼|그러면|그것|그건",
    re.IGNORECASE,
)


class PassageEngine(CustomQueryEngine):
    """Answers a query with the best passages as they are, so it needs no model and hides no source."""

    index: Index
    path: str | None = None

    def custom_query(self, query_str: str) -> Response:
        nodes = self.index.as_retriever(k=MAX_PASSAGES, path=self.path).retrieve(query_str)
        totals = accumulate(estimate(node.text) for node in nodes)
        kept = nodes[: max(1, sum(total <= MAX_TOKENS for total in totals))]
        return Response(sources_text(map(_source, kept)), kept)


def search(index: Index, query: str, path: str | None = None) -> dict[Source, float]:
    """The best passages with their scores, capped in number and in tokens."""
    nodes = PassageEngine(index=index, path=path).query(query).source_nodes
    return {_source(node): node.get_score() for node in nodes}


def in_context(question: str, earlier: Sequence[str]) -> str:
    """The question after the earlier ones that it may lean on: up to three, back to one that stands alone."""
    chain = [question]
    for before in reversed(earlier[-3:]):
        if not _leans(chain[0], OWN_SUBJECT if len(chain) == 1 else ANY_SUBJECT):
            break
        chain.insert(0, before)
    return " ".join(chain)


def retrieve(index: Index, question: str, query: str) -> list[Source]:
    """The passages for the first request. A follow-up may be a change of subject, so both readings take turns."""
    readings = [query, question] if _leans(question, ANY_SUBJECT) else [question, query]
    rankings = [search(index, text) for text in dict.fromkeys(readings)]
    strong = {each for scores in rankings for each in scores if scores[each] >= STRONG * max(scores.values())}
    kept: list[Source] = []
    tokens = 0
    for passage in dict.fromkeys(passage for rank in zip_longest(*rankings) for passage in rank if passage):
        size = estimate(passage.text)
        if not kept or tokens + size <= (FIRST_TOKENS if passage in strong else WEAK_TOKENS):
            kept.append(passage)
            tokens += size
    return kept[:MAX_PASSAGES]


def _leans(question: str, terms: int) -> bool:
    return len(set(query_terms(question))) < terms or bool(_POINTS_BACK.search(question))


def _source(node: NodeWithScore) -> Source:
    return Source(0, node.metadata["path"], node.metadata["page"], node.text, node.metadata["heading"])

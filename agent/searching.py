"""The query engine behind `search_documents`, and the retrieval before the first request."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from llama_index.core.base.response.schema import Response
from llama_index.core.query_engine import CustomQueryEngine
from llama_index.core.schema import NodeWithScore

from ..storage import Index
from ..storage.terms import query_terms
from .prompts import sources_text
from .records import Source
from .tokens import estimate

MAX_PASSAGES, MAX_TOKENS = 5, 1200
# A question with this many search terms and no word that points back names its own subject.
OWN_SUBJECT = 4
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
        passages = _capped([_source(node) for node in nodes])
        return Response(sources_text(passages), nodes[: len(passages)])


def search(index: Index, query: str, path: str | None = None) -> list[Source]:
    """The best passages, capped in number and in tokens."""
    return [_source(node) for node in PassageEngine(index=index, path=path).query(query).source_nodes]


def in_context(question: str, earlier: Sequence[str]) -> str:
    """The question after the earlier ones that it may lean on: up to three, back to one that stands alone."""
    chain = [question]
    for before in reversed(earlier[-3:]):
        if _stands_alone(chain[0]):
            break
        chain.insert(0, before)
    return " ".join(chain)


def retrieve(index: Index, question: str, query: str) -> list[Source]:
    """The passages for a question. A follow-up may be a change of subject, so both readings take turns."""
    rankings = [search(index, text) for text in dict.fromkeys([query, question])]
    merged = dict.fromkeys(passage for rank in zip_longest(*rankings) for passage in rank if passage)
    return _capped(list(merged))


def _stands_alone(question: str) -> bool:
    return len(set(query_terms(question))) >= OWN_SUBJECT and not _POINTS_BACK.search(question)


def _capped(passages: Sequence[Source]) -> list[Source]:
    kept: list[Source] = []
    room = MAX_TOKENS
    for passage in passages[:MAX_PASSAGES]:
        if (room := room - estimate(passage.text)) < 0 and kept:
            break
        kept.append(passage)
    return kept


def _source(node: NodeWithScore) -> Source:
    return Source(0, node.metadata["path"], node.metadata["page"], node.text, node.metadata["heading"])

"""The index as a LlamaIndex retriever."""

import asyncio
from collections.abc import Callable, Sequence

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from .records import Hit


class IndexRetriever(BaseRetriever):
    """Gives each hit as a node whose metadata has its path, page and heading."""

    def __init__(self, search: Callable[[str], Sequence[Hit]]) -> None:
        super().__init__()  # pyright: ignore[reportUnknownMemberType]
        self._search = search

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return [
            NodeWithScore(
                node=TextNode(text=hit.text, metadata={"path": hit.path, "page": hit.page, "heading": hit.heading}),
                score=hit.score,
            )
            for hit in self._search(query_bundle.query_str)
        ]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)

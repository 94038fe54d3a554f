"""The peers' embedder as a LlamaIndex model, for work that is not timed."""

from llama_index.core.embeddings import BaseEmbedding
from pydantic import PrivateAttr

from .embedder import Embedder


class OnnxEmbedding(BaseEmbedding):
    _embedder: Embedder = PrivateAttr(default_factory=Embedder)

    def _get_text_embedding(self, text: str) -> list[float]:
        return self._embedder.embed(text)

    def _get_query_embedding(self, query: str) -> list[float]:
        return self._embedder.embed(query)

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return self._embedder.embed(query)

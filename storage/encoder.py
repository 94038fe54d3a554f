"""Text as vectors: a fast built-in encoder, or any Hugging Face model."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from .errors import AskdirError, first_line
from .hub import fetch
from .layout import FAST_MODEL
from .processes import cores

Vectors = NDArray[np.float32]
MOST_TOKENS = 256


class Encoder(Protocol):
    tokenizer: Tokenizer
    max_tokens: int
    threads: int  # how many calls of `encode` should run at once

    def encode(self, texts: Sequence[str]) -> Vectors: ...

    def encode_query(self, query: str) -> Vectors: ...


@cache
def load_encoder(model: str, device: str | None) -> Encoder:
    return FastEncoder() if model == FAST_MODEL else TorchEncoder(model, device)


class FastEncoder:
    """all-MiniLM-L6-v2 in int8 on onnxruntime.

    Its weights use 7 bits (onnxruntime's `reduce_range`), so they cannot saturate on CPUs without VNNI.
    """

    def __init__(self) -> None:
        import onnxruntime

        runtime: Any = onnxruntime
        weights = fetch(FAST_MODEL, "onnx/model_quantized.onnx", about="the text encoder (23 MB)")
        self.tokenizer = _whole(fetch(FAST_MODEL, "tokenizer.json", about="its tokenizer").read_text("utf-8"))
        self.max_tokens = MOST_TOKENS
        self.threads = cores()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = runtime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])

    def encode(self, texts: Sequence[str]) -> Vectors:
        # One text a run: it is as fast as a batch, and int8 scales would let a batch's texts affect each other.
        return np.stack([self.encode_query(text) for text in texts])

    def encode_query(self, query: str) -> Vectors:
        pieces = self.tokenizer.encode_batch_fast([query])[0].ids
        ids = np.array([pieces[:-1][: self.max_tokens - 1] + pieces[-1:]], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._session.run(None, feed)[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), dtype=np.float32)


class TorchEncoder:
    """Any sentence-transformers model, on any device, through LlamaIndex's HuggingFaceEmbedding."""

    def __init__(self, model: str, device: str | None) -> None:
        from huggingface_hub.constants import HF_HUB_CACHE
        from llama_index.embeddings.huggingface import HuggingFaceEmbedding

        try:
            self._embedding = HuggingFaceEmbedding(
                model_name=model, device=device, embed_batch_size=64, cache_folder=HF_HUB_CACHE
            )
        except Exception as error:
            raise AskdirError(
                f"The embedding model {model} could not be loaded on {device or 'this machine'}: {first_line(error)}. "
                "Check embedding_model, device and the connection."
            ) from None
        transformer: Any = self._embedding._model  # pyright: ignore[reportPrivateUsage]
        self.tokenizer = _whole(transformer.tokenizer.backend_tokenizer.to_str())
        self.max_tokens: int = min(transformer.max_seq_length, MOST_TOKENS)
        self.threads = 1

    def encode(self, texts: Sequence[str]) -> Vectors:
        return np.array(self._embedding.get_text_embedding_batch(list(texts)), dtype=np.float32)

    def encode_query(self, query: str) -> Vectors:
        return np.array(self._embedding.get_query_embedding(query), dtype=np.float32)


def _whole(definition: str) -> Tokenizer:
    tokenizer = Tokenizer.from_str(definition)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer

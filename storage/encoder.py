"""Text as vectors: a fast built-in encoder, or any Hugging Face model."""

from collections.abc import Sequence
from importlib import import_module
from threading import Lock
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from .errors import AskdirError, first_line
from .function_words import condensed
from .hub import fetch
from .layout import FAST_MODEL
from .processes import cores

Vectors = NDArray[np.float32]
MOST_TOKENS = 256
# A query is encoded alone, so it may use several cores. Passages keep them all busy with one each.
QUERY_THREADS = 4


class Encoder(Protocol):
    tokenizer: Tokenizer
    max_tokens: int
    threads: int  # how many calls of `encode` should run at once

    def encode(self, texts: Sequence[str]) -> Vectors: ...

    def encode_query(self, query: str) -> Vectors: ...


_loaded: dict[tuple[str, str | None], Encoder] = {}
_loading = Lock()


def load_encoder(model: str, device: str | None) -> Encoder:
    """The process's one copy of the model, however many threads ask for it at once."""
    with _loading:
        if (model, device) not in _loaded:
            _loaded[model, device] = FastEncoder() if model == FAST_MODEL else TorchEncoder(model, device)
        return _loaded[model, device]


class FastEncoder:
    """all-MiniLM-L6-v2 in int8 on onnxruntime.

    Without VNNI, x86 adds pairs of products in 16 bits. These weights use 7 bits, so that sum cannot saturate:
    https://onnxruntime.ai/docs/performance/model-optimizations/quantization.html#when-and-why-do-i-need-to-try-u8u8
    """

    def __init__(self) -> None:
        self._weights = fetch(FAST_MODEL, "onnx/model_quantized.onnx", about="the text encoder (23 MB)")
        self.tokenizer = _whole(fetch(FAST_MODEL, "tokenizer.json", about="its tokenizer").read_text("utf-8"))
        self.max_tokens = MOST_TOKENS
        self.threads = cores()
        self._sessions: dict[int, Any] = {}

    def encode(self, texts: Sequence[str]) -> Vectors:
        # Time goes by the token, and a search finds nearly as much without those that are left out here.
        return np.stack([self._run(condensed(text), threads=1) for text in texts])

    def encode_query(self, query: str) -> Vectors:
        return self._run(query, threads=min(self.threads, QUERY_THREADS))

    def _run(self, text: str, *, threads: int) -> Vectors:
        # One text a run: it is as fast as a batch, and int8 scales would let a batch's texts affect each other.
        pieces = self.tokenizer.encode_batch_fast([text])[0].ids
        ids = np.array([pieces[:-1][: self.max_tokens - 1] + pieces[-1:]], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._session(threads).run(None, feed)[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), dtype=np.float32)

    def _session(self, threads: int) -> Any:
        with _loading:
            if threads not in self._sessions:
                runtime: Any = import_module("onnxruntime")
                options = runtime.SessionOptions()
                options.intra_op_num_threads, options.log_severity_level = threads, 3
                options.add_session_config_entry("session.intra_op.allow_spinning", "0")
                # Arm's SME kernels gave wrong vectors for this model on one of two emulators; the NEON ones never did.
                options.add_session_config_entry("mlas.disable_kleidiai", "1")
                self._sessions[threads] = runtime.InferenceSession(self._weights, options, ["CPUExecutionProvider"])
            return self._sessions[threads]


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

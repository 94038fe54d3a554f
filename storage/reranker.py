"""How well an English passage answers a query, by a small cross-encoder.

The model is a six-layer BERT. Running it in numpy spares the seconds that importing PyTorch takes.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .hub import fetch
from .processes import cores

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
LAYERS, HEADS, MAX_TOKENS = 6, 12, 512

Matrix = NDArray[np.float32]
# The limit on BLAS threads is process-wide, so callers take turns at setting it.
_turn = Lock()


def relevance(query: str, passages: Sequence[str]) -> list[float]:
    """The model's logit for each passage: about -11 for an unrelated one, up to 11 for one that answers."""
    if not passages:
        return []
    with _turn:
        model = _load()
        pairs = model.tokenizer.encode_batch([(_encodable(query), _encodable(text)) for text in passages])
        # BLAS threads spin while they wait for each other on busy cores. One passage a thread does not.
        with model.blas.limit(limits=1), ThreadPoolExecutor(cores()) as pool:
            return list(pool.map(model.logit, pairs))


class _CrossEncoder:
    def __init__(self) -> None:
        about = "the relevance model (90 MB)"
        tokens = fetch(MODEL, "tokenizer.json", about=about)
        weights = fetch(MODEL, "model.safetensors", about=about)
        self.tokenizer: Any = import_module("tokenizers").Tokenizer.from_file(str(tokens))
        self.tokenizer.enable_truncation(MAX_TOKENS)
        self.weights: dict[str, Matrix] = import_module("safetensors.numpy").load_file(weights)
        self.blas: Any = import_module("threadpoolctl").ThreadpoolController().select(user_api="blas")

    def logit(self, pair: Any) -> float:
        places = {"word": pair.ids, "position": range(len(pair.ids)), "token_type": pair.type_ids}
        parts = [self.weights[f"bert.embeddings.{kind}_embeddings.weight"][at] for kind, at in places.items()]
        states = self._norm(parts[0] + parts[1] + parts[2], "bert.embeddings")
        for layer in range(LAYERS):
            # The classifier reads the first token alone, so the last layer skips the others.
            wanted = states[:1] if layer == LAYERS - 1 else states
            states = self._layer(wanted, states, f"bert.encoder.layer.{layer}")
        return self._linear(np.tanh(self._linear(states, "bert.pooler.dense")), "classifier").item()

    def _layer(self, wanted: Matrix, states: Matrix, name: str) -> Matrix:
        query, key, value = (
            self._linear(rows, f"{name}.attention.self.{role}").reshape(len(rows), HEADS, -1).swapaxes(0, 1)
            for rows, role in ((wanted, "query"), (states, "key"), (states, "value"))
        )
        scores: Matrix = (query * query.shape[-1] ** -0.5) @ key.swapaxes(1, 2)
        scores -= scores.max(-1, keepdims=True)
        np.exp(scores, out=scores)
        attended = (scores @ value / scores.sum(-1, keepdims=True)).swapaxes(0, 1).reshape(wanted.shape)
        attended = self._linear(attended, f"{name}.attention.output.dense")
        states = self._norm(wanted + attended, f"{name}.attention.output")
        hidden = _gelu(self._linear(states, f"{name}.intermediate.dense"))
        return self._norm(states + self._linear(hidden, f"{name}.output.dense"), f"{name}.output")

    def _linear(self, rows: Matrix, name: str) -> Matrix:
        return rows @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def _norm(self, rows: Matrix, name: str) -> Matrix:
        rows = (rows - rows.mean(-1, keepdims=True)) / np.sqrt(rows.var(-1, keepdims=True) + 1e-12)
        return rows * self.weights[f"{name}.LayerNorm.weight"] + self.weights[f"{name}.LayerNorm.bias"]


_load = cache(_CrossEncoder)


def _gelu(x: Matrix) -> Matrix:
    # The tanh form, as numpy has no erf.
    return 0.5 * x * (1 + np.tanh(x * (0.7978846 + 0.0356774 * x * x)))


def _encodable(text: str) -> str:
    # The tokenizer refuses lone surrogates, which undecodable bytes on a command line become.
    return text.encode(errors="ignore").decode()

"""Drive haiku.rag, which needs a Python of its own, from askdir's environment."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download

from .embedder import serve_embeddings

TOKENIZER = "sentence-transformers/all-MiniLM-L6-v2"


class Haiku:
    def __init__(self, worker: subprocess.Popen[str]) -> None:
        self._worker = worker
        self.version: str = self._receive()

    def search(self, query: str, limit: int) -> tuple[list[dict[str, Any]], float]:
        """The passages, best first, and the seconds that the search took inside the worker."""
        print(json.dumps([query, limit]), file=self._worker.stdin, flush=True)
        reply = self._receive()
        return reply["passages"], reply["seconds"]

    def _receive(self) -> Any:
        if not (line := self._worker.stdout.readline()):
            raise SystemExit("haiku.rag stopped; its error is above.")
        return json.loads(line)


@contextmanager
def open_haiku(python: Path, folder: Path, store: Path) -> Iterator[Haiku]:
    """Open `store`, after ingesting `folder` into it if it is not there."""
    # Fetched here so that the worker can run offline.
    snapshot_download(TOKENIZER, allow_patterns=["config.json", "tokenizer*", "special_tokens_map.json"])
    environment = os.environ | {
        "HF_HUB_OFFLINE": "1",
        "TRANSFORMERS_VERBOSITY": "error",
        "LOGFIRE_IGNORE_NO_CONFIG": "1",
    }
    with serve_embeddings() as url:
        command = [python, Path(__file__).with_name("haiku_worker.py"), folder, store, url]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
        ) as worker:
            yield Haiku(worker)

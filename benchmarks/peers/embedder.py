"""all-MiniLM-L6-v2 at full precision for the peers, in process or behind OpenAI's embeddings API.

The ONNX export gives sentence-transformers' vectors in a third of the time. None of askdir's code
is used, so that a change to askdir cannot move a peer's figures.
"""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

EXPORT = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256


class Embedder:
    def __init__(self) -> None:
        self._tokenizer = Tokenizer.from_file(hf_hub_download(EXPORT, "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", 0))
        # Spinning threads would take a core from the peer that is being timed.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(hf_hub_download(EXPORT, "onnx/model.onnx"), options)

    def embed(self, text: str) -> list[float]:
        """One text a run: on a CPU, batches gain nothing and pay for their padding."""
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        return (mean / np.linalg.norm(mean)).tolist()


@contextmanager
def serve_embeddings() -> Iterator[str]:
    """Yield the base URL of a loopback server that answers `POST /v1/embeddings`."""
    embedder = Embedder()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        # Nagle's algorithm would add 40 ms to each of the peer's searches.
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            data = [
                {"object": "embedding", "index": index, "embedding": embedder.embed(text)}
                for index, text in enumerate(request["input"])
            ]
            usage = {"prompt_tokens": 0, "total_tokens": 0}
            body = json.dumps({"object": "list", "model": request["model"], "data": data, "usage": usage})
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()

"""The program that runs llama.cpp's server: reads its orders from stdin, and ends when stdin closes.

It is a process of its own because llama.cpp takes over Ctrl-C, writes to stderr and aborts on a bad file.
"""

import json
import os
import sys
from importlib import import_module
from typing import Any


def main() -> None:
    orders = json.loads(sys.stdin.readline())
    # Threads that spin while they wait are several times slower when the cores have other work.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    llama: Any = import_module("xllamacpp")
    params = llama.CommonParams()
    params.model.path = orders["file"]
    params.model_alias = {"embedded"}
    params.chat_template = orders["template"]
    params.n_ctx = orders["context_window"]
    params.hostnames, params.api_keys = ["127.0.0.1"], [orders["key"]]
    params.ui = params.endpoint_slots = params.warmup = params.fit_params = False
    params.cache_ram_mib = 512
    params.verbosity = 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = orders["threads"]
    server = llama.Server(params)
    try:
        print(server.listening_address, flush=True)
        sys.stdin.read()
    finally:
        # An orderly stop would first finish the request in hand.
        os._exit(0)


if __name__ == "__main__":
    main()

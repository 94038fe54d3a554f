"""Encode a JSON list of texts with askdir's encoder on all cores, and print the seconds after loading."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from askdir.storage.encoder import FastEncoder

if __name__ == "__main__":
    texts = json.loads(Path(sys.argv[1]).read_text())
    encoder = FastEncoder()
    start = time.perf_counter()
    with ThreadPoolExecutor(encoder.threads) as pool:
        list(pool.map(encoder.encode, ([text] for text in texts)))
    print(time.perf_counter() - start)

"""Ingest, search, a one-file edit, recovery and memory as a folder grows.

    python benchmarks/scale.py 10000 100000 1000000

The text and the chunks' vectors are synthetic, so that a million chunks take minutes: all else is the real
pipeline. Encoding, which is left out, costs the same for each chunk at any size.
"""

import argparse
import multiprocessing
import resource
import statistics
import tempfile
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from timing import seconds

from askdir.ingest import ingest, sync
from askdir.storage.encoder import FastEncoder
from askdir.storage.store import Store

CHUNKS_IN_A_FILE = 100
WORDS_IN_A_CHUNK = 40
LARGEST_FILE = 8_000_000_000
# Real embeddings lie near a surface of few dimensions, and HNSW's speed depends on that.
BASIS = np.random.default_rng(0).standard_normal((24, 384), dtype=np.float32)


def synthetic_vectors(_encoder, texts):
    points = [np.random.default_rng(zlib.crc32(text.encode())).standard_normal(24, np.float32) for text in texts]
    vectors = np.array(points) @ BASIS
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def sentences(chance, words, count, length):
    """Words drawn by Zipf's law, as in real text."""
    ranks = (len(words) ** chance.random((count, length))).astype(int) - 1
    return [" ".join(row) for row in words[ranks].tolist()]


def measure(chunks):
    resource.setrlimit(resource.RLIMIT_FSIZE, (LARGEST_FILE, LARGEST_FILE))
    FastEncoder.encode = synthetic_vectors
    chance, vocabulary = np.random.default_rng(1), FastEncoder().tokenizer.get_vocab()
    words = np.array([word for word in sorted(vocabulary, key=vocabulary.get) if word.isalpha() and len(word) > 2])

    def write(file):
        file.write_text(
            "".join(f"# Note\n{text}.\n" for text in sentences(chance, words, CHUNKS_IN_A_FILE, WORDS_IN_A_CHUNK))
        )

    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "docs")).mkdir()
        for number in range(chunks // CHUNKS_IN_A_FILE):
            write(folder / f"{number}.md")
        time.sleep(2)  # files newer than this are hashed again at each sync

        # Recovery is the last step of a first ingest: both build the search indexes from the catalog.
        publish, builds = Store.publish, []
        Store.publish = lambda store: builds.append(seconds(publish, store))
        first = seconds(lambda: ingest(folder, storage=scratch, progress=False))
        Store.publish = publish
        index = ingest(folder, storage=scratch)
        assert index.catalog.chunk_count() == chunks
        cold, *warm = [seconds(index.search, query) for query in sentences(chance, words, 41, 6)]
        write(folder / "0.md")
        edit = seconds(sync, index)
        disk = sum(file.stat().st_size for file in index.storage.rglob("*"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return (
        f"| {chunks:,} | {first:.1f} s | {builds[0]:.1f} s | {edit:.2f} s | {cold:.2f} s "
        f"| {statistics.median(warm) * 1000:.0f} ms | {peak:,.0f} MB | {disk / 1e6:,.0f} MB |"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chunks", type=int, nargs="+")
    print("| Chunks | First ingest | Recovery | One-file edit | First search | Warm search | Peak memory | Disk |")
    print("|---|---|---|---|---|---|---|---|")
    for size in parser.parse_args().chunks:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            print(process.submit(measure, size).result(), flush=True)

"""Kill ingests at seeded moments, and check that the next sync ends equal to a clean ingest.

python benchmarks/kills.py --kills 50
"""

import argparse
import random
import resource
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from askdir.ingest import ingest
from askdir.storage import Index, load_settings
from askdir.storage.vectors import unpack

LARGEST_FILE = 200_000_000
MOST_UNLINKED = 2
SIGNALS = [signal.SIGKILL, signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT]
# What to wait for before the kill: a change of the files that match.
AIMS = {
    "catalog write": "catalog.sqlite-journal",
    "Chroma flush": "askdir-*/vectors/*/data_level0.bin",
    "keyword commit": "askdir-*/keywords/chunks/meta.json",
    "Chroma id map": "askdir-*/vectors/*/index_metadata.pickle",
    "any moment": None,
}


def write(folder: Path, chance: random.Random, files: int) -> None:
    for number in chance.sample(range(14), files):
        parts = [f"# {chance.randrange(10**4)}\n{chance.randrange(10**4)}\n" for _ in range(60)]
        (folder / f"{number}.md").write_text("".join(parts))


def contents(index: Index) -> list[object]:
    """All that the index holds, after checking Chroma and the keywords against the catalog."""
    catalog = index.catalog
    with index.store.locked():
        vectors, keywords = index.store.indexes()
        stored = [row for batch in catalog.new_vectors(1000, everything=True) for row in batch]
        reached = set(vectors.nearest(unpack([stored[0][1]])[0], 2 * len(stored)))
        assert reached <= {str(id) for id, _ in stored}
        # HNSW is approximate: with no kill at all, it now and then leaves one near-duplicate unlinked.
        assert len(reached) >= len(stored) - MOST_UNLINKED, len(stored) - len(reached)
        assert keywords.chunks.index.searcher().num_docs == catalog.chunk_count()
    return [index.files(), [catalog.chunks(file.path) for file in index.files()], sorted(data for _, data in stored)]


def look(directory: Path, pattern: str) -> object:
    try:
        return [(file, file.stat().st_mtime_ns) for file in directory.glob(pattern)]
    except OSError:
        return None


def interrupt(folder: Path, storage: Path, aim: str, chance: random.Random) -> bool:
    """Start an ingest and signal it. Return whether it was still running."""
    directory = Index(folder, settings=load_settings(storage=storage)).storage
    before = look(directory, AIMS[aim] or "nothing")
    command = [Path(sys.executable).with_name("askdir"), "ingest", folder, "--storage", storage]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as victim:
        if pattern := AIMS[aim]:
            while victim.poll() is None and look(directory, pattern) == before:
                time.sleep(0.0005)
        else:
            time.sleep(chance.uniform(0.1, 2))
        victim.send_signal(chance.choice(SIGNALS))
        return victim.wait(120) != 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_FSIZE, (LARGEST_FILE, LARGEST_FILE))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job would pass on its ignoring it.
    chance, landed, dirty = random.Random(arguments.seed), 0, 0
    with tempfile.TemporaryDirectory() as scratch:
        folder, hurt, calm = (Path(scratch, name) for name in ("docs", "hurt", "calm"))
        folder.mkdir()
        write(folder, chance, 12)
        for turn in range(3 * arguments.kills):
            aim = list(AIMS)[turn % len(AIMS)]
            landed += interrupt(folder, hurt, aim, chance)
            dirty += bool(Index(folder, settings=load_settings(storage=hurt)).catalog.get("dirty"))
            recovered = contents(ingest(folder, storage=hurt))
            assert recovered == contents(ingest(folder, storage=calm)), f"turn {turn}, {aim}"
            if landed == arguments.kills:
                break
            write(folder, chance, 1)
        assert recovered == contents(ingest(folder, storage=Path(scratch, "fresh")))
    print(f"{landed} kills, {dirty} with the indexes marked dirty; each recovered to equal a clean ingest")


if __name__ == "__main__":
    main()

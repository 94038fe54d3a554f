"""How close the int8 encoder's vectors are to the fp32 model's, on this CPU or on an emulated one.

    python benchmarks/encoder_agreement.py reference.npy
    qemu-x86_64 -cpu Nehalem "$(command -v python)" benchmarks/encoder_agreement.py reference.npy

The first run saves the fp32 vectors in that file, since an emulator would take long over them.
"""

import sys
from pathlib import Path

import numpy as np

from askdir.storage.encoder import FastEncoder

if __name__ == "__main__":
    reference, sample = Path(sys.argv[1]), Path(__file__).parent.parent / "data"
    texts = [file.read_text("utf-8")[:200] for file in sorted(sample.rglob("*")) if file.suffix in (".md", ".csv")]
    if not reference.exists():
        from peers.embedder import Embedder

        np.save(reference, list(map(Embedder().embed, texts)))
    cosines = (np.array(list(map(FastEncoder().encode_query, texts))) * np.load(reference)).sum(axis=1)
    print(f"Cosine over {len(texts)} texts: mean {cosines.mean():.4f}, least {cosines.min():.4f}")

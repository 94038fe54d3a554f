"""Where a folder's index lies, and which version of it this release writes."""

import hashlib
import os
import re
from pathlib import Path

import platformdirs

from .settings import Settings

FORMAT_VERSION = 1
# Raise this when text is cut or encoded otherwise: the next sync then does both again, from the catalog.
ENCODING_VERSION = "2"
FAST_MODEL = "Xenova/all-MiniLM-L6-v2"
# The same model as PyTorch weights, for a `device`.
FAST_MODEL_FOR_TORCH = "sentence-transformers/all-MiniLM-L6-v2"


def location(folder: str | Path, settings: Settings) -> Path:
    """The directory that holds all that is stored for this folder, and nothing else."""
    real = Path(folder).expanduser().resolve()
    parent = Path(settings.storage).expanduser() if settings.storage else platformdirs.user_data_path("askdir")
    name = re.sub(r"[^A-Za-z0-9]+", "-", real.name)[:40].strip("-") or "folder"
    return parent.resolve() / f"{name}-{hashlib.sha256(os.fsencode(real)).hexdigest()[:16]}"


def flush(path: Path) -> None:
    """Make a file's content survive a power cut."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())

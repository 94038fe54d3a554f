"""Model files from the Hugging Face hub, fetched once."""

import logging
import sys
from pathlib import Path

from .errors import AskdirError, first_line


def fetch(repo: str, filename: str, *, about: str) -> Path:
    """Return a model's file from the local cache, or say what `about` is and download it."""
    from huggingface_hub.constants import HF_HUB_CACHE

    # The cache's documented layout. Importing the hub's own lookup would take a third of a whole search.
    cache = Path(HF_HUB_CACHE, f"models--{repo.replace('/', '--')}")
    if (main := cache / "refs" / "main").is_file():
        cached = cache / "snapshots" / main.read_text().strip() / filename
        if cached.is_file():
            return cached

    from huggingface_hub import hf_hub_download  # pyright: ignore[reportUnknownVariableType]

    # The hub logs each of its retries; the error below says it once.
    logging.getLogger("huggingface_hub.utils._http").setLevel(logging.ERROR)
    print(f"Downloading {about}: {filename} from huggingface.co/{repo}", file=sys.stderr)
    try:
        return Path(hf_hub_download(repo, filename))
    except Exception as error:
        raise AskdirError(
            f"Could not download {filename} from {repo}: {first_line(error)}. "
            "Check the name and the connection, then retry."
        ) from None

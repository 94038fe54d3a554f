"""Model files from the Hugging Face hub, fetched once."""

import sys
from pathlib import Path

from .errors import AskdirError


def fetch(repo: str, filename: str, *, about: str) -> Path:
    """Return a model's file from the local cache, or say what `about` is and download it."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repo, filename), str):
        return Path(cached)
    print(f"Downloading {about}: {filename} from huggingface.co/{repo}", file=sys.stderr)
    try:
        return Path(hf_hub_download(repo, filename))
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise AskdirError(
            f"Could not download {filename} from {repo}: {cause}. Check the name and the connection, then retry."
        ) from None

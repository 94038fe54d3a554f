"""The `model` setting, as a GGUF file on this machine: found, downloaded or converted."""

import re
import sys
from pathlib import Path

import platformdirs
from filelock import FileLock

from ...storage import AskdirError
from ...storage.errors import first_line
from ...storage.hub import fetch
from ...storage.layout import flush

DEFAULT = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
HUB_NAME = re.compile(
    r"(?:hf:(?://)?|(?:https://)?(?:hf|huggingface)\.co/)?(?P<repo>\w[\w.-]*/[\w.-]+)(?<!\.gguf)"
    r"(?::(?P<quantisation>\w+)|/(?:(?:resolve|blob)/main/)?(?P<file>.+\.gguf)(?:\?.*)?)?"
)
CONVERTIBLE = re.compile(r"HuggingFaceTB/SmolLM2-(135M|360M|1\.7B)-Instruct")
DOWNLOAD_SIZES = {"135M": "0.3 GB", "360M": "0.7 GB", "1.7B": "3.4 GB"}


def locate(model: str) -> Path:
    """The GGUF file for a path, or for `owner/repo`, `owner/repo:Q4_K_M` or `owner/repo/file.gguf` on the hub."""
    if size := CONVERTIBLE.fullmatch(model):
        return _converted(model, f"the embedded model ({DOWNLOAD_SIZES[size[1]]}, once)")
    if (file := Path(model).expanduser()).is_file():
        return file.resolve()
    name = HUB_NAME.fullmatch(model)
    if not name or Path(file.parts[0]).is_dir():
        raise AskdirError(
            f"The model {model} is neither a GGUF file nor a hub name such as owner/repo:Q4_K_M. "
            "If an endpoint serves it, set --base-url too."
        )
    chosen = name["file"] or _choose(name["repo"], name["quantisation"])
    return fetch(name["repo"], chosen, about="the embedded model")


def _choose(repo: str, quantisation: str | None) -> str:
    from huggingface_hub import constants, list_repo_files

    wanted = re.compile(rf".*(?<![a-z]){quantisation or 'Q4_K_M'}\.gguf", re.IGNORECASE)
    # A model that was downloaded before must start without the network.
    for file in Path(constants.HF_HUB_CACHE).glob(f"models--{repo.replace('/', '--')}/snapshots/*/*.gguf"):
        if wanted.fullmatch(file.name):
            return file.name
    try:
        names = [name for name in list_repo_files(repo) if name.endswith(".gguf")]
    except Exception as error:
        raise AskdirError(
            f"Could not list the files of {repo}: {first_line(error)}. Check the name and the connection; "
            "if an endpoint serves this model, set --base-url too."
        ) from None
    if chosen := next(filter(wanted.fullmatch, names), None):
        return chosen
    if not names:
        raise AskdirError(f"{repo} has no GGUF file. Name a repository that has, or set --base-url too.")
    raise AskdirError(f"{repo} has {', '.join(names[:12])}. Name one of them, as in {repo}/{names[0]}.")


def _converted(repo: str, about: str) -> Path:
    # The number changes with the converter's output, so that an older file is never taken for it.
    target = platformdirs.user_cache_path("askdir") / "models" / f"{repo.replace('/', '--')}.1.gguf"
    if target.exists():
        return target
    from .convert import SOURCES, convert

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            sources = {name: fetch(repo, name, about=about) for name in SOURCES}
            print(f"Converting {repo} for llama.cpp, once, into {target.parent}", file=sys.stderr)
            partial = target.with_suffix(".partial")
            try:
                convert(sources, partial)
                flush(partial)
                partial.replace(target)
            except OSError as error:
                raise AskdirError(f"Could not write {target}: {error}. Free some space there, then retry.") from None
            finally:
                partial.unlink(missing_ok=True)
    return target

"""Settings: from arguments, then ASKDIR_* variables, then one TOML file that the user chose."""

import os
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, get_args

import platformdirs

from .errors import AskdirError


def _setting(default: Any, about: str, *, secret: bool = False) -> Any:
    return field(default=default, repr=not secret, metadata={"about": about})


@dataclass(frozen=True)
class Settings:
    """Every setting. Each is also a command-line option, an ASKDIR_* variable and a key of the TOML file."""

    storage: str | None = _setting(None, "Where this folder's index and logs are kept.")
    embedding_model: str | None = _setting(None, "A Hugging Face embedding model. The index remembers it.")
    device: str | None = _setting(None, "Encode with PyTorch on this device, such as cuda or mps.")
    chroma_url: str | None = _setting(None, "Keep the vectors in this Chroma server. The index remembers it.")

    base_url: str | None = _setting(None, "An OpenAI-compatible endpoint. Without one, the embedded model runs.")
    model: str | None = _setting(None, "The endpoint's model; or, for the embedded one, a GGUF file or hub name.")
    api_key: str | None = _setting(None, "The endpoint's key.", secret=True)
    temperature: float = _setting(0.2, "The sampling temperature.")
    max_tokens: int = _setting(1024, "Tokens in one reply, at first.")
    context_window: int = _setting(100_000, "Tokens that the model can read.")
    input_price: float | None = _setting(None, "US dollars per million prompt tokens.")
    output_price: float | None = _setting(None, "US dollars per million completion tokens.")

    max_rounds: int = _setting(6, "Rounds of tool calls for one question.")
    max_cost: float | None = _setting(None, "US dollars for one conversation.")
    rpm: int = _setting(300, "Requests a minute to one endpoint.")

    mcp_servers: dict[str, Any] | None = _setting(None, "MCP servers whose tools join the agent.", secret=True)


def load_settings(config: str | Path | None = None, **given: object) -> Settings:
    """Gather the settings. An argument that is None counts as not given."""
    file = Path(config or platformdirs.user_config_path("askdir") / "config.toml")
    stored = _read(file) if config or file.exists() else {}
    kinds = {setting.name: setting.type for setting in fields(Settings)}
    for name in sorted((stored.keys() | given.keys()) - kinds.keys()):
        place = f" in {file}" if name in stored else ""
        raise AskdirError(f"{name}{place} is not a setting. The settings are {', '.join(kinds)}.")
    values: dict[str, Any] = {}
    for name, kind in kinds.items():
        layers = (given.get(name), os.environ.get(f"ASKDIR_{name.upper()}") or None, stored.get(name))
        value = next((layer for layer in layers if layer is not None), None)
        if value is not None:
            values[name] = _convert(name, value, (get_args(kind) or (kind,))[0])
    return Settings(**values)


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise AskdirError(f"The settings file {file} cannot be read: {error}. Mend or remove it.") from None


def _convert(name: str, value: Any, kind: Any) -> Any:
    try:
        converted = kind(str(value) if kind in (int, float) else value)
        if kind in (int, float) and not converted >= 0:
            raise ValueError
    except (TypeError, ValueError):
        wanted = {int: "a whole number, 0 or more", float: "a number, 0 or more"}.get(kind, "a TOML table")
        raise AskdirError(f"The setting {name} must be {wanted}, not {value!r}.") from None
    return converted

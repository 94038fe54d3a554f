"""Settings: from arguments, then ASKDIR_* variables, then one TOML file that the user chose."""

import json
import os
import tomllib
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, get_args

import platformdirs

from .errors import AskdirError

_TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_ABOVE_ZERO = {"max_tokens", "context_window", "request_timeout", "max_calls", "max_tool_output"}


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
    max_tokens_ceiling: int = _setting(16_000, "Tokens in one reply, when it was cut off and is asked for again.")
    context_window: int = _setting(100_000, "Tokens that the model can read.")
    stream: bool = _setting(True, "Ask for streamed replies.")
    request_timeout: float = _setting(600.0, "Seconds that the endpoint may stay silent.")
    max_retries: int = _setting(6, "Retries of a request after a 429, a 5xx or a dropped connection.")
    input_price: float | None = _setting(None, "US dollars per million prompt tokens.")
    output_price: float | None = _setting(None, "US dollars per million completion tokens.")

    max_rounds: int = _setting(6, "Rounds of tool calls for one question.")
    max_calls: int = _setting(16, "Tool calls in one reply.")
    max_tool_output: int = _setting(16_000, "Characters of one tool result.")
    max_question_tokens: int = _setting(400_000, "Tokens for one question.")
    max_conversation_tokens: int = _setting(50_000_000, "Tokens for one conversation.")
    compact_at: int = _setting(50_000, "Prompt tokens at which the history is shortened.")
    max_cost: float | None = _setting(None, "US dollars for one conversation.")
    rpm: int = _setting(300, "Requests a minute to one endpoint; 0 for no limit.")

    mcp_servers: dict[str, Any] | None = _setting(None, "MCP servers whose tools join the agent.", secret=True)  # noqa: RUF009

    def hidden(self, text: str) -> str:
        """The text, plain or JSON, without the key."""
        key = (self.api_key or "").strip()
        # A placeholder such as "ollama" is no secret, and hiding it would garble ordinary text.
        return text.replace(key, "[key]").replace(json.dumps(key)[1:-1], "[key]") if len(key) >= 8 else text


_KINDS: dict[str, Any] = {each.name: (get_args(each.type) or (each.type,))[0] for each in fields(Settings)}


def load_settings(config: str | Path | None = None, **given: object) -> Settings:
    """Gather the settings. An argument that is None counts as not given."""
    file = Path(config or platformdirs.user_config_path("askdir") / "config.toml")
    stored = _read(file) if config or file.exists() else {}
    for name in sorted(stored.keys() - _KINDS.keys()):
        raise AskdirError(f"{name} in {file} is not a setting. The settings are {', '.join(_KINDS)}.")
    variables = {name: value for name in _KINDS if (value := os.environ.get(f"ASKDIR_{name.upper()}"))}
    arguments = {name: value for name, value in given.items() if value is not None}
    return changed(Settings(), **(stored | variables | arguments))


def changed(settings: Settings, **given: object) -> Settings:
    """The settings with these on top. An argument that is None counts as not given."""
    for name in sorted(given.keys() - _KINDS.keys()):
        raise AskdirError(f"{name} is not a setting. The settings are {', '.join(_KINDS)}.")
    return replace(settings, **{name: _convert(name, value) for name, value in given.items() if value is not None})


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise AskdirError(f"The settings file {file} cannot be read: {error}. Mend or remove it.") from None


def _convert(name: str, value: Any) -> Any:
    kind = _KINDS[name]
    try:
        if kind is bool:
            return _TRUTH[str(value).lower()]
        converted = kind(str(value) if kind in (int, float) else value)
        if kind in (int, float) and not (converted > 0 if name in _ABOVE_ZERO else converted >= 0):
            raise ValueError
    except (KeyError, TypeError, ValueError):
        least = "above 0" if name in _ABOVE_ZERO else "0 or more"
        wanted = {int: f"a whole number, {least}", float: f"a number, {least}", bool: "true or false"}
        # A table of MCP servers can hold their keys.
        given = f"{wanted[kind]}, not {value!r}" if kind in wanted else "a table in the settings file"
        raise AskdirError(f"The setting {name} must be {given}.") from None
    return converted

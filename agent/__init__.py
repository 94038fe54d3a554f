"""Questions over an index: the model, the guarded agent, its tools and its checked answers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .records import Answer, Approval, Call, CallStarted, Event, Notice, Result, Retract, Source, Text, Usage
from .tools.definition import Tool, load_tools, tool

if TYPE_CHECKING:
    from .conversation import Agent, Limits
    from .display import live
    from .evaluation.scoring import evaluate
    from .extraction.folder import extract_table
    from .extraction.text import extract
    from .replaying import replay
    from .tools.builtin import builtin_tools
    from .tools.toolbox import Toolbox

# These load LlamaIndex, which takes most of a second.
_LAZY = {
    "Agent": "conversation",
    "Limits": "conversation",
    "Toolbox": "tools.toolbox",
    "builtin_tools": "tools.builtin",
    "evaluate": "evaluation.scoring",
    "extract": "extraction.text",
    "extract_table": "extraction.folder",
    "live": "display",
    "replay": "replaying",
}

__all__ = [
    "Agent",
    "Answer",
    "Approval",
    "Call",
    "CallStarted",
    "Event",
    "Limits",
    "Notice",
    "Result",
    "Retract",
    "Source",
    "Text",
    "Tool",
    "Toolbox",
    "Usage",
    "builtin_tools",
    "evaluate",
    "extract",
    "extract_table",
    "live",
    "load_tools",
    "replay",
    "tool",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY[name]}", __name__), name)

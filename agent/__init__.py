"""Questions over an index: the model, the guarded agent, its tools and its checked answers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .records import Answer, Approval, Call, CallStarted, Event, Notice, Result, Retract, Source, Text, Usage
from .tools import Tool, load_tools, tool

if TYPE_CHECKING:
    from .builtin import builtin_tools
    from .conversation import Agent, Limits
    from .display import live
    from .evaluation import evaluate
    from .extraction import extract
    from .folder_extraction import extract_table
    from .replaying import replay
    from .toolbox import Toolbox

# These load LlamaIndex, which takes most of a second.
_LAZY = {
    "Agent": "conversation",
    "Limits": "conversation",
    "Toolbox": "toolbox",
    "builtin_tools": "builtin",
    "evaluate": "evaluation",
    "extract": "extraction",
    "extract_table": "folder_extraction",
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

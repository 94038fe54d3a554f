"""The values that a question produces, and the events that tell of its progress."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from .schemas import is_object

Json = dict[str, Any]
Status = Literal["answered", "not_found", "step_limit", "budget_limit", "incomplete"]
Outcome = Literal["ok", "invalid", "unknown_tool", "denied", "timeout", "error"]


def written(name: str, arguments: Json) -> str:
    """A call as a programmer would write it."""
    values = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in arguments.items())
    return f"{name}({', '.join(values)})"


@dataclass(frozen=True)
class Source:
    """A passage or a tool result that an answer can cite as [n]. A plain tool result has no `path`."""

    n: int
    path: str
    page: int | None
    text: str
    heading: str = ""
    call: str | None = None
    sheet: str | None = None
    query: str | None = None

    @property
    def label(self) -> str:
        parts = (self.path or self.call, self.sheet and f"sheet {self.sheet}", self.page and f"page {self.page}")
        return ", ".join(part for part in parts if part)


@dataclass(frozen=True)
class Result:
    """What a tool returns when it has sources of its own. `note` is for the model, and cannot be cited."""

    sources: Sequence[Source]
    note: str = ""


@dataclass(frozen=True)
class Proposal:
    """A call as the model wrote it. `fields` are the provider's own, such as a signature."""

    name: str
    arguments: str
    id: str = ""
    fields: Json = field(default_factory=Json)


@dataclass(frozen=True)
class Reply:
    """One reply of the model. `fields` are the provider's own, such as its reasoning."""

    text: str = ""
    calls: tuple[Proposal, ...] = ()
    finish: str = "stop"
    fields: Json = field(default_factory=Json)

    @property
    def message(self) -> Json:
        """The assistant turn to send back."""
        # vLLM and llama.cpp parse the arguments of earlier turns, and refuse a history with broken ones.
        calls = [
            {
                "id": call.id,
                "type": "function",
                "function": {
                    "name": call.name or "unnamed",
                    "arguments": call.arguments if is_object(call.arguments) else "{}",
                },
                **call.fields,
            }
            for call in self.calls
        ]
        if calls:
            return {"role": "assistant", "content": self.text or None, "tool_calls": calls, **self.fields}
        return {"role": "assistant", "content": self.text, **self.fields}


@dataclass(frozen=True)
class Approval:
    """A call that waits for a yes. `flagged` names the source of each argument that the user did not give."""

    name: str
    arguments: Json
    flagged: dict[str, str] = field(default_factory=dict[str, str])


@dataclass(frozen=True)
class Call:
    """A finished call. `approved` is None where nobody was asked."""

    name: str
    arguments: Json
    outcome: Outcome
    result: str
    id: str = ""
    round: int = 0
    seconds: float = 0.0
    approved: bool | None = None
    sources: tuple[Source, ...] = field(default=(), repr=False)
    note: str = field(default="", repr=False)


@dataclass(frozen=True)
class Usage:
    """What was spent. `estimated` says that the endpoint left some of it uncounted."""

    requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost_usd: float | None = None
    estimated: bool = False

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost_usd, other.cost_usd) if cost is not None]
        return Usage(
            self.requests + other.requests,
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            round(sum(costs), 12) if costs else None,
            self.estimated or other.estimated,
        )

    def __str__(self) -> str:
        requests = f"{self.requests} request{'' if self.requests == 1 else 's'}"
        cost = "" if self.cost_usd is None else f", ${self.cost_usd:.4f}"
        return f"{requests}, {self.tokens:,} tokens{cost}{' (estimated)' if self.estimated else ''}"


@dataclass(frozen=True)
class Answer:
    """A checked answer. `coverage` says what was read whole; `reason`, why the work stopped early."""

    text: str
    status: Status
    run_id: str
    sources: list[Source]
    calls: list[Call]
    unverified: list[str]
    usage: Usage
    coverage: str = ""
    reason: str = ""

    def __str__(self) -> str:
        flagged = f"\n\nFound in no source: {'; '.join(self.unverified)}" if self.unverified else ""
        return self.text + flagged

    def _repr_html_(self) -> str:
        from .display import answer_html

        return answer_html(self)


@dataclass(frozen=True)
class Text:
    """More of the model's words, not yet checked."""

    delta: str


@dataclass(frozen=True)
class Retract:
    """The words since the last call are void: the request is being sent again."""


@dataclass(frozen=True)
class Notice:
    """Why nothing seems to happen, such as a wait before a retry."""

    text: str


@dataclass(frozen=True)
class CallStarted:
    id: str
    round: int
    name: str
    arguments: Json


Event = Text | Retract | Notice | CallStarted | Call | Answer

"""The turn in which the model chooses among a few tools. It sees no document here, so none can steer it."""

import json
from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING

from ..prompts import inert
from ..records import Call, Json, Proposal, written
from ..schemas import is_object
from ..tools.definition import Tool
from .arguments import RELATIVE_DATE, grounded
from .parts import Part
from .routing import LIKELY, likeness

if TYPE_CHECKING:
    from ..run import Run

REPLY_TOKENS = 300
_KEPT = ("type", "description", "enum", "format", "required", "items", "properties", "anyOf", "$ref", "$defs")


async def propose(run: "Run", part: Part, tools: Sequence[Tool], failed: Sequence[Call] = ()) -> list[Proposal]:
    """New calls for this part, with only such arguments as the user or an earlier result gave."""
    results = [call.result[:300] for call in run.calls if call.outcome == "ok" and not run.tools[call.name].builtin]
    said = "\n".join([part.before, *results, part.text]).strip() if part.before else part.text
    prompt = f"Today is {date.today():%A, %Y-%m-%d}. {said}" if RELATIVE_DATE.search(said) else said
    prompt += "".join(f"\n{written(call.name, call.arguments)} failed: {call.result[:300]}" for call in failed)
    reply = await run.request(
        [{"role": "user", "content": inert(prompt)}],
        tools=[_brief(tool) for tool in tools],
        tool_choice="required",
        parallel_tool_calls=True,
        max_tokens=REPLY_TOKENS,
        temperature=0,
    )
    made = [(call.name, call.arguments) for call in run.calls]
    proposals: list[Proposal] = []
    for call in reply.calls:
        if call.name not in run.tools or not is_object(call.arguments):
            continue
        tool = run.tools[call.name]
        arguments = grounded(tool, json.loads(call.arguments), said)
        if arguments is None or (tool.name, arguments) in made:
            continue
        # Nothing in a call without arguments shows that it fits the question.
        if not arguments and not tool.builtin and (failed or likeness(part, [tool])[tool.name] < LIKELY):
            continue
        # "And T-102?" is not about T-101 again.
        if part.before and proposals and grounded(tool, arguments, part.text) == arguments:
            proposals = [p for p in proposals if grounded(run.tools[p.name], json.loads(p.arguments), part.text)]
        made.append((tool.name, arguments))
        proposals.append(Proposal(tool.name, json.dumps(arguments, ensure_ascii=False)))
    return proposals


def _brief(tool: Tool) -> Json:
    function = {"name": tool.name, "description": tool.description[:400], "parameters": _lean(tool.schema)}
    return {"type": "function", "function": function}


def _lean(schema: Json | bool) -> Json:
    """The schema without what costs time to read and tells the model nothing. The guards check the whole one."""
    if isinstance(schema, bool):
        return {}
    lean = {key: schema[key] for key in _KEPT if key in schema}
    if choices := [_lean(each) for each in lean.pop("anyOf", ()) if each != {"type": "null"}]:
        lean = (choices[0] if len(choices) == 1 else {"anyOf": choices}) | lean
    for key in ("properties", "$defs"):
        if key in schema:
            lean[key] = {name: _lean(each) for name, each in schema[key].items()}
    if "items" in schema:
        lean["items"] = _lean(schema["items"])
    return lean

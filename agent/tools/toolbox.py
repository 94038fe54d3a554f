"""The guards around a tool call: name, arguments, approval, time and output. Every way in passes here."""

import asyncio
import copy
import inspect
import json
import logging
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

from pydantic import ValidationError
from pydantic_core import to_json

from ...storage import AskdirError, Settings
from ..background import in_caller, in_thread, wait
from ..prompts import result_text
from ..records import Approval, Call, Json, Outcome, Result, Source, written
from ..schemas import parse_arguments, problems
from .approval import Approve, Denied, prompt
from .definition import BadTool, Tool, ToolLike, as_tool


class Toolbox:
    """Tools behind the guards, for the agent or for any other loop."""

    def __init__(
        self, tools: Iterable[ToolLike], *, approve: Approve | None = None, settings: Settings | None = None
    ) -> None:
        self.tools: dict[str, Tool] = {}
        for tool in map(as_tool, tools):
            if self.tools.setdefault(tool.name, tool) is not tool:
                raise BadTool(f"Two tools are named {tool.name}. Rename one, or use @tool(name=...).")
        self.approve: Approve = approve or _prompt_or_warn
        self.settings = settings or Settings()

    @property
    def schemas(self) -> list[Json]:
        """The `tools` of an OpenAI request."""
        return [tool.spec for tool in self.tools.values()]

    def call(self, name: str, arguments: str | Json) -> Call:
        return wait(self.acall(name, arguments))

    async def acall(self, name: str, arguments: str | Json) -> Call:
        """Run one call if it passes the guards. Every failure is an outcome, not an exception."""
        text = arguments if isinstance(arguments, str) else json.dumps(arguments, default=str)
        if (tool := self.tools.get(name)) is None:
            known = ", ".join(self.tools)
            return Call(name, readable(text), "unknown_tool", f"There is no tool {name[:64]!r}. Use: {known}.")
        try:
            given, values = _validated(tool, text)
        except Exception as error:
            return Call(name, readable(text), "invalid", self._cut(f"{error} Nothing ran. Mend the call."))
        if not tool.read_only and (refusal := await self._refusal(tool, given)):
            return Call(name, given, "denied", refusal, approved=False)
        start = time.monotonic()
        outcome, result = await _run(tool, values)
        call = Call(name, given, outcome, "", seconds=round(time.monotonic() - start, 3))
        return self._with_result(replace(call, approved=None if tool.read_only else True), result)

    def message(self, tool_call: Any) -> Json:
        return wait(self.amessage(tool_call))

    async def amessage(self, tool_call: Any) -> Json:
        """The tool message for a call of the openai SDK, as an object or a dict, or of LangChain."""
        given: Json = cast(Json, tool_call) if isinstance(tool_call, dict) else tool_call.model_dump()
        function: Json = given.get("function") or {"name": given.get("name"), "arguments": given.get("args")}
        call = await self.acall(function.get("name") or "", function.get("arguments", ""))
        return {"role": "tool", "tool_call_id": given.get("id"), "content": result_text(call)}

    async def _refusal(self, tool: Tool, given: Json) -> str | None:
        named: Json = tool.schema.get("properties", {})
        defaults = {key: each["default"] for key, each in named.items() if each is not True and "default" in each}
        try:
            if await decide(self.approve, Approval(tool.name, copy.deepcopy(given | (defaults | given)))):
                return None
        except Denied as denial:
            return str(denial)
        except Exception as error:
            return f"{tool.name} did not run, since asking for approval failed: {_explained(error)}"
        return f"The user did not approve this call, so {tool.name} did not run. Do not try it again."

    def _with_result(self, call: Call, result: str | Result) -> Call:
        if isinstance(result, str):
            text = self._cut(result)
            source = Source(0, "", None, text, call=written(call.name, call.arguments))
            return replace(call, result=text, sources=(source,) if call.outcome == "ok" else ())
        sources: list[Source] = []
        room, note = self.settings.max_tool_output, result.note
        for source in result.sources:
            if room <= 0:
                note += f" [Cut: {len(result.sources) - len(sources)} more sources were left out.]"
                break
            sources.append(replace(source, text=self._cut(source.text, room)))
            room -= len(source.text)
        texts = (source.text if source.call else f"{source.label}\n{source.text}" for source in sources)
        text = "\n\n".join(filter(None, [*dict.fromkeys(texts), note]))
        return replace(call, result=text, sources=tuple(sources), note=note)

    def _cut(self, text: str, room: int | None = None) -> str:
        room, text = room or self.settings.max_tool_output, self.settings.hidden(text)
        kept = text[:room].encode(errors="replace").decode()
        if len(text) <= room:
            return kept
        return f"{kept}\n[Cut: the last {len(text) - room:,} of {len(text):,} characters are left out.]"


async def decide(approve: Approve, approval: Approval) -> bool:
    """The verdict of a sync or an async callback."""
    verdict = approve(approval) if inspect.iscoroutinefunction(approve) else await in_caller(approve, approval)
    verdict = await verdict if inspect.isawaitable(verdict) else verdict
    # What input() returns would be a yes, "no" included.
    if isinstance(verdict, str):
        raise Denied(f"{approval.name} did not run, since approve returned {verdict[:40]!r}. Return True or False.")
    return bool(verdict)


def readable(arguments: str) -> Json:
    """Arguments to show and to log, also where they are broken."""
    try:
        return parse_arguments(arguments)
    except ValueError:
        return {"unparsed": arguments} if arguments.strip() else {}


def _prompt_or_warn(call: Approval) -> bool:
    try:
        return prompt(call)
    except Denied as denial:
        logging.getLogger("askdir").warning("%s", denial)
        raise


def _validated(tool: Tool, text: str) -> tuple[Json, Json]:
    """The arguments as JSON, and as the function takes them."""
    named: Json = tool.schema.get("properties", {})
    try:
        # Some servers send "" for a tool without arguments. For any other, it is a call that lost them.
        given = parse_arguments(text if named else text.strip() or "{}")
    except ValueError as error:
        raise ValueError(f"The arguments must be one JSON object, but: {error}.") from None
    # Models write null for an argument that they leave out. Where a default would stand in, that is ambiguous.
    optional = {key for key, each in named.items() if each is not True and "default" not in each}
    optional -= set(tool.schema.get("required", ()))
    left_out = {key for key in optional if given.get(key, ...) is None and problems(named[key], None)}
    stated = {key: value for key, value in given.items() if key not in left_out}
    if found := problems(tool.schema, stated):
        raise ValueError(f"{'; '.join(found)}. {tool.name} takes: {', '.join(named) or 'no arguments'}.")
    try:
        return given, tool.convert(copy.deepcopy(stated))
    except ValidationError as error:
        found = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}".lstrip(": ") for each in error.errors()]
        raise ValueError(f"{'; '.join(found)}.") from None


async def _run(tool: Tool, values: Json) -> tuple[Outcome, str | Result]:
    async def work() -> tuple[Outcome, str | Result]:
        try:
            if inspect.iscoroutinefunction(tool.function):
                value = await tool.function(**values)
            elif inspect.isawaitable(value := await in_thread(lambda: tool.function(**values))):
                value = await value
            return "ok", value if isinstance(value, str | Result) else await in_thread(_as_text, value)
        except (Exception, SystemExit) as error:
            return "error", _explained(error)

    task = asyncio.create_task(work())
    try:
        # Not wait_for, which waits on for a tool that ignores its cancellation.
        await asyncio.wait([task], timeout=tool.timeout)
    finally:
        task.cancel()
    if task.done():
        return ("error", f"{tool.name} was cancelled.") if task.cancelled() else task.result()
    warning = "" if tool.read_only else " It may still take effect: do not call it again, and tell the user."
    return "timeout", f"{tool.name} timed out after {tool.timeout:g} seconds.{warning}"


def _as_text(value: Any) -> str:
    if value is None:
        return "The tool finished and returned nothing."
    # The text of a DataFrame leaves rows out without saying how many.
    if hasattr(value, "to_csv"):
        return value.to_csv()
    try:
        text = to_json(value, fallback=str).decode()
    except ValueError:
        return str(value)
    return json.loads(text) if text.startswith('"') else text


def _explained(error: BaseException) -> str:
    return str(error) if isinstance(error, AskdirError) else f"{type(error).__name__}: {error}"

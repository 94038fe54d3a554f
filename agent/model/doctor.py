"""Trying an endpoint on what the agent needs of it, with no folder and no text of the user's."""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from ...storage import AskdirError, Settings
from ..history import with_ids
from ..records import Json, Reply
from ..schemas import parse_arguments, problems
from ..tools.definition import Tool
from .llm import GuardedLLM
from .meter import Meter

_SCHEMA: Json = {"properties": {"city": {"type": "string"}}, "required": ["city"]}
_WEATHER = Tool("get_weather", "Get the weather in one city.", _SCHEMA, print)
_TOOL_ADVICE = (
    "Set model to one that calls tools. "
    "vLLM needs --enable-auto-tool-choice and --tool-call-parser; llama.cpp needs --jinja."
)


@dataclass(frozen=True)
class Finding:
    """One check. `fix` names the setting that mends a failure."""

    check: str
    ok: bool
    detail: str
    fix: str
    seconds: float


async def examine(settings: Settings) -> AsyncGenerator[Finding]:
    """Plain, streamed, single, parallel and forced calls, and usage. Nothing is tried after a failed plain one."""
    llm = GuardedLLM(replace(settings, max_retries=min(settings.max_retries, 1)))
    meter = Meter(llm)

    async def ask(text: str, **options: Any) -> Reply:
        reply = await meter.request([{"role": "user", "content": text}], **options)
        if reply.finish == "length":
            raise AskdirError(f"The reply was cut off at {meter.max_tokens:,} tokens. Raise max_tokens_ceiling.")
        return reply

    async def greet(*, stream: bool) -> str:
        if not (await ask("Reply with the one word: ready", stream=stream)).text.strip():
            raise AskdirError("The reply was empty.")
        return f"{llm.model} answers at {llm.api_base}"

    async def call() -> str:
        question = "What is the weather in Oslo? Use the tool."
        reply = with_ids(_with_calls(await ask(question, tools=[_WEATHER.spec]), 1), taken=())
        results = [{"role": "tool", "tool_call_id": each.id, "content": "Rain, 7 degrees"} for each in reply.calls]
        await meter.request([{"role": "user", "content": question}, reply.message, *results], tools=[_WEATHER.spec])
        return "it calls a tool, and takes the result"

    async def parallel() -> str:
        _with_calls(
            await ask("What is the weather in Oslo and in Lima? Make both calls now.", tools=[_WEATHER.spec]), 2
        )
        return "two calls in one reply"

    async def forced() -> str:
        _with_calls(await ask("I live in Oslo.", tools=[_WEATHER.spec], tool_choice=_WEATHER.name), 1)
        return "it calls the tool that it is told to"

    async def usage() -> str:
        if meter.usage.estimated:
            raise AskdirError("A reply came without a usage block, so tokens are estimated.")
        priced = "" if meter.usage.cost_usd is not None else "; set input_price and output_price to see costs"
        return f"{meter.usage}{priced}"

    checks: list[tuple[str, Callable[[], Awaitable[str]], str]] = [
        ("plain", lambda: greet(stream=False), "Check base_url, model and api_key."),
        ("streamed", lambda: greet(stream=True), "Set stream to false."),
        ("tool call", call, _TOOL_ADVICE),
        ("parallel calls", parallel, "Raise max_rounds, since each call takes a round, or set another model."),
        ("forced call", forced, "Only extraction needs this. For that, set a model that obeys tool_choice."),
        ("usage", usage, "Set stream to false if only streams lack it; else leave a margin in max_question_tokens."),
    ]
    for name, check, fix in checks:
        start = time.monotonic()
        try:
            ok, detail = True, await check()
        except AskdirError as error:
            ok, detail = False, str(error).replace(", or run `askdir doctor`", "")
        yield Finding(name, ok, detail, "" if ok else fix, round(time.monotonic() - start, 2))
        if name == "plain" and not ok:
            return
        if name == "streamed" and not ok:
            llm.additional_kwargs["stream"] = False


def _with_calls(reply: Reply, wanted: int) -> Reply:
    if len(reply.calls) < wanted:
        raise AskdirError(f"The model made {len(reply.calls)} calls, not {wanted}.")
    for call in reply.calls:
        try:
            found = problems(_WEATHER.schema, parse_arguments(call.arguments))
        except ValueError as error:
            found = [str(error)]
        if found:
            raise AskdirError(f"The model's arguments are invalid: {found[0]}.")
    return reply

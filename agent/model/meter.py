"""The one way to the model. A request is budgeted, throttled, retried and logged here."""

import asyncio
import random
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import TYPE_CHECKING, Any

from ...storage import AskdirError
from ..records import Event, Json, Notice, Reply, Retract, Text, Usage
from ..runlog import RunLog
from .budget import Budget, counted, price
from .faults import Mended, Refused, Transient
from .replies import Assembly
from .throttle import turn
from .tokens import prompt_tokens
from .wire import Wire

if TYPE_CHECKING:
    from .llm import GuardedLLM


FIRST_PAUSE, LONGEST_PAUSE, LONGEST_RETRY_AFTER = 0.5, 8.0, 120.0
EMPTY_RETRIES = 2


class Meter:
    """The requests of one question, within its budget and the conversation's."""

    def __init__(
        self, llm: "GuardedLLM", log: RunLog | None = None, emit: Callable[[Event], None] = lambda _: None
    ) -> None:
        self.llm, self.settings, self.emit = llm, llm.settings, emit
        self.log = log or RunLog(None, llm.settings, kind="request", question="")
        self.max_tokens: int = llm.max_tokens or llm.settings.max_tokens
        self._budgets = (Budget("question", llm.settings.max_question_tokens), llm.budget)
        self._spoken = False

    @property
    def usage(self) -> Usage:
        return self._budgets[0].usage

    def prompt_size(self, messages: Sequence[Json], tools: Sequence[Json] = ()) -> int:
        """The estimate, and what it fell short of the endpoint's own count last time."""
        return prompt_tokens(messages, tools) + self.llm.shortfall

    async def request(
        self,
        messages: Sequence[Json],
        *,
        tools: Sequence[Json] = (),
        tool_choice: str | Json | None = None,
        speak: bool = False,
        **fields: Any,
    ) -> Reply:
        """One reply. `tool_choice` may name a tool; `speak` emits the text; `fields` go into the body."""
        wire = await self.llm.connect()
        body: Json = self.llm.body() | {"messages": list(messages), "max_tokens": self.max_tokens} | fields
        # LlamaIndex's users put a server's own fields under this name, for the openai client to lift out.
        body |= body.pop("extra_body", {})
        if body["stream"]:
            body["stream_options"] = {"include_usage": True}
        if tools:
            body["tools"] = list(tools)
            if isinstance(tool_choice, dict) or tool_choice in ("required", "none"):
                body["tool_choice"] = tool_choice
            elif tool_choice not in (None, "auto"):
                body["tool_choice"] = {"type": "function", "function": {"name": tool_choice}}
        self._spoken = False
        reply = await self._retried(wire, body, speak)
        while reply.finish == "length" and "max_tokens" not in fields and self._make_room(body):
            if reply.calls and "tool_choice" not in body:
                # Those calls go back as invalid, and the request after that has the room.
                break
            try:
                reply = await self._retried(wire, body | {"max_tokens": self.max_tokens}, speak)
            except Refused:
                # The model's own ceiling is lower than ours.
                self.max_tokens = body["max_tokens"]
                break
        return reply

    def _make_room(self, body: Json) -> bool:
        left = self.llm.context_window - self.prompt_size(body["messages"], body.get("tools", ()))
        larger = min(self.max_tokens * 4, self.settings.max_tokens_ceiling, left)
        grew, self.max_tokens = larger > self.max_tokens, max(larger, self.max_tokens)
        return grew

    async def _retried(self, wire: Wire, body: Json, speak: bool) -> Reply:
        failures: list[Transient] = []
        empty = count(1)
        while True:
            try:
                reply = await self._once(wire, body, speak)
                unfinished = reply.finish in ("length", "content_filter")
                if reply.text.strip() or reply.calls or unfinished or next(empty) > EMPTY_RETRIES:
                    return reply
            except Mended:
                continue
            except Transient as failure:
                failures.append(failure)
                alike = sum(each.retries == failure.retries for each in failures)
                if len(failures) > self.settings.max_retries or alike > (failure.retries or alike):
                    raise
                if failure.pause > LONGEST_RETRY_AFTER:
                    raise AskdirError(f"{failure} It asks for a wait of {failure.pause:,.0f} s.") from None
                backoff = min(FIRST_PAUSE * 2 ** (len(failures) - 1), LONGEST_PAUSE)
                pause = max(0, failure.pause) + backoff * random.uniform(0.5, 1)
                if pause > 2:
                    self.emit(Notice(f"{wire.name} is busy or failing. Trying again in {pause:.0f} s."))
                await asyncio.sleep(pause)

    async def _once(self, wire: Wire, body: Json, speak: bool) -> Reply:
        guess = prompt_tokens(body["messages"], body.get("tools", ()))
        prompt, room = guess + self.llm.shortfall, body["max_tokens"]
        worst = Usage(1, prompt, room, price(self.settings, prompt, room))

        def on_text(text: str) -> None:
            arrived()
            if speak and text:
                self._spoken = True
                self.emit(Text(text))

        with self._budgets[0].reserved(worst), self._budgets[1].reserved(worst):
            async with turn(wire.name, self.settings.rpm, lambda text: self.emit(Notice(text))) as arrived:
                if self._spoken:
                    self._spoken = False
                    self.emit(Retract())
                with self._recorded(body, guess) as received:
                    await wire.send(body, received, timeout=self.settings.request_timeout, on_text=on_text)
        return received.reply()

    @contextmanager
    def _recorded(self, body: Json, guess: int) -> Generator[Assembly]:
        """Log a request, and count and log what comes of it. A reply that breaks off is paid for too."""
        self.log.request(body)
        received, start, error = Assembly(), time.monotonic(), None
        try:
            yield received
        except BaseException as failure:
            error = str(failure) or type(failure).__name__
            raise
        finally:
            usage = counted(self.settings, received, guess + self.llm.shortfall)
            for budget in self._budgets:
                budget.spend(usage)
            if usage.prompt_tokens and not usage.estimated:
                self.llm.shortfall = max(0, usage.prompt_tokens - guess)
            seconds, given = round(time.monotonic() - start, 3), received.extra | {"usage": received.usage}
            self.log.write("reply", reply=received.reply(), error=error, usage=usage, seconds=seconds, given=given)

"""The state of one question: what was retrieved, said and called, and what it comes to."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from datetime import date

from ..storage import AskdirError, Index
from .background import in_thread
from .checks.checking import Checked, check
from .compaction import compact
from .history import Step, Turn, messages, plain_turn, with_ids
from .model.budget import OverBudget
from .model.faults import ContextOverflow
from .model.llm import GuardedLLM
from .model.meter import Meter
from .model.tokens import estimate
from .prompts import LAST_REQUEST, SYSTEM_PROMPT
from .records import Answer, Approval, Call, CallStarted, Event, Proposal, Reply, Source, Status
from .runlog import RunLog
from .tools.approval import Approve, Denied, flagged
from .tools.builtin import TABLE_TOOLS
from .tools.definition import ToolLike
from .tools.documents import coverage
from .tools.searching import in_context, retrieve
from .tools.tables import table_note
from .tools.toolbox import Toolbox, decide, readable

OVERFLOW_RETRIES = 3
# Compaction goes well under the limit, so that the next requests share a prefix that servers can cache.
COMPACTED_SHARE = 0.6
# A server without a reasoning parser leaves the model's thoughts in front of its answer.
_THINKING = re.compile(r"\A\s*<think>.*?</think>\s*", re.DOTALL)


class Run:
    """One question, from retrieval to the checked answer."""

    def __init__(
        self,
        question: str,
        index: Index,
        llm: GuardedLLM,
        tools: Iterable[ToolLike],
        approve: Approve,
        *,
        earlier: Sequence[Turn] = (),
        system: str | None = None,
    ) -> None:
        self.question, self.index, self.llm, self.settings = question, index, llm, llm.settings
        self.earlier, self.turn = list(earlier), Turn(question)
        self.query = in_context(question, [turn.question for turn in earlier])
        self.log = RunLog(index.storage, self.settings, kind="ask", question=question)
        self.meter = Meter(llm, self.log)
        self.request = self.meter.request
        self.toolbox = Toolbox(tools, approve=self._approved, settings=self.settings)
        self.tools = self.toolbox.tools
        self.passages: list[Source] = []
        self.tables = ""
        self.calls: list[Call] = []
        self.sources = [source for turn in earlier for source in turn.sources]
        self.events: asyncio.Queue[Event | None] | None = None
        self.acted, self.max_rounds = False, self.settings.max_rounds
        self._system, self._approve = f"{system or SYSTEM_PROMPT} Today is {date.today()}.", approve
        self._asked: list[Approval] = []
        self._repeats = 0
        self._embedded: AsyncIterator[Reply] | None = None
        self._stopped: tuple[Status, str] | None = None

    @property
    def round(self) -> int:
        return len(self.turn.steps)

    @property
    def last(self) -> bool:
        """Whether the next reply must be the answer."""
        return self.round >= self.max_rounds or self._repeats >= 2

    def listen(self) -> asyncio.Queue[Event | None]:
        """A queue of the events from now on. The listener marks each as done."""
        self.events = asyncio.Queue()
        self.meter.emit = self.events.put_nowait
        return self.events

    async def prepare(self) -> None:
        """Retrieve before the first request, so that a question about a document takes one."""
        # Compaction never shortens a question, and Ollama would cut it without a word.
        if (tokens := estimate(self.question)) > (window := self.llm.context_window):
            raise AskdirError(f"The question has about {tokens:,} tokens; context_window is {window:,}. Shorten it.")
        found = await in_thread(retrieve, self.index, self.question, self.query)
        self.passages = self._numbered(found)
        self.tables = await in_thread(table_note, self.index, [passage.path for passage in found])
        for name in () if self.tables else TABLE_TOOLS:
            if name in self.tools and self.tools[name].builtin:
                del self.tools[name]
        self.turn = replace(self.turn, passages=tuple(self.passages), tables=self.tables)
        cap = self.settings.max_tool_output
        self.log.write("retrieval", query=self.query, passages=self.passages, max_tool_output=cap)

    async def next_reply(self) -> Reply:
        """The model's next reply. One without calls is the answer."""
        if self.last:
            limit = f"max_rounds is {self.max_rounds}, and all were used. Raise it, or ask for less at once."
            self._stopped = "step_limit", "The model kept repeating the same call." if self._repeats >= 2 else limit
        try:
            if self.llm.embedded:
                from .embedded import replies

                self._embedded = self._embedded or replies(self)
                reply = await anext(self._embedded)
            else:
                reply = await self._fitted_request()
        except OverBudget as error:
            self._stopped = "budget_limit", str(error)
            return Reply()
        if self.last or not reply.calls:
            return replace(reply, text=_THINKING.sub("", reply.text), calls=())
        steps = (step for turn in (*self.earlier, self.turn) for step in turn.steps)
        return with_ids(reply, taken={call.id for step in steps for call in step.reply.calls})

    async def call_tools(self, reply: Reply) -> list[Call]:
        """Run a reply's calls. Neighbouring read-only ones run together; a side effect runs alone, in its place."""
        finished: dict[str, Call] = {}
        try:
            batches: list[list[Proposal]] = [[]]
            for proposal in reply.calls:
                if (tool := self.tools.get(proposal.name)) and not tool.read_only:
                    batches += [[proposal], []]
                else:
                    batches[-1].append(proposal)
            for batch in batches:
                await asyncio.gather(*(self._call(proposal, reply, finished) for proposal in batch))
        finally:
            self._close_round(reply, [finished[each.id] for each in reply.calls if each.id in finished])
        return list(self.turn.steps[-1].results.values())

    async def answer(self, reply: Reply) -> Answer:
        """Check the last reply against the sources, and close the turn."""
        stopped = self._stopped or _unfinished(reply, self.meter.max_tokens)
        if reply.text.strip():
            checked = await in_thread(self._checked, reply.text)
        else:
            checked = Checked(f"No answer: {stopped[1] if stopped else ''}", [], [])
        status, reason = stopped or ("not_found" if checked.not_found else "answered", "")
        # The result of a join stands once in the prompt, but rests on each of its tables.
        queries = {source.query for source in checked.sources if source.query}
        sources = {source.n: source for source in [*checked.sources, *(s for s in self.sources if s.query in queries)]}
        covered = await in_thread(coverage, self.index, self.calls, self.settings.max_tool_output)
        cited = [sources[n] for n in sorted(sources)] if queries else checked.sources
        answer = Answer(
            checked.text, status, self.log.id, cited, self.calls, checked.unverified, self.meter.usage, covered, reason
        )
        self.log.write("end", **{key: value for key, value in vars(answer).items() if key != "calls"})
        in_steps = {source.n for call in self.calls for source in call.sources}
        kept = tuple(source for source in cited if source.n not in in_steps and not checked.not_found)
        text = plain_turn(self.question, reply.text).answer if checked.not_found else checked.text
        self.turn = replace(self.turn, answer=text, passages=kept, tables="", fields=reply.fields)
        return answer

    async def _fitted_request(self) -> Reply:
        """Send the history, compacted if it is near the limit, and again if the endpoint finds it too long."""
        system = f"{self._system} {LAST_REQUEST}" if self.last else self._system
        tools = [] if self.last else self.toolbox.schemas

        def size(turns: Sequence[Turn]) -> int:
            return self.meter.prompt_size(messages(system, turns), tools)

        window = self.llm.context_window
        limit = min(self.settings.compact_at, max(window // 2, window * 3 // 4 - self.meter.max_tokens))
        overflows = 0
        while True:
            if (before := size([*self.earlier, self.turn])) > limit:
                *self.earlier, self.turn = compact([*self.earlier, self.turn], int(limit * COMPACTED_SHARE), size)
                self.log.write("compaction", before=before, after=size([*self.earlier, self.turn]))
            try:
                return await self.request(messages(system, [*self.earlier, self.turn]), tools=tools, speak=True)
            except ContextOverflow:
                if (overflows := overflows + 1) > OVERFLOW_RETRIES:
                    raise
                limit = size([*self.earlier, self.turn]) * 3 // 4

    async def _call(self, proposal: Proposal, reply: Reply, finished: dict[str, Call]) -> None:
        name, arguments, round = proposal.name, readable(proposal.arguments), self.round + 1
        self.meter.emit(CallStarted(proposal.id, round, name, arguments))
        most = self.settings.max_calls
        if reply.finish in ("length", "content_filter"):
            call = Call(name, arguments, "invalid", "The reply was cut off, so nothing ran. Make the call again.")
        elif proposal not in reply.calls[:most]:
            call = Call(name, arguments, "invalid", f"Too many calls: only the first {most} of a reply run.")
        else:
            stopped = "The question was interrupted during this call, so its outcome is not known."
            finished[proposal.id] = Call(name, arguments, "error", stopped, proposal.id, round)
            call = await self.toolbox.acall(name, proposal.arguments)
        finished[proposal.id] = call = replace(call, id=proposal.id, round=round)
        self.log.write("call", **vars(call))
        self.meter.emit(call)

    def _close_round(self, reply: Reply, calls: list[Call]) -> None:
        before = [(call.name, call.arguments, call.result) for call in self.calls]
        repeated = [(call.name, call.arguments, call.result) in before for call in calls]
        self._repeats = self._repeats + 1 if all(repeated) else 0
        results: dict[str, Call] = {}
        for call, again in zip(calls, repeated, strict=True):
            note = "You made this call before, with the same result. Do not repeat it." if again else call.note
            results[call.id] = replace(call, sources=tuple(self._numbered(call.sources)), note=note)
        self.calls += results.values()
        self.turn = replace(self.turn, steps=(*self.turn.steps, Step(reply, results)))

    async def _approved(self, call: Approval) -> bool:
        if call in self._asked:
            raise Denied(f"This call of {call.name} was made before. A side effect is not repeated in one question.")
        self._asked.append(deepcopy(call))
        said = [*(turn.question for turn in self.earlier), self.question]
        errors = (Source(0, f"an error of {c.name}", None, c.result) for c in self.calls if c.outcome == "error")
        seen = [*self.sources, *errors, Source(0, "the list of tables", None, self.tables)]
        call = replace(call, flagged=flagged(call.arguments, said, seen))
        if self.events:
            # A prompt must not overtake the display of the calls before it.
            await self.events.join()
        approved = await decide(self._approve, call)
        self.log.write("approval", **vars(call), approved=approved)
        self.acted |= approved
        return approved

    def _numbered(self, sources: Iterable[Source]) -> list[Source]:
        """The sources with numbers. One that the model has seen before keeps its own."""
        known = {replace(source, n=0): source for source in self.sources}
        numbered: list[Source] = []
        for source in sources:
            if source not in known:
                known[source] = replace(source, n=max((each.n for each in self.sources), default=0) + 1)
                self.sources.append(known[source])
            numbered.append(known[source])
        return numbered

    def _checked(self, text: str) -> Checked:
        vouching = [*(turn.question for turn in self.earlier), self.tables, str(date.today())]
        sources = list(dict.fromkeys([*self.passages, *self.sources]))
        return check(self.question, text, sources, self.calls, earlier=vouching, strict=self.llm.embedded)


def _unfinished(reply: Reply, max_tokens: int) -> tuple[Status, str] | None:
    if reply.finish == "length":
        return "incomplete", f"The reply was cut off at {max_tokens:,} tokens. Raise max_tokens_ceiling."
    if reply.finish == "content_filter":
        return "incomplete", "The endpoint's content filter stopped the reply."
    return None if reply.text.strip() else ("incomplete", "The model's reply was empty.")

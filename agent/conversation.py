"""A conversation with a folder."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Generator, Iterable
from dataclasses import replace
from typing import TypedDict, cast

from llama_index.core.agent.workflow import AgentOutput

from ..storage import AskdirError, Index
from ..storage.settings import changed
from .background import iterate
from .history import Turn, plain_turn
from .model.llm import GuardedLLM
from .prompts import SYSTEM_PROMPT
from .records import Answer, Event, Usage
from .run import Run
from .tools.approval import Approve
from .tools.builtin import with_builtin
from .tools.definition import ToolLike
from .tools.llama import llama_tools
from .tools.toolbox import Toolbox
from .worker import GuardedAgent


class Limits(TypedDict, total=False):
    """Settings for one agent. Those left out are the index's."""

    max_rounds: int
    max_calls: int
    max_tool_output: int
    max_question_tokens: int
    max_conversation_tokens: int
    max_cost: float
    input_price: float
    output_price: float
    compact_at: int
    context_window: int
    max_tokens: int
    max_tokens_ceiling: int
    temperature: float
    rpm: int
    max_retries: int
    request_timeout: float
    stream: bool


class Agent:
    """Answers questions from an index and from tools. Follow-ups see the conversation until `reset()`.

    `approve` decides on each call with side effects; by default the user is asked. `history` holds earlier
    questions and answers. `worker` and `llm` are the FunctionAgent and the OpenAILike, guards included.
    """

    def __init__(
        self,
        index: Index,
        *,
        tools: Iterable[ToolLike] = (),
        base_url: str | None = None,
        model: str | None = None,
        api_key: str | None = None,
        approve: Approve | None = None,
        limits: Limits | None = None,
        history: Iterable[tuple[str, str]] = (),
    ) -> None:
        settings = changed(index.settings, **(limits or {}))
        self.index, self.settings = index, changed(settings, base_url=base_url, model=model, api_key=api_key)
        self.llm = GuardedLLM(self.settings, index.storage)
        if self.settings.mcp_servers:
            from .tools.mcp_client import mcp_tools

            tools = [*tools, *mcp_tools(self.settings)]
        self.toolbox = Toolbox(with_builtin(tools, index, self.settings), approve=approve, settings=self.settings)
        self.worker = GuardedAgent(
            llm=self.llm,
            tools=[*llama_tools(self.toolbox, index)],
            system_prompt=SYSTEM_PROMPT,
            index=index,
            toolbox=self.toolbox,
        )
        self._turns = tuple(plain_turn(question, answer) for question, answer in history)

    def __repr__(self) -> str:
        return f"Agent({self.index!r}, tools=[{', '.join(self.toolbox.tools)}])"

    @property
    def usage(self) -> Usage:
        """What the conversation has spent."""
        return self.llm.usage

    def reset(self) -> None:
        """Begin a new conversation, with a new budget."""
        self._turns = ()
        self.llm.reset()

    def ask(self, question: str) -> Answer:
        """The answer. Works where an event loop is running, too."""
        return cast(Answer, list(self.stream(question))[-1])

    async def aask(self, question: str) -> Answer:
        return cast(Answer, [event async for event in self.astream(question)][-1])

    def stream(self, question: str) -> Generator[Event]:
        """What happens as it happens, and last the Answer. Closing it stops the work and keeps the conversation."""
        return iterate(self.astream(question))

    async def astream(self, question: str) -> AsyncGenerator[Event]:
        if not question.strip():
            raise AskdirError("The question is empty. Ask something about the folder.")
        before = self._turns
        run = self.worker.begin(question, before)
        events = run.listen()
        handler = self.worker.run(question, state=run)
        result = asyncio.ensure_future(cast(Awaitable[AgentOutput], handler))
        result.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
                events.task_done()
            answer = cast(Answer, result.result().raw)
        finally:
            try:
                if not result.done():
                    await handler.cancel_run()
                    await asyncio.gather(result, return_exceptions=True)
            finally:
                self._remember(run, before)
        yield answer

    def _remember(self, run: Run, before: tuple[Turn, ...]) -> None:
        turn = run.turn
        if not turn.answer:
            if not run.acted:
                return
            # Without it, the model would not know of a side effect, and might bring it about again.
            turn = replace(turn, answer="(Stopped before an answer.)", passages=(), tables="")
        if self._turns is before:
            self._turns = (*run.earlier, turn)
        else:
            # Another question ended meanwhile, and has used the same numbers.
            self._turns = (*self._turns, plain_turn(turn.question, turn.answer))

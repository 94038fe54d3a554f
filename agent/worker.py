"""LlamaIndex's FunctionAgent, with each step of its loop taken by a guarded Run."""

import asyncio
import inspect
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from typing import Any, cast

from llama_index.core.agent.workflow import AgentOutput, AgentStream, FunctionAgent, ToolCall, ToolCallResult
from llama_index.core.agent.workflow.agent_context import AgentContext
from llama_index.core.agent.workflow.workflow_events import AgentWorkflowStartEvent
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemory, ChatMemoryBuffer
from llama_index.core.tools import AsyncBaseTool, ToolSelection
from llama_index.core.workflow import Context, step  # pyright: ignore[reportUnknownVariableType]
from pydantic import Field
from workflows.handler import WorkflowHandler

from ..storage import AskdirError, Index
from .history import Turn, plain_turn
from .model.llm import GuardedLLM, chat_message
from .records import Call, Event, Json, Reply, Retract, Text
from .run import Run
from .tools.definition import ToolLike
from .tools.llama import tool_output
from .tools.toolbox import Toolbox, readable


@dataclass
class _Progress:
    run: Run | None
    max_iterations: int | None
    reply: Reply = field(default_factory=Reply)
    calls: "asyncio.Task[list[Call]] | None" = None


# Not in the workflow's store, which users may serialise.
_progress = ContextVar[_Progress]("progress")


class TurnMemory(ChatMemoryBuffer):
    """The default memory loads a tokenizer, and is lost when a Context is used again, since it fails to serialise."""

    def to_dict(self, **kwargs: Any) -> Json:
        return {"words": self.token_limit, "messages": [(each.role.value, each.content) for each in self.get()]}

    @classmethod
    def from_dict(cls, data: Json, **kwargs: Any) -> "TurnMemory":
        memory = cls(token_limit=data["words"], tokenizer_fn=str.split)
        memory.set([ChatMessage(role=role, content=text) for role, text in data["messages"]])
        return memory


class GuardedAgent(FunctionAgent):
    """Run it as any FunctionAgent. The `raw` of its last output is the checked Answer."""

    index: Index = Field(exclude=True)
    toolbox: Toolbox = Field(exclude=True, repr=False)

    def begin(self, question: str, earlier: Sequence[Turn], system: str | None = None) -> Run:
        """The state of a question, with the tools and the system prompt that the worker has now."""
        llm, approve = cast(GuardedLLM, self.llm), self.toolbox.approve
        tools = cast(list[ToolLike], self.tools or [])  # pyright: ignore[reportUnknownMemberType]
        return Run(question, self.index, llm, tools, approve, earlier=earlier, system=system or self.system_prompt)

    def run(self, *args: Any, state: Run | None = None, **kwargs: Any) -> WorkflowHandler:  # pyright: ignore[reportIncompatibleMethodOverride]
        context = copy_context()
        context.run(_progress.set, _Progress(state, kwargs.get("max_iterations")))
        return context.run(super().run, *args, **kwargs)

    def _get_steps(self) -> dict[str, Any]:
        # The base class inspects every attribute, 16 times a question, and each time trips Pydantic's warnings.
        members = (member for base in type(self).__mro__ for member in vars(base).items())
        steps = {name for name, value in members if inspect.isfunction(value) and hasattr(value, "_step_config")}
        return {name: getattr(self, name) for name in sorted(steps)}

    async def _init_context(self, ctx: Context, ev: AgentWorkflowStartEvent) -> None:
        if not await ctx.store.get("memory", default=None) and not ev.get("memory"):
            words = cast(GuardedLLM, self.llm).settings.compact_at
            await ctx.store.set("memory", TurnMemory.from_dict({"words": max(1, words), "messages": []}))
        await super()._init_context(ctx, ev)
        # The Run ends the loop with an answer. The base class would end it with an error, or without the results.
        await ctx.store.set("max_iterations", cast(GuardedLLM, self.llm).settings.max_rounds + 2)

    async def take_step(
        self, ctx: AgentContext, llm_input: list[ChatMessage], tools: Sequence[AsyncBaseTool], memory: BaseMemory
    ) -> AgentOutput:
        if (progress := _progress.get(None)) is None:
            raise AskdirError(
                "agent.worker guards its own loop, so an AgentWorkflow cannot drive it. "
                "Give that a FunctionAgent(llm=agent.llm, tools=agent.worker.tools)."
            )
        if (run := progress.run) is None:
            system = " ".join(message.content or "" for message in llm_input if message.role == "system")
            run = progress.run = self.begin(await ctx.store.get("user_msg_str"), _turns(llm_input), system)
            if progress.max_iterations:
                run.max_rounds = min(run.max_rounds, progress.max_iterations - 1)
        with self._reporting(run, ctx):
            if not run.round:
                await run.prepare()
            reply = await run.next_reply()
            progress.reply, progress.calls = reply, None
            if reply.calls:
                calls = [
                    ToolSelection(tool_id=call.id, tool_name=call.name, tool_kwargs=readable(call.arguments))
                    for call in reply.calls
                ]
                return AgentOutput(response=chat_message(reply), tool_calls=calls, current_agent_name=self.name)
            answer = await run.answer(reply)
        response = ChatMessage(role="assistant", content=answer.text)
        await memory.aput(response)
        return AgentOutput(response=response, raw=answer, current_agent_name=self.name)

    @step
    async def call_tool(self, ctx: Context, ev: ToolCall) -> ToolCallResult:
        """One call's result. The Run makes all calls of a reply, since their order and numbers depend on each other."""
        progress = _progress.get()
        assert progress.run
        ctx.write_event_to_stream(ev)
        with self._reporting(progress.run, ctx):
            progress.calls = progress.calls or asyncio.create_task(progress.run.call_tools(progress.reply))
            call = next(call for call in await progress.calls if call.id == ev.tool_id)
        output = tool_output(call)
        result = ToolCallResult(
            tool_name=call.name, tool_kwargs=call.arguments, tool_id=call.id, tool_output=output, return_direct=False
        )
        ctx.write_event_to_stream(result)
        return result

    async def handle_tool_call_results(self, ctx: Context, results: list[ToolCallResult], memory: BaseMemory) -> None:
        """Nothing: the Run has the results in call order, where the base class would keep them as they came."""

    @contextmanager
    def _reporting(self, run: Run, ctx: AgentContext | Context) -> Generator[None]:
        """Send the model's words to the workflow's stream, and log the end of a run that breaks off."""
        said = ""

        def stream(event: Event) -> None:
            nonlocal said
            if isinstance(event, Text | Retract):
                delta = event.delta if isinstance(event, Text) else ""
                said = said + delta if delta else ""
                ctx.write_event_to_stream(AgentStream(delta=delta, response=said, current_agent_name=self.name))

        if not run.events:
            run.meter.emit = stream
        try:
            yield
        except BaseException as error:
            run.log.break_off(error)
            raise


def _turns(messages: Sequence[ChatMessage]) -> list[Turn]:
    """The questions before the last, each with the last thing that was said to it."""
    pairs: list[list[str]] = []
    for message in messages:
        if message.role == "user":
            pairs.append([message.content or "", ""])
        elif message.role == "assistant" and pairs:
            pairs[-1][1] = message.content or ""
    return [plain_turn(*pair) for pair in pairs[:-1]]

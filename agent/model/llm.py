"""LlamaIndex's OpenAILike, with every request sent through the guards."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

from llama_index.core.base.llms.types import (
    ChatMessage,
    ChatResponse,
    ChatResponseAsyncGen,
    ChatResponseGen,
    TextBlock,
    ToolCallBlock,
)
from llama_index.core.llms.llm import ToolSelection
from llama_index.core.tools import BaseTool
from llama_index.llms.openai.utils import to_openai_message_dict
from llama_index.llms.openai_like import OpenAILike
from pydantic import Field, PrivateAttr

from ...storage import AskdirError, Settings
from ..background import in_thread, iterate, wait
from ..history import with_ids
from ..records import Event, Json, Reply, Retract, Text, Usage
from ..runlog import RunLog
from ..schemas import parse_arguments
from .budget import Budget, conversation_budget
from .meter import Meter
from .wire import NAMED_CHOICE, Wire

# An empty address or key would make the base class fall back to OpenAI's, and to OPENAI_API_KEY.
_NOT_STARTED, _NO_KEY = "http://127.0.0.1:0/v1", "hidden"


class GuardedLLM(OpenAILike):
    """The model of one conversation: an endpoint's, or else the embedded one, which starts on first use.

    With `storage`, its own chat and completion methods are logged there too.
    """

    shortfall: int = Field(default=0, exclude=True, repr=False)
    _settings: Settings = PrivateAttr()
    _storage: Path | None = PrivateAttr()
    _wire: Wire | None = PrivateAttr()
    _budget: Budget = PrivateAttr()

    def __init__(self, settings: Settings, storage: Path | None = None) -> None:
        wire = Wire(settings.base_url.strip(), (settings.api_key or "").strip()) if settings.base_url else None
        options: Json = {
            "api_base": wire.name if wire else _NOT_STARTED,
            "api_key": _NO_KEY,
            "max_tokens": settings.max_tokens,
            "max_retries": 0,
            "timeout": settings.request_timeout,
            "context_window": settings.context_window,
            "is_chat_model": True,
            "is_function_calling_model": True,
        }
        super().__init__(**options)
        # Set afterwards, since the base class refuses or retunes models whose names it knows from OpenAI.
        self.model, self.temperature = settings.model or "auto", settings.temperature
        self._settings, self._storage, self._wire = settings, storage, wire
        self._budget = conversation_budget(settings)

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def embedded(self) -> bool:
        return not self._settings.base_url

    @property
    def budget(self) -> Budget:
        return self._budget

    @property
    def usage(self) -> Usage:
        return self._budget.usage

    def reset(self) -> None:
        """Begin a new conversation's budget."""
        self._budget, self.shortfall = conversation_budget(self._settings), 0

    async def connect(self) -> Wire:
        if self._wire is None or self.embedded:
            from ..embedded import serve

            server = await in_thread(serve, self._settings)
            self._wire = Wire(server.url, server.key, {NAMED_CHOICE})
            self.api_base, self.model, self.context_window = server.url, server.model, server.context_window
        return self._wire

    def body(self) -> Json:
        """The fields that every request begins with."""
        fields = {"model": self.model, "temperature": self.temperature, "stream": self._settings.stream}
        return fields | self.additional_kwargs

    def get_tool_calls_from_response(
        self, response: ChatResponse, error_on_no_tool_call: bool = True, **kwargs: Any
    ) -> list[ToolSelection]:
        """The reply's calls. The base class would repair broken arguments, or run the tool without them."""
        blocks = [block for block in response.message.blocks if isinstance(block, ToolCallBlock)]
        if error_on_no_tool_call and not blocks:
            raise ValueError("Expected at least one tool call, but got 0 tool calls.")
        try:
            if blocks and cast(Json, response.raw or {}).get("finish_reason") == "length":
                raise ValueError("the reply was cut off")
            arguments = [parse_arguments(str(block.tool_kwargs)) for block in blocks]
        except ValueError as error:
            raise AskdirError(f"The model sent broken arguments ({error}), so no tool ran. Ask again.") from None
        return [
            ToolSelection(tool_id=block.tool_call_id or "", tool_name=block.tool_name, tool_kwargs=parsed)
            for block, parsed in zip(blocks, arguments, strict=True)
        ]

    def _prepare_chat_with_tools(self, tools: Sequence[BaseTool], *args: Any, **kwargs: Any) -> Json:
        prepared = super()._prepare_chat_with_tools(tools, *args, **kwargs)  # pyright: ignore[reportUnknownMemberType]
        # Strict servers refuse both, and LlamaIndex keeps to one call by itself where it was asked to.
        prepared.pop("parallel_tool_calls", None)
        for spec in prepared["tools"] or ():
            spec["function"].pop("strict", None)
        return prepared

    def _chat(self, messages: Sequence[ChatMessage], **kwargs: Any) -> ChatResponse:
        return wait(self._achat(messages, **kwargs))

    def _stream_chat(self, messages: Sequence[ChatMessage], **kwargs: Any) -> ChatResponseGen:
        return iterate(self._responses(messages, kwargs))

    async def _achat(self, messages: Sequence[ChatMessage], **kwargs: Any) -> ChatResponse:
        return [response async for response in self._responses(messages, kwargs)][-1]

    async def _astream_chat(self, messages: Sequence[ChatMessage], **kwargs: Any) -> ChatResponseAsyncGen:
        return self._responses(messages, kwargs)

    async def _responses(self, messages: Sequence[ChatMessage], fields: Json) -> ChatResponseAsyncGen:
        """The text as it grows, and then the whole reply. Calls appear in that last one alone."""
        log = RunLog(self._storage, self._settings, kind="chat", question=str(messages[-1].content))
        events = asyncio.Queue[Event | None]()
        given = {name: value for name, value in fields.items() if value is not None}
        meter = Meter(self, log, events.put_nowait)
        task = asyncio.create_task(meter.request(list(map(_sent, messages)), speak=True, **given))
        task.add_done_callback(lambda _: events.put_nowait(None))
        try:
            text = ""
            while event := await events.get():
                if isinstance(event, Retract):
                    text = ""
                elif isinstance(event, Text):
                    text += event.delta
                    yield ChatResponse(message=ChatMessage(role="assistant", content=text), delta=event.delta)
            reply = with_ids(task.result(), taken=())
            log.write("end", status="answered", text=reply.text)
            usage = asdict(meter.usage) | {"total_tokens": meter.usage.tokens}
            raw = {"finish_reason": reply.finish, "usage": usage}
            yield ChatResponse(message=chat_message(reply), delta="", raw=raw, additional_kwargs=usage)
        except BaseException as error:
            log.break_off(error)
            raise
        finally:
            task.cancel()


def chat_message(reply: Reply) -> ChatMessage:
    calls = [ToolCallBlock(tool_call_id=c.id, tool_name=c.name, tool_kwargs=c.arguments or "{}") for c in reply.calls]
    provider = {"message": reply.fields, "calls": {call.id: call.fields for call in reply.calls if call.fields}}
    kept = {"provider_fields": provider} if any(provider.values()) else {}
    return ChatMessage(role="assistant", blocks=[TextBlock(text=reply.text), *calls], additional_kwargs=kept)


def _sent(message: ChatMessage) -> Json:
    sent = cast(Json, to_openai_message_dict(message))
    provider: Json = message.additional_kwargs.get("provider_fields", {"message": {}, "calls": {}})
    for call in sent.get("tool_calls", ()):
        call.update(provider["calls"].get(call["id"], {}))
    return sent | provider["message"]

"""OpenAI's chat completions, with a folder in the place of a model."""

import time
import uuid
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import asdict
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel, field_validator
from starlette.requests import Request
from starlette.responses import Response

from ...agent import Agent
from ...agent.display import remarks
from ...agent.records import Answer, CallStarted, Json, Notice, Retract, Text, written
from .wire import Emit, EventStream, JsonResponse, Refusal, parse

MODEL = "askdir"
# A longer rule than models write, so that it can be cut off again when an answer comes back as history.
_FOOTER = "\n\n------\n\n"


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | None = None

    @field_validator("content", mode="before")
    @classmethod
    def _joined(cls, content: Any) -> Any:
        try:
            return content if content is None or isinstance(content, str) else "\n".join(p["text"] for p in content)
        except (KeyError, TypeError):
            raise ValueError("Only text is read: give a string, or parts of type text") from None


class Completion(BaseModel):
    """The fields that are read. Those that ask for a reply of another form are refused, and the rest ignored."""

    messages: list[Message]
    stream: bool | None = False
    stream_options: dict[str, bool | None] | None = None
    n: Literal[1] | None = None
    tool_choice: Literal["auto", "none"] | None = None
    response_format: dict[Literal["type"], Literal["text"]] | None = None


async def models(_: Request) -> Response:
    return JsonResponse({"object": "list", "data": [{"id": MODEL, "object": "model", "created": 0, "owned_by": MODEL}]})


async def complete(new_agent: Callable[..., Agent], request: Request) -> Response:
    asked = await parse(request, Completion)
    question, history = _conversation(asked.messages)
    agent = new_agent(history=history)
    head: Json = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": MODEL}
    if asked.stream:
        return EventStream(partial(_stream, agent, question, head, asked))
    answer = await agent.aask(question)
    message = {"role": "assistant", "content": _content(answer)}
    choices = [{"index": 0, "message": message, "finish_reason": _finish(answer)}]
    return JsonResponse({"object": "chat.completion", "choices": choices} | head | _record(answer) | _usage(answer))


async def _stream(agent: Agent, question: str, head: Json, asked: Completion, emit: Emit) -> None:
    """Words that were sent cannot be taken back, so the draft goes out as reasoning and the checked text as content."""
    head = head | {"object": "chat.completion.chunk"}
    role = {"role": "assistant"}

    async def send(delta: Json, finish: str | None = None, **more: object) -> None:
        choices = [{"index": 0, "delta": role | delta, "finish_reason": finish}]
        role.clear()
        await emit(head | {"choices": choices} | more)

    async with aclosing(agent.astream(question)) as events:
        async for event in events:
            match event:
                case Text(delta):
                    await send({"reasoning_content": delta})
                case CallStarted():
                    await send({"reasoning_content": f"\n{written(event.name, event.arguments)}\n"})
                case Notice(text):
                    await send({"reasoning_content": f"\n{text}\n"})
                case Retract():
                    await send({"reasoning_content": "\n"})
                case Answer():
                    await send({"content": _content(event)})
                    # A client that did not ask for usage may not expect a chunk without choices.
                    if (asked.stream_options or {}).get("include_usage"):
                        await send({}, _finish(event), **_record(event))
                        await emit(dict(head, choices=[]) | _usage(event))
                    else:
                        await send({}, _finish(event), **_record(event), **_usage(event))
                case _:
                    pass


def _conversation(messages: list[Message]) -> tuple[str, list[tuple[str, str]]]:
    """The question, and the earlier questions with their answers."""
    history: list[tuple[str, str]] = []
    asked: list[str] = []
    for message in messages:
        if message.role == "user":
            asked.append(message.content or "")
        elif message.role == "assistant" and message.content and asked:
            history.append(("\n\n".join(asked), message.content.rsplit(_FOOTER, 1)[0]))
            asked = []
    if not (question := "\n\n".join(asked).strip()):
        raise Refusal(400, "messages must end with a question from the user.", param="messages")
    return question, history


def _content(answer: Answer) -> str:
    """The text, and under it what a client that shows only text would otherwise hide."""
    notes = [*remarks(answer), *(f"[{source.n}] {source.label}" for source in answer.sources)]
    return answer.text + (_FOOTER + "  \n".join(notes) if notes else "")


def _finish(answer: Answer) -> str:
    return "stop" if answer.status in ("answered", "not_found") else "length"


def _record(answer: Answer) -> Json:
    return {name: value for name, value in asdict(answer).items() if name != "usage"}


def _usage(answer: Answer) -> Json:
    return {"usage": asdict(answer.usage) | {"total_tokens": answer.usage.tokens}}

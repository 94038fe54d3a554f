"""The page's conversations: each has an agent of its own, whose progress and approvals travel as events."""

import asyncio
import secrets
from collections.abc import Callable, Collection
from contextlib import aclosing
from dataclasses import asdict
from functools import partial

from pydantic import BaseModel, Field, StrictBool
from starlette.requests import Request
from starlette.responses import Response

from ...agent import Agent
from ...agent.display import remarks
from ...agent.markup import passage_html, prose_html
from ...agent.records import Answer, Approval, Call, CallStarted, Event, Json, Notice, Retract, Text, written
from ...agent.tools.approval import visible
from .wire import Emit, EventStream, JsonResponse, Refusal, parse

MOST_CONVERSATIONS = 64


class Question(BaseModel):
    question: str = Field(pattern=r"\S")
    conversation: str | None = None


class Decision(BaseModel):
    conversation: str
    approval: str
    approved: StrictBool


class Conversation:
    _emit: Emit

    def __init__(self, new_agent: Callable[..., Agent], allowed: Collection[str]) -> None:
        self.id = secrets.token_urlsafe(16)
        self.waiting: dict[str, asyncio.Future[bool]] = {}
        self.turn = asyncio.Lock()
        self._allowed = allowed
        self._agent = new_agent(approve=self._approve)

    async def ask(self, question: str, emit: Emit) -> None:
        async with self.turn, aclosing(self._agent.astream(question)) as events:
            self._emit = emit
            await emit({"type": "conversation", "id": self.id})
            async for event in events:
                await emit(_shown(event))

    async def _approve(self, approval: Approval) -> bool:
        if approval.name in self._allowed:
            return True
        id = secrets.token_urlsafe(16)
        decision = self.waiting[id] = asyncio.get_running_loop().create_future()
        try:
            call = visible(written(approval.name, approval.arguments))
            await self._emit({"type": "approval", "id": id, "call": call, "flagged": approval.flagged})
            return await decision
        finally:
            self.waiting.pop(id, None)


class Conversations:
    """The conversations that were used last. `allowed` names the tools that run without asking."""

    def __init__(self, new_agent: Callable[..., Agent], allowed: Collection[str]) -> None:
        self._new = partial(Conversation, new_agent, allowed)
        self._open: dict[str, Conversation] = {}

    async def ask(self, request: Request) -> Response:
        asked = await parse(request, Question)
        conversation = self._open.pop(asked.conversation, None) if asked.conversation else self._new()
        if conversation is None:
            raise Refusal(404, "This conversation has ended. Start a new one.")
        for id in list(self._open)[: -MOST_CONVERSATIONS + 1]:
            if not self._open[id].turn.locked():
                del self._open[id]
        self._open[conversation.id] = conversation
        return EventStream(partial(conversation.ask, asked.question))

    async def decide(self, request: Request) -> Response:
        decided = await parse(request, Decision)
        conversation = self._open.get(decided.conversation)
        decision = conversation.waiting.pop(decided.approval, None) if conversation else None
        if decision is None or decision.done():
            raise Refusal(404, "This call no longer waits for approval.")
        decision.set_result(decided.approved)
        return JsonResponse({"approved": decided.approved})


def _shown(event: Event) -> Json:
    match event:
        case Text(delta):
            return {"type": "text", "delta": delta}
        case Retract():
            return {"type": "retract"}
        case Notice(text):
            return {"type": "notice", "text": text}
        case CallStarted():
            return {"type": "call", "id": event.id, "call": written(event.name, event.arguments)}
        case Call():
            # The result of a query begins with the query.
            table = any(source.query for source in event.sources)
            call = {
                "type": "call",
                "id": event.id,
                "call": event.name if table else written(event.name, event.arguments),
            }
            return call | {"outcome": event.outcome, "html": passage_html(event.result), "open": table}
        case Answer():
            return _answer(event)


def _answer(answer: Answer) -> Json:
    numbers = {source.n for source in answer.sources}

    def cite(n: int) -> str | None:
        button = f'<button class="cite" data-n="{n}" aria-label="Source {n}">{n}</button>'
        return f'<span class="unbroken">&nbsp;{button}</span>' if n in numbers else None

    return {
        "type": "answer",
        "html": prose_html(answer.text, answer.unverified, cite),
        "sources": [asdict(source) | {"label": source.label} for source in answer.sources],
        "remarks": remarks(answer),
        "footer": f"{answer.usage} · run {answer.run_id}",
    }

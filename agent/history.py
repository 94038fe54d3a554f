"""A conversation as turns and steps. Messages are a view of it, so a call is never parted from its result."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from .checks.markers import CITATION
from .prompts import fenced, result_text, sources_text
from .records import Call, Json, Proposal, Reply, Source

_UNFINISHED = "The question was interrupted before this call ran."


@dataclass(frozen=True)
class Step:
    """A reply that called tools, and the calls that have finished, by id."""

    reply: Reply
    results: dict[str, Call] = field(default_factory=dict[str, Call])

    def messages(self) -> list[Json]:
        texts = {id: result_text(call) for id, call in self.results.items()}
        results = [
            {"role": "tool", "tool_call_id": call.id, "content": texts.get(call.id, _UNFINISHED)}
            for call in self.reply.calls
        ]
        return [self.reply.message, *results]


@dataclass(frozen=True)
class Turn:
    """A question and what came of it. Once it has an answer, it keeps only the passages that were cited."""

    question: str
    answer: str = ""
    passages: tuple[Source, ...] = ()
    tables: str = ""
    steps: tuple[Step, ...] = ()
    fields: Json = field(default_factory=Json)

    @property
    def sources(self) -> list[Source]:
        calls = (call for step in self.steps for call in step.results.values())
        return [*self.passages, *(source for call in calls for source in call.sources)]

    @property
    def cited(self) -> set[int]:
        texts = [self.answer, *(step.reply.text for step in self.steps)]
        return {int(marker[1]) for text in texts for marker in CITATION.finditer(text)}


def plain_turn(question: str, answer: str) -> Turn:
    """A turn whose sources are not at hand, so that its citations would point at others."""
    return Turn(question, CITATION.sub("", answer).strip() or "(No answer.)")


def messages(system: str, turns: Sequence[Turn]) -> list[Json]:
    result: list[Json] = [{"role": "system", "content": system}]
    shown: set[int] = set()
    for turn in turns:
        fresh = [passage for passage in turn.passages if passage.n not in shown or not turn.answer]
        shown.update(passage.n for passage in fresh)
        context = "\n".join(filter(None, [sources_text(fresh), turn.tables and fenced(turn.tables, "Tables")]))
        question = f"{context}\n\nQuestion: {turn.question}" if context else turn.question
        result.append({"role": "user", "content": question})
        result.extend(message for step in turn.steps for message in step.messages())
        if turn.answer:
            result.append(Reply(turn.answer, fields=turn.fields).message)
    return result


def with_ids(reply: Reply, *, taken: Collection[str]) -> Reply:
    """The reply with a new id for each call whose own is missing or used already."""
    calls: dict[str, Proposal] = {}
    for call in reply.calls:
        # Nine letters or digits: the only form that Mistral takes.
        id = call.id if call.id and call.id not in taken and call.id not in calls else secrets.token_hex(5)[:9]
        calls[id] = replace(call, id=id)
    return replace(reply, calls=tuple(calls.values()))

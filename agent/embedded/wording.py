"""The turn in which the model words an answer, without tools; and the answers that code gives in its place."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ..background import in_thread
from ..figures import unverified_figures
from ..markers import CITATION
from ..prompts import inert
from ..records import Call, Source, written
from .focus import focus
from .parts import Part
from .routing import words

if TYPE_CHECKING:
    from ..run import Run

ANSWER_TOKENS, RESULT_CHARACTERS, DOCUMENT_CHARACTERS = 120, 500, 2000


async def worded(run: "Run", part: Part, calls: Sequence[Call], passages: Sequence[Source], known: str = "") -> str:
    """An answer from results and passages, or these themselves where the model's words do not follow them.

    `known` is the answer to the question that this part leans on.
    """
    excerpt = await in_thread(focus, part.whole, [passage.text for passage in passages[:2]]) if passages else ""
    evidence = [*(f"{call.sources[0].call}: {call.result}" for call in calls), *filter(None, [excerpt])]
    context = "\n".join(evidence)
    plain = [*map(result_as_it_is, calls)] or [quoted(passage) for passage in passages[:1]]
    if sum(len(call.result) for call in calls) > RESULT_CHARACTERS or not _can_read(run, part.text + context):
        return "\n\n".join(plain)
    question = f"{known or part.before} {part.text}".strip() if part.before else part.text
    prompt = f"Context:\n{context}\n\nAnswer in one sentence, in the context's own words.\nQuestion: {question}"
    text = await _say(run, prompt)
    return text if _follows(text, question, context, calls) else "\n\n".join(plain)


async def summary(run: "Run", read: Call) -> str:
    """A summary of as much of a document as the model reads in reasonable time."""
    if not read.sources:
        return f"Not found: {read.result}"
    whole = "\n".join(source.text for source in read.sources)
    text, first = whole[:DOCUMENT_CHARACTERS], read.sources[0]
    if not _can_read(run, text):
        return quoted(replace(first, text=first.text[:DOCUMENT_CHARACTERS]))
    said = await _say(run, f"{text}\n\nSummarise this text in two sentences.")
    if not _follows(said, "", text, []):
        return quoted(replace(first, text=first.text[:DOCUMENT_CHARACTERS]))
    return said if text == whole else f"{said}\n\nThis covers only the beginning of {first.path}."


def quoted(source: Source) -> str:
    return f"{source.label} says [{source.n}]:\n\n{_block(source.text)}"


def result_as_it_is(call: Call) -> str:
    if call.outcome != "ok":
        return (
            f"The call {written(call.name, call.arguments)} was denied, so nothing was done."
            if call.outcome == "denied"
            else f"{call.name} failed: {call.result}"
        )
    numbers = "".join(f"[{source.n}]" for source in call.sources)
    if call.name == "query_tables":
        origin, _, *lines = call.result.splitlines()
        if len(lines) == 3 and " | " not in lines[0]:
            return f"{origin}, the result is {lines[2].strip('| ')}. {numbers}"
        rows = [line for line in lines if line.startswith("|")]
        return "\n\n".join([f"{origin} {numbers}:", "\n".join(rows), *lines[len(rows) :]])
    if len(call.result) < 200 and "\n" not in call.result:
        return f"{call.name} returned: {_uncited(call.result)} {numbers}"
    return f"{call.name} returned {numbers}:\n\n{_block(call.result)}"


async def _say(run: "Run", prompt: str) -> str:
    messages = [{"role": "user", "content": inert(prompt)}]
    reply = await run.request(messages, speak=True, max_tokens=ANSWER_TOKENS, stop=["\n\n"], temperature=0)
    return "" if reply.finish == "length" else CITATION.sub("", reply.text).strip()


def _follows(text: str, question: str, context: str, calls: Sequence[Call]) -> bool:
    """Whether an answer takes its figures and most of its words from the context, and leaves out no result."""
    said, asked = words(text), words(question)
    new = said - asked
    if not text or unverified_figures(text, [context, question]) or len(new & words(context)) * 2 < len(new):
        return False
    if calls:
        return all(said & words(call.result) - words(call.sources[0].call or "") for call in calls)
    return bool(new or re.match(r"yes|no\b", text, re.IGNORECASE) or " or " in question)


def _can_read(run: "Run", text: str) -> bool:
    """SmolLM2 knows English. A model of the user's choosing may know more."""
    letters = [letter for letter in text if letter.isalpha()]
    return "SmolLM2" not in (run.settings.model or "SmolLM2") or sum(map(str.isascii, letters)) >= 0.8 * len(letters)


def _block(text: str) -> str:
    return textwrap.indent(_uncited(text.strip()), "> ", lambda _: True)


def _uncited(text: str) -> str:
    # A document's own [3] is no citation of ours.
    return CITATION.sub(r"(\1)", text)

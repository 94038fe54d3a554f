"""The turn in which the model words an answer, without tools; and the answers that code gives in its place."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ..checks.checking import PASSAGES_INSTEAD
from ..checks.figures import unverified_figures
from ..checks.markers import CITATION, block_quote, quoted, uncited
from ..prompts import inert
from ..records import Call, Source, written
from .focus import Focus
from .routing import words

if TYPE_CHECKING:
    from ..run import Run

ANSWER_TOKENS, RESULT_CHARACTERS, DOCUMENT_CHARACTERS = 120, 500, 2000
INSTRUCTION = "Answer in one short sentence, with the exact words of the context."
_NAME = re.compile(r"(?<=[^.!?] )[A-Z]\w+")


async def worded(run: "Run", question: str, calls: Sequence[Call], focus: Focus) -> str:
    """An answer from results and excerpts, or these themselves where the model's words do not follow them."""
    excerpts = focus.excerpts
    results = [source for call in calls for source in call.sources]
    context = "\n".join([*(f"{each.call}: {each.text}" for each in results), *(each.text for each in excerpts)])
    plain = [*map(result_as_it_is, calls), *map(quoted, excerpts)]
    if sum(len(call.result) for call in calls) > RESULT_CHARACTERS or not _can_read(run, question + context):
        return "\n\n".join(plain)
    text = await _say(run, f"Context:\n{context}\n\nQuestion: {question}\n{INSTRUCTION}")
    if not _follows(text, question, context, calls):
        return "\n\n".join(plain if calls else [PASSAGES_INSTEAD, *plain])
    if calls:
        # Given a result and a passage, the model often words only the result.
        unused = [each for each in excerpts if len(words(text) & words(each.text) - words(question)) < 2]
        return "\n\n".join([f"{text} {_numbers(results)}", *map(quoted, unused)])
    # Which of several passages a sentence rests on is left to the final check.
    cited = f"{text} {_numbers(excerpts)}" if len(excerpts) == 1 else text
    if focus.best and not _rests_on(text, question, focus.best.text):
        # The two models differ on where the answer lies, so the reader gets both.
        return f"{cited}\n\n{quoted(focus.best)}"
    return cited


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


def result_as_it_is(call: Call) -> str:
    if call.outcome != "ok":
        return (
            f"The call {written(call.name, call.arguments)} was denied, so nothing was done."
            if call.outcome == "denied"
            else f"{call.name} failed: {call.result}"
        )
    numbers = _numbers(call.sources)
    if call.name == "query_tables":
        origin, _, *lines = call.result.splitlines()
        if len(lines) == 3 and " | " not in lines[0]:
            return f"{origin}, the result is {lines[2].strip('| ')}. {numbers}"
        rows = [line for line in lines if line.startswith("|")]
        return "\n\n".join([f"{origin} {numbers}:", "\n".join(rows), *lines[len(rows) :]])
    if len(call.result) < 200 and "\n" not in call.result:
        return f"{call.name} returned: {uncited(call.result)} {numbers}"
    return f"{call.name} returned {numbers}:\n\n{block_quote(call.result)}"


def failure(call: Call) -> str:
    """Why a call gave nothing to answer with."""
    if call.outcome != "ok":
        return re.sub(r"^\w+Error: ", "", " ".join(call.result.split()))[:200]
    return " ".join(re.findall(r"^No row has .*", call.result, re.MULTILINE)) or "No row matches the query."


async def _say(run: "Run", prompt: str) -> str:
    messages = [{"role": "user", "content": inert(prompt)}]
    reply = await run.request(messages, speak=True, max_tokens=ANSWER_TOKENS, stop=["\n\n"], temperature=0)
    return "" if reply.finish == "length" else CITATION.sub("", reply.text).strip()


def _follows(text: str, question: str, context: str, calls: Sequence[Call]) -> bool:
    """Whether the figures, the names and most words of an answer are the context's, and no result is left out."""
    said, asked = words(text), words(question)
    new = said - asked
    own = new - words(context)
    if not text or unverified_figures(text, [context, question]) or own & words(" ".join(_NAME.findall(text))):
        return False
    # Results are terse, so it takes words of the model's own to make a sentence of them.
    if not calls and len(own) > max(1, len(new) // 3):
        return False
    if calls:
        return all(said & (words(call.result) - words(call.sources[0].call or "")) for call in calls)
    return bool(new or re.match(r"(?:yes|no)\b", text, re.IGNORECASE) or " or " in question)


def _rests_on(text: str, question: str, sentence: str) -> bool:
    new = words(text) - words(question)
    most = not new or len(new & words(sentence)) * 2 > len(new)
    return most and not unverified_figures(text, [sentence, question])


def _can_read(run: "Run", text: str) -> bool:
    """SmolLM2 knows English. A model of the user's choosing may know more."""
    letters = [letter for letter in text if letter.isalpha()]
    return "SmolLM2" not in (run.settings.model or "SmolLM2") or sum(map(str.isascii, letters)) >= 0.8 * len(letters)


def _numbers(sources: Sequence[Source]) -> str:
    return "".join(f"[{source.n}]" for source in sources)

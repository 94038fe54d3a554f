"""The check at the end of a run: citations resolved, figures looked up, and no answer from memory."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...storage.shortening import clipped
from ..records import Call, Source, written
from .citations import attach, vouching_text
from .figures import unverified_figures
from .markers import CITATION, quoted, resolve
from .relevance import relevant, topic

INSTRUCTIONS = (
    "After each statement cite the number of its passage or tool result, as [1]. "
    "Copy figures and quotations exactly; use calculate for arithmetic. Do not state facts from memory. "
    'If neither the passages nor the tools hold the answer, begin with "Not found:" and say what is missing.'
)
NOT_FOUND = "Not found: I could not find the answer in the folder or through the tools."
PASSAGES_INSTEAD = "The model's answer was not supported by its sources. This is what they say:"
NEAREST, EXCERPT = 3, 200

_MARKED = re.compile(r"[\s*_#>]*not[ _]found[*_]*\s*(?:[:：.—–-]|$)", re.I)
_ADMITTED = re.compile(
    r"\bI(?: could| can| did| do| was| am|'m)? ?(?:not|n't|'t|unable to)(?: able to)? "
    r"(?:find|locate|see any|know\b|have (?:any |enough |that |the )?information)"
    r"|\b(?:documents?|passages?|folder|files?|context|sources?)(?: provided)? (?:do|does|did) ?(?:not|n't) "
    r"(?:contain|mention|say|state|include|provide|specify|cover|answer|hold)"
    r"|\b(?:is|found|have) no (?:relevant )?(?:information|mention)"
    r"|(?:没有|未|无法)找到|找不到|(?:没有|未)提[到及]|찾을 수 없|찾지 못",
    re.I,
)
_INQUIRY = re.compile(r"[?？]|^\W*(?:who|what|when|where|which|why|how|explain|tell me|name|define)\b", re.I)
_POLITE = re.compile(r"\b(?:can|could|would) you(?: please)? (?:tell|explain)|\bdo you know", re.I)
_ABOUT_THE_CONVERSATION = re.compile(
    r"\b(?:your?|yourself|that|it|previous\w*|earlier|before|above|again|so far|summar\w+|translat\w+)\b"
    r"|你|刚才|总结|翻译|당신|방금|요약|번역|안녕",
    re.I,
)
_NAME = re.compile(r"(?<=[a-z,] )\**[A-Z]\w+")


@dataclass(frozen=True)
class Checked:
    """An answer's final text, the sources that it rests on, and what none of them holds."""

    text: str
    sources: list[Source]
    unverified: list[str]
    not_found: bool = False


def check(
    question: str,
    text: str,
    sources: Sequence[Source],
    calls: Sequence[Call],
    *,
    earlier: Sequence[str] = (),
    strict: bool = False,
) -> Checked:
    """Check a model's text against all that it was shown. `earlier` texts vouch for figures as the question does.

    `strict` is for a small model: what its sources do not support gives way to the sources themselves.
    """
    given = [question, *earlier, *(call.result for call in calls if _vouches(call))]
    given += [written(call.name, call.arguments) for call in calls if call.outcome == "denied"]
    given += [vouching_text(source) for source in sources if source.call]
    text, cited = resolve(text, {source.n for source in sources})
    if _admits(text):
        return _admission(text, sources, cited, given)

    text, attached = attach(text, sources, cited, question)
    used = _numbered(sources, cited | attached)
    unverified = unverified_figures(text, [*given, *map(vouching_text, used)])
    results = [source for call in calls for source in call.sources if call.name != "search_documents"]
    worked = any(call.name != "search_documents" for call in calls)
    passages = [source for source in sources if not source.call]
    known = [*given, *map(vouching_text, sources)]
    invented = not (used or worked) and _from_memory(question, text, known)

    if strict and (unverified or invented):
        return _instead([source for source in results if source.call], used, question, passages)
    if invented and not relevant(question, passages):
        return nothing_found(sources)
    # A summary, or a bare "yes", matches no one source, and rests on what the model was given to read.
    fallback = relevant(question, passages)[:1] if strict and not (used or worked) else results
    return Checked(text, used or fallback, unverified)


def nothing_found(sources: Sequence[Source], text: str = NOT_FOUND) -> Checked:
    """The answer to a question that nothing answers, with the nearest passages."""
    nearest = [source for source in sources if not source.call][:NEAREST]
    listed = ["The nearest passages:", *map(quoted, map(_excerpt, nearest))] if nearest else []
    return Checked("\n\n".join([text, *listed]), nearest, [], not_found=True)


def _vouches(call: Call) -> bool:
    # Passages vouch only where they are cited, and an invalid call's result only echoes the model's arguments.
    return call.outcome != "invalid" and all(source.call for source in call.sources)


def _admits(text: str) -> bool:
    """Whether the text says that nothing was found: as instructed, or in its own words and with no more to tell."""
    opening, *rest = re.split(r"(?<=[.!?])\s+|(?<=。)|\bbut\b(?!\s+(?:I|the)\b)", text.replace("’", "'"), maxsplit=1)
    in_own_words = _ADMITTED.search(opening) and not (CITATION.search(text) or re.search(r"\d", "".join(rest)))
    return bool(_MARKED.match(text) or in_own_words)


def _admission(text: str, sources: Sequence[Source], cited: set[int], given: Sequence[str]) -> Checked:
    text = text.strip() if _MARKED.sub("", text, count=1).strip() else NOT_FOUND
    near = nothing_found(sources, text)
    shown = _numbered(sources, cited) or near.sources
    unverified = unverified_figures(text, [*given, *map(vouching_text, shown)])
    return Checked(text if cited else near.text, shown, unverified, not_found=True)


def _from_memory(question: str, text: str, known: Sequence[str]) -> bool:
    """Whether the text answers a question of fact with something that the model was never shown."""
    asked = frozenset(word for word in topic(question) if not any(map(str.isdigit, word)))
    if not asked or not _INQUIRY.search(question) or _ABOUT_THE_CONVERSATION.search(_POLITE.sub("", question)):
        return False
    if unverified_figures(text, [question]):
        # Figures show what was read even where the words are a translation.
        return bool(unverified_figures(text, known))
    new = topic(text).difference(*map(topic, known))
    takes_up_the_question = len(asked & topic(text)) * 2 >= len(asked)
    return bool(new & topic(" ".join(_NAME.findall(text))) or (new and takes_up_the_question))


def _instead(results: list[Source], used: list[Source], question: str, passages: list[Source]) -> Checked:
    shown = results + [source for source in used if not source.call]
    shown += [] if results else relevant(question, passages)[:2]
    if not shown:
        return nothing_found(passages)
    shown = _numbered(shown, {source.n for source in shown})
    return Checked("\n\n".join([PASSAGES_INSTEAD, *map(quoted, shown)]), shown, [])


def _numbered(sources: Sequence[Source], numbers: set[int]) -> list[Source]:
    by_number = {source.n: source for source in sources}
    return [by_number[n] for n in sorted(numbers)]


def _excerpt(source: Source) -> Source:
    return replace(source, text=clipped(source.text.strip().lstrip("# "), EXCERPT))

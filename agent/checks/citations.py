"""Finds the source of each sentence that the model left without one."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from ..records import Source
from .figures import Figure, find_figures, held
from .markers import CITATION, CODE
from .relevance import topic

# The share of a sentence's words that its source must hold; and what holding its figures adds in a contest.
SUPPORT = 0.5
FIGURE_BONUS = 0.25

_MARKERS = r"[\"”’)*]*(?: ?\[\d+\])*"
_SENTENCE_END = re.compile(
    rf"(?<!\b[A-Z])(?<!\b[A-Z][a-z])[.!?]{_MARKERS}(?= +[^\sa-z\d\[|])|[。！？]{_MARKERS}|(?<=[^\s|])(?=[ \t\r|]*$)",
    re.M,
)


def attach(text: str, sources: Sequence[Source], cited: Collection[int], question: str) -> tuple[str, set[int]]:
    """The text with markers for supporting sources that it does not cite yet, and their numbers."""
    asked = topic(question)
    # Of two sources that fit alike, the one that is cited already wins.
    in_order = sorted(sources, key=lambda source: source.n not in cited)
    attached: set[int] = set()
    parts: list[str] = []
    done = 0
    for start, end in _sentences(text):
        supporting = _supporting(text[start:end], in_order, question, asked)
        if numbers := [source.n for source in supporting if source.n not in cited]:
            parts += [text[done:end], "" if text[end - 1] == "]" else " ", *(f"[{n}]" for n in numbers)]
            attached.update(numbers)
            done = end
    return "".join(parts) + text[done:], attached


def vouching_text(source: Source) -> str:
    """All that a source tells the model. A call's arguments are the model's own words, so they are left out."""
    return "\n".join(
        (source.path, f"page {source.page}" if source.page else "", source.sheet or "", source.heading, source.text)
    )


def _sentences(text: str) -> Iterator[tuple[int, int]]:
    prose = CODE.sub(lambda code: (" " if code[0].startswith("```") else "x") * len(code[0]), text)
    start = 0
    for stop in _SENTENCE_END.finditer(prose):
        if sentence := prose[start : stop.end()].lstrip():
            yield stop.end() - len(sentence), stop.end()
        start = stop.end()


def _supporting(sentence: str, sources: Sequence[Source], question: str, asked: frozenset[str]) -> list[Source]:
    """The sources to add to one sentence: its best, if it cites none, and others that hold its figures."""
    words = _without_numbers(topic(sentence))
    stated = find_figures(sentence)
    figures = [figure for figure in stated if not held(figure, [question])]
    own = set(map(int, CITATION.findall(sentence)))
    chosen = [source for source in sources if source.n in own]
    first = len(chosen)

    def fit(source: Source) -> tuple[float, int]:
        holds = sum(_holds(source, figure) for figure in figures) / max(1, len(figures))
        return _share(words, source) + FIGURE_BONUS * holds, len(asked & _words(source))

    def supports(source: Source) -> bool:
        # Words that only repeat the question show that a source is on the subject, not that it says this.
        on_subject = len((words | asked) & _words(source)) >= min(2, len(words) + len(asked))
        if not words:
            return on_subject and any(_holds(source, figure) for figure in figures)
        return on_subject and min(_share(words, source), _share(words - asked, source)) >= SUPPORT

    def completes(source: Source) -> bool:
        left = (words - asked).difference(*map(_words, chosen))
        return len(left & _words(source)) >= max(1 if source.call else 3, SUPPORT * len(left))

    def add_best(candidates: Iterable[Source]) -> None:
        chosen.extend(sorted(candidates, key=fit, reverse=True)[:1])

    if not chosen:
        holding = [source for source in sources if figures and all(_holds(source, one) for one in figures)]
        if any(source.call for source in holding):
            add_best(source for source in holding if source.call or supports(source))
        else:
            add_best(filter(supports, sources))
        add_best(filter(completes, sources if chosen else ()))
    # "T-101 is open" only repeats the question's words, and still comes from the result that names T-101.
    for name in (figure for figure in stated if not (own or figure.amount or figure in figures)):
        if not any(_holds(source, name) for source in chosen):
            add_best(source for source in sources if source.call and _holds(source, name))
    for figure in figures:
        if not any(_holds(source, figure) for source in chosen):
            # Any passage may hold a number by chance. One that counts also accounts for more of the words.
            left = (words or asked).difference(*map(_words, chosen))
            add_best(
                source
                for source in sources
                if _holds(source, figure)
                and (source.call or (left & _words(source) and _share(words | asked, source) >= SUPPORT / 2))
            )
    return chosen[first:]


def _holds(source: Source, figure: Figure) -> bool:
    return held(figure, [vouching_text(source)])


def _share(words: frozenset[str], source: Source) -> float:
    return len(words & _words(source)) / len(words) if words else 1


def _words(source: Source) -> frozenset[str]:
    return topic(f"{vouching_text(source)}\n{source.call or ''}".replace("_", " "))


def _without_numbers(words: frozenset[str]) -> frozenset[str]:
    return frozenset(word for word in words if not any(map(str.isdigit, word)))

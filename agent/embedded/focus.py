"""The few sentences worth showing to a model that reads slowly and is easily led astray."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...storage.reranker import relevance
from ..checks.relevance import topic
from ..records import Source

CHARACTERS = 600
CANDIDATES = 10
_BREAK = re.compile(
    r"(?<!\b[A-Z])(?<!\b[A-Z][a-z])[.!?][\"”’)]*\s+(?=[^a-z|])(?![^\n]*\|)|\n\s*(?=[-*|#]|\d+\. )|\n\n+|[。！？]"
)


@dataclass(frozen=True)
class Focus:
    """Passages cut down to a few sentences, and the one sentence that the relevance model rates highest."""

    excerpts: Sequence[Source] = ()
    best: Source | None = None


def focus(question: str, passages: Sequence[Source], follow_up: str = "") -> Focus:
    """The passages (best first), cut down to the sentences that bear most on the question and their neighbours."""
    room = CHARACTERS
    pieces = {(n, at): one[:room] for n, each in enumerate(passages) for at, one in enumerate(_sentences(each.text))}
    if own := topic(follow_up):
        # Asked "And in Paris?", the model would answer the question before it again, given the chance.
        pieces = {place: one for place, one in pieces.items() if own <= topic(one)} or pieces
    if not pieces:
        return Focus()
    asked = topic(question)
    likely = sorted(pieces, key=lambda place: -len(asked & topic(pieces[place])) - (place[0] == 0))[:CANDIDATES]
    scores = dict(zip(likely, relevance(question, [pieces[place] for place in likely]), strict=True))
    ranked = sorted(likely, key=lambda place: -scores[place] - 2 * (place[0] == 0))
    wanted = [place for place in ranked[:3] if scores[place] > scores[ranked[0]] - 4]
    # The sentence before says who "he" is; the one after often holds the answer.
    wanted += [(which, at + step) for which, at in wanted[:2] for step in (-1, 1)]
    chosen: set[tuple[int, int]] = set()
    for place in wanted:
        if place in pieces and place not in chosen and len(pieces[place]) <= room:
            chosen.add(place)
            room -= len(pieces[place])
    kept = [" ".join(pieces[place] for place in sorted(chosen) if place[0] == n) for n in range(len(passages))]
    excerpts = [replace(passage, text=text) for passage, text in zip(passages, kept, strict=True) if text]
    return Focus(excerpts, replace(passages[ranked[0][0]], text=pieces[ranked[0]]))


def _sentences(text: str) -> list[str]:
    ends = [found.end() for found in _BREAK.finditer(text)]
    cut = (text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True))
    sentences: list[str] = []
    header: list[str] = []
    for one in (" ".join(one.split()) for one in cut if one.strip()):
        cells = [cell.strip() for cell in one.strip("|").split("|")] if one.startswith("|") else []
        if not cells:
            sentences.append(re.sub(r"^#+ (.*)", r"\1:", one))
        elif header and one.strip("|-: "):
            # A row must make sense without the rest of its table.
            sentences.append(", ".join(f"{name}: {cell}" for name, cell in zip(header, cells, strict=False)) + ".")
        header = (header or cells) if cells else []
    return sentences

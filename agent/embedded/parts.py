"""A question as the simple questions in it. Asked two things at once, a small model answers one."""

import re
from dataclasses import dataclass

from ..checks.relevance import topic

_WH = r"what|which|who|whom|whose|when|where|why|how"
_AUXILIARY = r"is|are|was|were|do|does|did|can|could|may|must|should|will|would|has|have"
_ORDER = r"tell|show|list|give|find|check|explain|look up|please"
_JOINT = re.compile(
    rf"(?<=\?)\s+(?:(?:and|also),? )?(?=\w)"
    rf"|(?:[,;]? and|[,;] (?:but|also)|;|\.(?: (?:also|and|then),?)?) (?:then |also )?(?:if so,? )?"
    rf"(?=(?:(?:to|by|for|in|at) )?(?:{_WH}|{_ORDER})(?![\w-]))"
    rf"|,? and (?=(?:{_AUXILIARY}) (?:i|we|it|they|there|the|our|my|\S*\d)\w*\b)",
    re.IGNORECASE,
)
_ASKS = re.compile(rf"\W*(?:(?:to|by|for|in|at) )?(?:{_WH}|{_AUXILIARY})\b", re.IGNORECASE)
_OPENS = re.compile(rf"{_ASKS.pattern}|\W*(?:{_ORDER})\s", re.IGNORECASE)
_REQUESTS = re.compile(r"\W*(?:can|could|will|would) you\b", re.IGNORECASE)
_POINTS_BACK = re.compile(
    r"^\W*(?:and|what about|how about|(?:to|by|for|in|at) (?:which|what|whom|how))\b"
    r"|\b(?:its?|they|them|their|he|she|his|her|those|same|such an?|next|then)\b"
    r"|\b(?:that|this|there)\W*$|\b(?:is|does|for|of|in|about) that\b",
    re.IGNORECASE,
)
MOST_PARTS = 3


@dataclass(frozen=True)
class Part:
    """One question. `before` is the question that it cannot be understood without, if any."""

    text: str
    before: str = ""

    @property
    def whole(self) -> str:
        return f"{self.before} {self.text}".strip()

    @property
    def only_asks(self) -> bool:
        """Whether it wants to know something, rather than to have something done."""
        return bool(_ASKS.match(self.text)) and not _REQUESTS.match(self.text)


def split(question: str, previous: str = "") -> list[Part]:
    """The parts of a question. `previous` is the conversation's question before it."""
    question = " ".join(question.split())
    texts: list[str] = []
    start = 0
    for joint in _JOINT.finditer(question):
        text, rest = question[start : joint.start()], question[joint.end() :]
        # Before "and tell me" stands an order, whatever its verb. Before a full stop may stand a mere statement.
        ordered = " and " in joint[0] and not re.match(rf"(?:{_AUXILIARY})\b", rest, re.IGNORECASE)
        both_ask = (_OPENS.match(text) or ordered) and _OPENS.match(rest)
        # "When and where" is one question, and "and why?" is none.
        if both_ask and min(len(text.split()), len(rest.split())) > 2 and len(texts) + 1 < MOST_PARTS:
            texts.append(text + ("" if text.endswith("?") else "?" if _ASKS.match(text) else "."))
            start = joint.end()
    parts: list[Part] = []
    for text in [*texts, question[start:]]:
        leans = _POINTS_BACK.search(text) or not topic(text)
        parts.append(Part(text[:1].upper() + text[1:], previous if leans else ""))
        previous = parts[-1].text
    return parts

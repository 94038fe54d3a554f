"""A question as the simple questions in it. Asked two things at once, a small model answers one."""

import re
from dataclasses import dataclass

from ..relevance import topic

_WH = r"what|which|who|whom|whose|when|where|why|how"
_AUXILIARY = r"is|are|was|were|do|does|did|can|could|may|must|should|will|would|has|have"
_ORDER = r"tell|show|list|give|find|check|explain|look up|please"
_JOINT = re.compile(
    rf"(?<=\?)\s+(?:(?:and|also),? )?(?=\w)"
    rf"|(?:[,;]? and|[,;] (?:but|also)|;|\.(?: (?:also|and|then),?)?) (?:then |also )?(?:if so,? )?"
    rf"(?=(?:(?:to|by|for|in|at) )?(?:{_WH}|{_ORDER})\b)"
    rf"|,? and (?=(?:{_AUXILIARY}) (?:i|we|it|they|there|the|our|my|\S*\d)\w*\b)",
    re.IGNORECASE,
)
_ASKS = re.compile(rf"\W*(?:(?:to|by|for|in|at) )?(?:{_WH}|{_AUXILIARY})\b", re.IGNORECASE)
_COMMANDS = re.compile(r"\W*(?!(?:the|an?|i|we|my|our|in|if|given|there|this|it)\b)", re.IGNORECASE)
_REQUESTS = re.compile(r"\W*(?:can|could|will|would) you\b", re.IGNORECASE)
_POINTS_BACK = re.compile(
    r"^\W*(?:and|what about|how about)\b|\b(?:its?|they|them|their|he|she|his|her|those|same|such an?|next|then)\b"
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
        stands_alone = len(text.split()) > 2 and (_ASKS.match(text) or _COMMANDS.match(text) or "?" in text)
        # "Answer in one word." is no question of its own, nor is "and why?".
        asks_more = len(rest.split()) > 2 and (joint[0].strip() or "?" in rest)
        if stands_alone and asks_more and len(texts) + 1 < MOST_PARTS:
            texts.append(text + ("" if text.endswith("?") else "?" if _ASKS.match(text) else "."))
            start = joint.end()
    parts: list[Part] = []
    for text in [*texts, question[start:]]:
        leans = _POINTS_BACK.search(text) or not topic(text)
        parts.append(Part(text[:1].upper() + text[1:], previous if leans else ""))
        previous = parts[-1].text
    return parts

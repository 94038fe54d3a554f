"""Citation markers: a model's, brought to the one form [1][2], and those before the sources that we quote."""

import re
import textwrap
from collections.abc import Collection

from ..records import Source

CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`", re.S)
CITATION = re.compile(r"\[([1-9]\d{0,3})\]")

_NAME = r"(?:(?:sources?|passages?|doc(?:ument)?s?|results?|ref|cite)[ :#]{0,2}|\^)?"
_REMARK = r"†[^\]】\n]{0,40}|, (?:page|p\.) ?\d+"
_ONE = rf"{_NAME}[1-9]\d{{0,3}}(?:[-–]\d{{1,4}})?"
_MARKER = rf"(?:\[\[{_ONE}\]\]|[\[【［]{_ONE}(?:(?: ?[,;，、] ?| and ){_ONE})*(?:{_REMARK})?[\]】］])"
# A run of markers such as [1], [1, 2], [1-3], [^1], [Source 1], [1, p. 4], [[1]] and 【1†policy】, outside code.
_WRITTEN = re.compile(rf"(?P<code>{CODE.pattern})|(?P<space> ?)(?P<markers>{_MARKER}+)", re.S | re.I)
_LONGEST_RANGE = 20


def resolve(text: str, known: Collection[int]) -> tuple[str, set[int]]:
    """The text with markers in one form and without those that point at nothing, and the numbers left."""
    cited: set[int] = set()

    def rewrite(match: re.Match[str]) -> str:
        if match["code"]:
            return match[0]
        numbers: list[int] = []
        for first, last in re.findall(r"(\d+)(?:[-–](\d+))?", re.sub(_REMARK, "", match["markers"], flags=re.I)):
            numbers += range(int(first), min(int(last or first), int(first) + _LONGEST_RANGE) + 1)
        alive = [n for n in dict.fromkeys(numbers) if n in known]
        # [2024] and [120, 450] are a year and a list.
        if not alive and min(numbers, default=0) >= (100 if len(numbers) > 1 else 1000):
            return match[0]
        cited.update(alive)
        return match["space"] + "".join(f"[{n}]" for n in alive) if alive else ""

    return _WRITTEN.sub(rewrite, text), cited


def uncited(text: str) -> str:
    """A document's or a tool's text, in which its own [3] cannot pass for a citation of ours."""
    return CITATION.sub(r"(\1)", text)


def block_quote(text: str) -> str:
    return textwrap.indent(uncited(text.strip()), "> ", lambda _: True)


def quoted(source: Source) -> str:
    """A source under its marker and its label."""
    return f"[{source.n}] {uncited(source.label)}\n{block_quote(source.text)}"

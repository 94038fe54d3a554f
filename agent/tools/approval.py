"""Approval of side effects: the prompt, and where the arguments came from."""

import json
import re
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any

from ..records import Approval, Json, Source
from ..schemas import leaves

Approve = Callable[[Approval], bool | Awaitable[bool]]


class Denied(Exception):
    """A call that must not run, with the reason for the model and the user."""


def prompt(call: Approval) -> bool:
    """Ask at the terminal or in the notebook. With nobody to ask, deny."""
    in_notebook = _in_notebook()
    if not in_notebook and not (sys.stdin and sys.stdin.isatty()):
        raise Denied(
            f"{call.name} has side effects, and there is nobody to approve it. To allow it, pass "
            f"--allow {call.name} or approve=, or mark it @tool(read_only=True) if it changes nothing."
        )
    lines = [f"The model wants to run {call.name}, which has side effects."]
    for name, value in call.arguments.items():
        lines.append(f"  {name} = {json.dumps(value, ensure_ascii=False)}")
        if name in call.flagged:
            lines.append(f"    ! This came from {call.flagged[name]}, not from you.")
    text = "\n".join(map(visible, lines))
    question = "Run it? [y/N] "
    try:
        if in_notebook:
            print(text, flush=True)
            return input(question).strip().lower() in ("y", "yes")
        print(text, question, sep="\n", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")
    except EOFError:
        return False


def visible(text: str) -> str:
    """The text with escapes in place of hidden characters, so that the user sees exactly what would run."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def flagged(arguments: Json, said: Sequence[str], sources: Sequence[Source]) -> dict[str, str]:
    """For each argument with a value that the user never said, the source that holds it."""
    found: dict[str, str] = {}
    for name, argument in arguments.items():
        for value in _values(argument):
            pattern = re.compile(rf"(?<![a-z0-9]){re.escape(_folded(value))}(?![a-z0-9])")
            if not any(pattern.search(_folded(text)) for text in said):
                holders = (source for source in sources if pattern.search(_folded(source.text)))
                if holder := next(holders, None):
                    found.setdefault(name, holder.label)
    return found


def _values(argument: object) -> Iterator[str]:
    """Each string and number, and each address or identifier inside a longer string."""
    for value in leaves(argument):
        if isinstance(value, str) and value.strip():
            yield value
            yield from (word.strip(".,;:!?()'\"") for word in value.split()[:500] if re.search(r"@|://|\d\d", word))
        elif isinstance(value, int | float) and not isinstance(value, bool):
            yield str(value).removesuffix(".0")


def _folded(text: str) -> str:
    """The text without the differences that copying a value brings: case, spacing and 1,500.50 for 1500.5."""
    text = re.sub(r"(?<=\d),(?=\d{3})", "", " ".join(text.casefold().split()))
    return re.sub(r"(\.\d*[1-9])0+\b", r"\1", text)


def _in_notebook() -> bool:
    ipython: Any = sys.modules.get("IPython")
    kernel = getattr(ipython and ipython.get_ipython(), "kernel", None)
    return bool(getattr(kernel, "_allow_stdin", False))

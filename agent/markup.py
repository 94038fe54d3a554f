"""Answers and passages as HTML in which the words of models and documents stay text."""

import re
from collections.abc import Callable, Iterable, Sequence
from html import escape
from itertools import groupby
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from .checks.figures import unverified_spans
from .checks.markers import CITATION

# Noncharacters, which carry the bounds of a mark through Markdown and escaping.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_BLANK_BOUNDS = str.maketrans(_OPEN + _CLOSE, "  ")
_UNVERIFIED = '<mark class="unverified" title="Found in no cited source">'
_MARKER = re.compile(f" ?{CITATION.pattern}")
_HEADING = re.compile(r"#{1,6} ")
_RULE = re.compile(r"\|(?: *:?-+:? *\|)+")
_CELL = re.compile(r"(?<=\|)(?:\\\||[^|])*(?=\|)")


def _text(_: object, tokens: Sequence[Token], at: int, __: object, env: Any) -> str:
    return _MARKER.sub(env["cite"], escape(tokens[at].content))


def _fence(_: object, tokens: Sequence[Token], at: int, *__: object) -> str:
    return f"<pre><code>{escape(tokens[at].content)}</code></pre>\n"


# An injected link or image could carry a folder's text to another host, so both stay as they were written.
_markdown = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table")
_markdown.disable(["link", "image", "autolink", "reference", "entity"])
_markdown.add_render_rule("text", _text)
_markdown.add_render_rule("fence", _fence)


def prose_html(text: str, unverified: Iterable[str] = (), cite: Callable[[int], str | None] = lambda _: None) -> str:
    """A model's Markdown, with unverified figures marked. `cite` gives the HTML that stands for the marker [n]."""

    def marker(written: re.Match[str]) -> str:
        return (cite(int(written[1])) or written[0]).translate(_BLANK_BOUNDS)

    text = text.translate(_BLANK_BOUNDS)
    for start, end in reversed(unverified_spans(text, unverified)):
        text = f"{text[:start]}{_OPEN}{text[start:end]}{_CLOSE}{text[end:]}"
    return _markdown.render(text, {"cite": marker}).replace(_OPEN, _UNVERIFIED).replace(_CLOSE, "</mark>")


def passage_html(text: str, marked: tuple[int, int] = (0, 0)) -> str:
    """Text that was read from a file, word for word, with its headings and tables. `marked` is a span to highlight."""

    def part(start: int, end: int) -> str:
        low, high = (min(max(bound, start), end) for bound in marked)
        inside = escape(text[low:high])
        return (
            escape(text[start:low]) + (f"<mark>{inside}</mark>" if inside.strip() else inside) + escape(text[high:end])
        )

    def row(line: re.Match[str], tag: str) -> str:
        cells = (part(*cell.span()).replace("\\|", "|") for cell in _CELL.finditer(text, *line.span()))
        return f"<tr>{''.join(f'<{tag}>{cell}</{tag}>' for cell in cells)}</tr>"

    blocks: list[str] = []
    for kind, group in groupby(re.finditer(r"(?m)^.*$", text), key=lambda line: _kind(line[0])):
        lines = list(group)
        if kind == "table":
            head = next((at for at, line in enumerate(lines) if _RULE.fullmatch(line[0])), 0)
            rows = (row(line, "th" if at < head else "td") for at, line in enumerate(lines) if not head or at != head)
            blocks.append(f"<table>{''.join(rows)}</table>")
        elif kind == "heading":
            blocks += [f"<p><b>{part(text.index(' ', line.start()) + 1, line.end())}</b></p>" for line in lines]
        elif kind == "prose":
            blocks.append(f"<p>{part(lines[0].start(), lines[-1].end())}</p>")
    return f'<div class="passage">{"".join(blocks)}</div>'


def _kind(line: str) -> str:
    if line.startswith("| ") and line.endswith(" |"):
        return "table"
    return "heading" if _HEADING.match(line) else "prose" if line.strip() else "blank"

"""Web pages: what a browser shows, without scripts, styles, menus and link targets."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path

from ...storage import Document, Page
from . import markdown
from .text import decode

_UNSEEN = frozenset(["script", "style", "template", "svg", "nav", "xml", "ix:header", "annotation", "rp"])
_BLOCK = re.compile(
    r"h[1-6]|p|div|li|[uod]l|d[td]|pre|hr|blockquote|section|article|aside|header|footer|main|nav|form|"
    r"figure|figcaption|caption|address|details|summary|fieldset|legend|center|title|body"
)


@dataclass
class _Flow:
    """The text of the page, or of one cell."""

    blocks: list[str] = field(default_factory=list[str])
    words: list[str] = field(default_factory=list[str])


@dataclass
class _Table:
    outside: _Flow
    cells: markdown.Spans[_Flow] = field(default_factory=markdown.Spans[_Flow])
    header: int = 0


def read(path: Path) -> Document:
    return Document((Page(None, to_markdown(decode(path.read_bytes()))),))


def to_markdown(html: str) -> str:
    # At each tag or comment that never ends, the parser would search all the rest again.
    for start, end in (("<!--", "-->"), ("<", ">")):
        closed, mark, rest = html.rpartition(end)
        html = closed + mark + rest.replace(start, f"&lt;{start[1:]}")
    page = _Page()
    page.feed(html.replace("\r\n", "\n").replace("\r", "\n"))
    return page.finish()


class _Page(HTMLParser):
    """Writes as it parses, with no tree: unclosed tags, which mail is full of, then cost no recursion."""

    def __init__(self) -> None:
        super().__init__()
        self._flow = _Flow()
        self._tables: list[_Table] = []
        self._lists: list[int | None] = []
        self._unseen = ""
        self._marker = ""
        self._level = 0
        self._verbatim = False

    def finish(self) -> str:
        self.close()
        while self._tables:
            self._end_table()
        self._end_block()
        return markdown.paragraphs(self._flow.blocks)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("body", "main", "article"):
            self._unseen = ""  # Whatever was left unclosed must not hide the content.
        if self._unseen or tag in _UNSEEN:
            self._unseen = self._unseen or tag
        elif _BLOCK.fullmatch(tag):
            self._start_block(tag, dict(attrs))
        elif tag == "table":
            self._end_block()
            self._tables.append(_Table(self._flow))
        elif tag == "tr" and self._tables:
            self._tables[-1].cells.rows.append([])
        elif tag in ("td", "th") and self._tables:
            self._start_cell(self._tables[-1], tag, dict(attrs))
        elif tag == "br":
            self._flow.words.append("\n")
        elif tag == "sup" and self._flow.words and self._flow.words[-1][-1:].isdigit():
            self._flow.words.append("^")
        elif tag in ("img", "option", "button"):
            self._flow.words.append(f" {dict(attrs).get('alt') or ''} ")

    def handle_endtag(self, tag: str) -> None:
        if self._unseen:
            self._unseen = "" if tag == self._unseen else self._unseen
        elif tag == "table" and self._tables:
            self._end_table()
        elif _BLOCK.fullmatch(tag):
            self._end_block()
            if tag in ("ul", "ol") and self._lists:
                self._lists.pop()
            if tag == "li":
                self._marker = ""
            if tag == "pre":
                self._verbatim = False
            if tag[1:].isdigit():
                self._level = 0

    def handle_data(self, data: str) -> None:
        if self._unseen:
            return
        words = self._flow.words
        if words and words[-1] == "^" and data[:1].isalpha():
            words.pop()  # An ordinal, such as 1st: only a raised digit could pass for part of the number.
        words.append(data if self._verbatim else data.replace("\n", " "))

    def _start_block(self, tag: str, attributes: dict[str, str | None]) -> None:
        self._end_block()
        if tag in ("ul", "ol"):
            self._lists.append(_number(attributes.get("start")) if tag == "ol" else None)
        elif tag == "li":
            number = self._lists[-1] if self._lists else None
            self._marker = "  " * min(len(self._lists) - 1, 8) + ("-" if number is None else f"{number}.")
            if number is not None:
                self._lists[-1] = number + 1
        elif tag == "pre":
            self._verbatim = True
        elif tag[1:].isdigit():
            self._level = int(tag[1])

    def _end_block(self) -> None:
        text, blocks = "".join(self._flow.words), self._flow.blocks
        self._flow.words.clear()
        if not text.strip():
            return
        if self._verbatim:
            blocks.append(markdown.code(text))
            return
        text = "\n".join(" ".join(line.split()) for line in text.strip().split("\n"))
        if self._level:
            blocks.append(markdown.heading(self._level, text))
        else:
            blocks.append(markdown.item(self._marker, text) if self._marker else markdown.plain(text))
        self._marker, self._level = "", 0

    def _start_cell(self, table: _Table, tag: str, attributes: dict[str, str | None]) -> None:
        self._end_block()
        self._flow, self._marker = _Flow(), ""
        if not table.cells.rows:
            table.cells.rows.append([])
        table.cells.add(self._flow, _number(attributes.get("colspan")), _number(attributes.get("rowspan")))
        row, number = table.cells.rows[-1], len(table.cells.rows)
        if table.header >= number - 1 and len(row) > 1:
            table.header = number if tag == "th" else number - 1

    def _end_table(self) -> None:
        self._end_block()
        table = self._tables.pop()
        rows = [[markdown.paragraphs(cell.blocks) if cell else "" for cell in row] for row in table.cells.rows]
        self._flow = table.outside
        self._flow.blocks.append(markdown.grid(rows, min(table.header, 3)))


def _number(value: str | None) -> int:
    return int(value) if value and value.isdecimal() and len(value) < 10 else 1

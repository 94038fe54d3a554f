"""Writes anydoc's model of a document as Markdown. Its own Markdown is full of emphasis, links and escapes."""

import io
import zipfile
from pathlib import Path

import anydoc

from ...storage import Unreadable
from . import markdown
from .container import TOO_LARGE

_ROMAN = [
    *[(1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l")],
    *[(40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")],
]


def parse(data: bytes) -> anydoc.Document:
    try:
        return anydoc.to_document(data)
    except anydoc.ResourceLimitError as error:
        raise Unreadable(TOO_LARGE) from error


def content_of(path: Path) -> bytes:
    with zipfile.ZipFile(path) as package:
        return package.read("content.xml")


def with_content(path: Path, content: bytes) -> bytes:
    """An OpenDocument package with another content.xml, and without its pictures."""
    copy = io.BytesIO()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(copy, "w") as target:
        for name in sorted({"mimetype", "styles.xml", "META-INF/manifest.xml"} & set(source.namelist())):
            target.writestr(name, source.read(name))
        target.writestr("content.xml", content)
    return copy.getvalue()


class Writer:
    """Numbers the footnotes of one document, so that each mark in the text leads to its note."""

    def __init__(self, document: anydoc.Document) -> None:
        self._notes = document.notes
        self._numbers = {note.id: n for n, note in enumerate(self._notes, 1)}

    def write(self, blocks: list[anydoc.Block]) -> str:
        return markdown.paragraphs(map(self._block, blocks))

    def notes(self) -> str:
        return markdown.paragraphs(f"[^{n}]: {self.write(note.blocks)}" for n, note in enumerate(self._notes, 1))

    def _block(self, block: anydoc.Block) -> str:
        if block.kind == "heading":
            return markdown.heading(block.level or 1, self._inline(block.content))
        if block.kind == "paragraph":
            return markdown.plain(self._inline(block.content).strip())
        if block.kind == "code_block":
            return markdown.code(block.text or "")
        if (items := block.list) is not None:
            return self._list(items)
        if (table := block.table) is not None:
            rows = [[self._cell(slot.cell.blocks) if slot.cell else "" for slot in row] for row in table.grid]
            return markdown.grid(rows, table.header_rows)
        return block.text or self.write(block.blocks or [])

    def _cell(self, blocks: list[anydoc.Block]) -> str:
        # Slides keep even a cell's single word as a list.
        items = blocks[0].list if len(blocks) == 1 else None
        lone = items and items.marker == "bullet" and len(items.items) == 1
        return self.write(items.items[0].blocks if items and lone else blocks)

    def _list(self, items: anydoc.List) -> str:
        lines: list[str] = []
        for number, item in enumerate(items.items, items.start):
            blocks = item.blocks
            text = "\n".join(filter(None, map(self._block, blocks)))
            if text and blocks[0].kind != "list":
                text = markdown.item(item.marker_label or _marker(items.marker, number), text)
            lines.append(text)
        return "\n".join(filter(None, lines))

    def _inline(self, content: list[anydoc.Inline] | None) -> str:
        parts: list[str] = []
        for inline in content or []:
            if inline.kind == "note_ref":
                parts.append(f"[^{self._numbers.get(inline.note_id or '', '')}]")
            elif inline.kind == "checkbox":
                parts.append("[x] " if inline.checked else "[ ] ")
            elif inline.kind == "line_break":
                parts.append("\n")
            elif inline.kind == "image":
                parts.append(f" {inline.alt} " if inline.alt else "")
            elif inline.style and inline.style.strike and (inline.text or "").strip():
                parts.append(f"~~{inline.text}~~")
            else:
                parts.append(inline.text or self._inline(inline.content))
        return "".join(parts).replace("~~~~", "")


def _marker(style: str, number: int) -> str:
    """Clauses are cited by their labels, so "(b)" must not become "2."."""
    if style == "bullet":
        return "-"
    label = str(number)
    if style.endswith("alpha") and 0 < number < 100:
        label = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif style.endswith("roman") and 0 < number < 4000:
        label = ""
        for value, letters in _ROMAN:
            count, number = divmod(number, value)
            label += letters * count
    return f"{label.upper() if style.startswith('upper') else label}."

"""PowerPoint and OpenDocument slides. A slide is a page, and its speaker's notes follow it."""

import math
import re
import uuid
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import office_oxide

from ...storage import Document, Page, Unreadable
from . import blocks, markdown
from .container import identify
from .margins import comments, local_name

_PICTURES = "needs OCR: it is mostly pictures, which are not read in slides. Save the slides as PDF."
_EMU_PER_TWIP = 635
_FILE_NAME = re.compile(r".*\.\w{3,4}")
_SLIDE_START = re.compile(rb"<draw:page[\s/>]")


Node = dict[str, Any]


def read(path: Path) -> Document:
    kind = identify(path)
    if kind == ".odp":
        return Document(tuple(Page(n, text) for n, text in enumerate(_open_document(path), 1)))
    # office-oxide's Markdown and HTML leave out empty slides, which would renumber the rest.
    deck = office_oxide.Document.from_bytes(path.read_bytes(), "ppt" if kind == ".ppt" else "pptx").to_ir()
    pages: list[Page] = []
    pictured: list[int] = []
    for number, slide in enumerate(deck["sections"], 1):
        body, notes = _write(slide["elements"]), _write(slide.get("speaker_notes") or [])
        pages.append(Page(number, markdown.paragraphs([body, f"Notes: {notes}" if notes else ""])))
        areas, size = _picture_areas(slide["elements"]), slide.get("page_setup")
        whole = size["width_twips"] * size["height_twips"] * _EMU_PER_TWIP**2 if size else math.inf
        if areas and (not body or sum(areas) > whole / 2):
            pictured.append(number)
    if pictured and not any(page.text for page in pages):
        raise Unreadable(_PICTURES)
    return Document(tuple(pages), gaps=tuple(f"page {number} {_PICTURES}" for number in pictured))


def _write(elements: list[Node]) -> str:
    return markdown.paragraphs(map(_element, elements))


def _element(element: Node) -> str:
    content: Any = element.get("content") or []
    match element["type"]:
        case "heading":
            return markdown.heading(element["level"], _runs(content))
        case "paragraph":
            return markdown.plain(_runs(content).strip())
        case "code_block":
            return markdown.code(content)
        case "list":
            return _list(element)
        case "table":
            return _table(element["rows"])
        case "image":
            description = element.get("alt_text") or ""
            return "" if _FILE_NAME.fullmatch(description) else markdown.plain(description)
        case _:
            return _write(content)


def _runs(runs: list[Node]) -> str:
    return "".join("\n" if run["type"] == "line_break" else run.get("text", "") for run in runs)


def _list(element: Node) -> str:
    lines: list[str] = []
    for number, item in enumerate(element["items"], element.get("start_number") or 1):
        text = "\n".join(filter(None, [_write(item["content"]), item.get("nested") and _list(item["nested"])]))
        if text:
            lines.append(markdown.item(f"{number}." if element.get("ordered") else "-", text))
    return "\n".join(lines)


def _table(rows: list[Node]) -> str:
    spanned = markdown.Spans[str]()
    for row in rows:
        spanned.rows.append([])
        for cell in row["cells"]:
            spanned.add(_write(cell["content"]), cell["col_span"], cell["row_span"])
    return markdown.grid([[cell or "" for cell in row] for row in spanned.rows], 1)


def _picture_areas(elements: list[Node]) -> list[int]:
    areas: list[int] = []
    for element in elements:
        if element["type"] == "image":
            areas.append((element.get("display_width_emu") or 0) * (element.get("display_height_emu") or 0))
        elif element["type"] == "text_box":
            areas += _picture_areas(element["content"])
    return areas


def _open_document(path: Path) -> list[str]:
    """anydoc runs all slides together, so each is given a marker to split at."""
    marker = uuid.uuid4().hex
    box = f"<draw:frame><draw:text-box><text:p>{marker}</text:p></draw:text-box></draw:frame>".encode()
    content = blocks.content_of(path)
    # anydoc moves a slide's title to its start, so the marker is a slide of its own.
    marked = _SLIDE_START.sub(rb"<draw:page>" + box + rb"</draw:page>\g<0>", content)
    parsed = blocks.parse(blocks.with_content(path, marked))
    texts = blocks.Writer(parsed).write(parsed.blocks).split(marker)[1:]
    slides = [part for part in ElementTree.fromstring(content).iter() if local_name(part) == "page"]
    return [markdown.paragraphs([text.strip(), *comments(slide)]) for text, slide in zip(texts, slides, strict=True)]

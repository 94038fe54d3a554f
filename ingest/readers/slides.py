"""PowerPoint and OpenDocument slides. A slide is a page, and its speaker's notes follow it."""

import io
import re
import uuid
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import office_oxide

from ...storage import Document, Page
from . import blocks, markdown
from .container import identify
from .html import to_markdown
from .margins import comments, local_name

_SLIDE_START = re.compile(rb"<draw:page[\s/>]")


def read(path: Path) -> Document:
    kind = identify(path)
    if kind == ".odp":
        texts, gaps = _open_document(path), []
    else:
        deck = office_oxide.Document.from_bytes(path.read_bytes(), "ppt" if kind == ".ppt" else "pptx")
        slides = deck.to_html().split("<hr />")
        texts = [to_markdown(slide.replace('"speaker-notes">', '"speaker-notes">Notes:')) for slide in slides]
        gaps = [
            f"page {n} holds only pictures, which are not read in slides. Save it as PDF for OCR."
            for n, (slide, text) in enumerate(zip(slides, texts, strict=True), 1)
            if not text and "<img" in slide
        ]
    return Document(tuple(Page(n, text) for n, text in enumerate(texts, 1)), gaps=tuple(gaps))


def _open_document(path: Path) -> list[str]:
    """anydoc runs all slides together, so each is given a marker to split at."""
    marker = uuid.uuid4().hex
    box = f"<draw:frame><draw:text-box><text:p>{marker}</text:p></draw:text-box></draw:frame>".encode()
    marked = io.BytesIO()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(marked, "w") as target:
        content = source.read("content.xml")
        # anydoc moves a slide's title to its start, so the marker is a slide of its own.
        target.writestr("content.xml", _SLIDE_START.sub(rb"<draw:page>" + box + rb"</draw:page>\g<0>", content))
        for name in {"mimetype", "styles.xml", "META-INF/manifest.xml"} & set(source.namelist()):
            target.writestr(name, source.read(name))
    parsed = blocks.parse(marked.getvalue())
    texts = blocks.Writer(parsed).write(parsed.blocks).split(marker)[1:]
    slides = [part for part in ElementTree.fromstring(content).iter() if local_name(part) == "page"]
    return [markdown.paragraphs([text.strip(), *comments(slide)]) for text, slide in zip(texts, slides, strict=True)]

"""Word, OpenDocument text, RTF and EPUB, with their tables, notes, comments, headers and text boxes."""

import mimetypes
import re
from pathlib import Path

import office_oxide

from ...storage import Document, Page
from . import blocks, markdown
from .attachments import attach
from .container import identify
from .html import to_markdown
from .margins import margins

# anydoc skips these groups of RTF. Without its control word, a group is read as ordinary text.
_RTF_MARGIN = re.compile(rb"(?<!\\)\{\\(?:header|footer)[lrf]?(?![a-z])")
_RTF_COMMENT = re.compile(rb"(?<!\\)\{\\\*\\annotation(?![a-z])")
# It runs a comment's author, date and words into the sentence that the comment is about.
_ODT_COMMENT = re.compile(rb"<office:annotation[\s>].*?(?:</office:annotation>|\Z)", re.DOTALL)


def read(path: Path) -> Document:
    kind, data = identify(path), path.read_bytes()
    if kind == ".doc":
        # Of the two libraries, only office-oxide reads a binary file's headers, comments and text boxes.
        return Document((Page(None, to_markdown(office_oxide.Document.from_bytes(data, "doc").to_html())),))
    if kind == ".rtf":
        data = _RTF_COMMENT.sub(rb"{\\footnote Comment: ", _RTF_MARGIN.sub(b"{", data))
    if kind == ".odt" and _ODT_COMMENT.search(content := blocks.content_of(path)):
        data = blocks.with_content(path, _ODT_COMMENT.sub(b"", content))
    parsed = blocks.parse(data)
    writer = blocks.Writer(parsed)
    body = writer.write(parsed.blocks)
    text = markdown.paragraphs([body, writer.notes(), *(margins(path) if kind in (".docx", ".odt") else [])])
    if body:
        return Document((Page(None, text),))
    # Scanners and phones save pages as a document that holds nothing but pictures.
    pictures = (
        (f"picture {n}{mimetypes.guess_extension(asset.media_type) or ''}", asset.data)
        for n, asset in enumerate(parsed.assets, 1)
    )
    return attach(Document((Page(None, text),)), pictures)

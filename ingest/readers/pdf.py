"""PDF, through pdfium."""

from pathlib import Path

import pypdfium2 as pdfium

from ...storage import Document, Page


def read(path: Path) -> Document:
    with pdfium.PdfDocument(path) as pdf:
        texts = [page.get_textpage().get_text_bounded() for page in pdf]
    return Document(tuple(Page(n, text.replace("\r\n", "\n")) for n, text in enumerate(texts, 1)))

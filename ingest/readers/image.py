"""Photos, screenshots and scans, through OCR. The frames of a TIFF are its pages."""

import warnings
from pathlib import Path

from ...storage import Document, Page, Unreadable
from . import ocr
from .layout import Row
from .typeset import typeset

MAX_PIXELS = 150_000_000


def read(path: Path) -> Document:
    ocr.require()
    from PIL import Image, ImageOps, ImageSequence

    too_large = Unreadable(f"too large: it has over {MAX_PIXELS // 10**6} million pixels. Scale it down.")
    pages: list[list[Row]] = []
    unread: list[int] = []
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            for frame in ImageSequence.Iterator(image) if image.format == "TIFF" else [image]:
                if frame.width * frame.height > MAX_PIXELS:
                    raise too_large
                frame.draft("RGB", (ocr.LONGEST_SIDE, ocr.LONGEST_SIDE))
                picture = ImageOps.exif_transpose(frame).convert("RGBA")
                paper = Image.new("RGBA", picture.size, "white")
                rows, whole = ocr.recognise(Image.alpha_composite(paper, picture))
                pages.append(rows)
                unread += [] if whole else [len(pages)]
    except Image.DecompressionBombError as error:
        raise too_large from error
    if unread and not any(pages):
        raise Unreadable(ocr.UNKNOWN_SCRIPT)
    texts = typeset(pages)
    return Document(
        tuple(Page(n if len(texts) > 1 else None, text) for n, text in enumerate(texts, 1)),
        gaps=tuple(f"page {n} {ocr.UNKNOWN_SCRIPT}" for n in unread),
    )

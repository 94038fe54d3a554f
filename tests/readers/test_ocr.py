import io
import struct
import zlib

import pypdfium2 as pdfium
import pytest
from documents import pdf, put
from reading import document, refusal, text

pytest.importorskip("rapidocr")


def scan(*drawn):
    return pdfium.PdfDocument(pdf(drawn))[0].render(crop=(0, 300, 300, 0), scale=1.5).to_pil().convert("RGB")


def saved(image, kind, **options):
    image.save(data := io.BytesIO(), kind, **options)
    return data.getvalue()


def test_a_sideways_table_keeps_its_rows_and_its_short_figures():
    rows = [("Country", "People"), ("Austria", "8.9"), ("Czech Republic", "10.7")]
    image = scan(*(put(40 + 200 * c, 60 + 30 * r, row[c], 16) for r, row in enumerate(rows) for c in (0, 1)))
    read = text("a.png", saved(image.rotate(90, expand=True), "PNG"))
    assert read == "| Country | People |\n| --- | --- |\n| Austria | 8.9 |\n| Czech Republic | 10.7 |"


def test_a_scanned_page_of_a_mixed_pdf_is_read_on_its_page():
    with pdfium.PdfDocument(pdf([put(50, 50, "Cover letter")])) as mixed:
        strip = scan(put(40, 60, "The hotel limit is 150", 16)).crop((0, 0, 600, 220))
        mixed.import_pages(pdfium.PdfDocument(saved(strip, "PDF")))
        mixed.save(data := io.BytesIO())
    read = document("a.pdf", data.getvalue())
    assert [page.text for page in read.pages] == ["Cover letter", "The hotel limit is 150"]
    assert read.gaps == ()


def test_a_script_that_ocr_cannot_read_is_reported(shared):
    page = pdfium.PdfDocument(shared / "files/docs/pdf/korean-text-with-tables.pdf")[0]
    image = page.render(scale=2).to_pil()
    corner = image.crop((0, 0, image.width // 4, image.height // 2))
    assert refusal("a.png", saved(corner, "PNG")).startswith("needs OCR: its script")


@pytest.mark.parametrize("side", [13_000, 100_000])
def test_a_huge_image_is_refused_before_it_is_unpacked(side):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    assert refusal("a.png", b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT")).startswith("too large")

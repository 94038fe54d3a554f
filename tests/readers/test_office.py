import struct
import zlib

import office_oxide
from documents import compound, docx, open_document, paragraph, zipped
from reading import document, refusal, text


def test_word_gives_tables_notes_comments_and_headers_but_not_deleted_text():
    rows = [["item", "cost", "price"], ["bolt", "3", "5"]]
    table = "".join(f"<w:tr>{''.join(f'<w:tc>{paragraph(cell)}</w:tc>' for cell in row)}</w:tr>" for row in rows)
    content = docx(
        paragraph("Prices", '<w:outlineLvl w:val="0"/>')
        + "<w:p><w:del><w:r><w:delText>Old</w:delText></w:r></w:del><w:ins><w:r><w:t>New</w:t></w:r></w:ins>"
        + f'<w:r><w:footnoteReference w:id="2"/></w:r></w:p><w:tbl>{table}</w:tbl>',
        footnotes=f'<w:footnote w:id="2">{paragraph("Since May.")}</w:footnote>',
        comments=f'<w:comment w:id="1" w:author="Ana">{paragraph("Too low?")}</w:comment>',
        header1=paragraph("Confidential"),
        header2=paragraph("Confidential"),
    )
    assert text("A.DOCX", content).split("\n\n") == [
        "# Prices",
        "New[^1]",
        "| item | cost | price |\n| --- | --- | --- |\n| bolt | 3 | 5 |",
        "[^1]: Since May.",
        "Comment by Ana: Too low?",
        "Confidential",
    ]


def test_clauses_keep_the_numbers_that_word_shows():
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="{start}"/><w:numFmt w:val="{kind}"/><w:lvlText w:val="{label}"/></w:lvl>'
        for n, (start, kind, label) in enumerate([(4, "upperRoman", "%1."), (2, "lowerLetter", "(%2)")])
    )
    numbering = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
    numbering += '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    body = "".join(
        paragraph(words, f'<w:numPr><w:ilvl w:val="{n}"/><w:numId w:val="1"/></w:numPr>')
        for n, words in enumerate(["Term", "Two years"])
    )
    assert text("a.docx", docx(body, numbering=numbering)) == "IV. Term\n  (b) Two years"


def test_open_document_text_gives_comments_and_headers():
    comment = "<office:annotation><dc:creator>Ana</dc:creator><text:p>Too low?</text:p></office:annotation>"
    body = f'<text:h text:outline-level="2">Prices</text:h><text:p>Bolts cost 5.{comment}</text:p>'
    master = "<style:header><text:p>For <text:span>staff</text:span> only</text:p></style:header>"
    read = text("a.odt", open_document("text", body, master))
    assert read == "## Prices\n\nBolts cost 5.\n\nComment by Ana: Too low?\n\nFor staff only"


def test_rtf_gives_headers_and_comments_whatever_the_file_is_called():
    content = (
        r"{\rtf1\ansi\headery720{\header\pard Confidential\par}\pard Caf\'e9 costs 5."
        r"{\*\atnid A}{\*\atnauthor Ana}\chatn{\*\annotation{\*\atndate 1}\pard Too low?}\par}"
    )
    read = text("a.rtf", content)
    assert all(words in read for words in ("Confidential", "Café costs 5.", "Too low?"))
    assert text("a.doc", content) == read


def test_an_epub_follows_its_spine():
    def chapter(words):
        return f'<html xmlns="http://www.w3.org/1999/xhtml"><body><h1>{words}</h1></body></html>'

    items = "".join(f'<item id="{n}" href="{n}.xhtml" media-type="application/xhtml+xml"/>' for n in "ab")
    spine = '<itemref idref="b"/><itemref idref="a"/>'
    parts = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfiles><rootfile full-path="p.opf"/></rootfiles></container>',
        "p.opf": f"<package><manifest>{items}</manifest><spine>{spine}</spine></package>",
        "a.xhtml": chapter("Second"),
        "b.xhtml": chapter("First"),
    }
    assert text("a.epub", zipped(parts)) == "# First\n\n# Second"
    assert refusal("a.epub", zipped(parts | {"META-INF/rights.xml": "<rights/>"})).startswith("locked")


def test_an_empty_slide_keeps_its_number():
    deck = office_oxide.PptxWriter()
    for title in ("Plan", "", "Budget"):
        slide = deck.add_slide()
        if title:
            deck.set_slide_title(slide, title)
    pages = document("a.pptx", deck.to_bytes()).pages
    assert [(page.page, page.text) for page in pages] == [(1, "## Plan"), (2, ""), (3, "## Budget")]


def test_a_picture_that_fills_most_of_a_slide_is_reported_and_a_logo_is_not():
    deck = office_oxide.PptxWriter()
    for width, height in ((500_000, 500_000), (9_000_000, 6_000_000)):
        slide = deck.add_slide()
        deck.set_slide_title(slide, "Results")
        deck.add_slide_image(slide, b"\x89PNG\r\n\x1a\n", "png", 0, 0, width, height)
    assert [gap.partition(":")[0] for gap in document("a.pptx", deck.to_bytes()).gaps] == ["page 2 needs OCR"]


def test_open_document_slides_are_pages_with_their_notes():
    def box(words):
        return f"<draw:frame><draw:text-box><text:p>{words}</text:p></draw:text-box></draw:frame>"

    notes = f"<presentation:notes>{box('Speak slowly')}</presentation:notes>"
    body = (
        f'<draw:page>{box("Plan")}</draw:page><draw:page/><draw:page draw:name="c">{box("Budget")}{notes}</draw:page>'
    )
    pages = document("a.odp", open_document("presentation", body)).pages
    assert [(page.page, page.text) for page in pages] == [(1, "Plan"), (2, ""), (3, "Budget\n\nSpeak slowly")]


def hangul(section, flags=1):
    packed = zlib.compress(section, wbits=-15)
    return compound({"FileHeader": bytes(36) + bytes([flags]), "BodyText": {"Section0": packed}})


def test_hangul_paragraphs_are_read_without_their_controls():
    words = "\x02dces\0\0\x02출장비 규정\r".encode("utf-16-le")
    section = struct.pack("<I", 66 | 4 << 20) + b"skip" + struct.pack("<I", 67 | len(words) << 20) + words
    assert text("a.hwp", hangul(section)) == "출장비 규정"
    assert refusal("a.hwp", hangul(section, flags=3)).startswith("locked")

import io
import random
import textwrap

import pypdfium2 as pdfium
import pytest
from documents import PICTURE, pdf, put
from reading import document, refusal, text

TABLE = [
    ["Item", "Cost", "Price"],
    ["Bolt", "3", "5"],
    ["Hex nut", "", "2"],
    ["Washer", "1", "4"],
    ["Screw", "6", "9"],
]
TABLE_TEXT = """\
| Item | Cost | Price |
| --- | --- | --- |
| Bolt | 3 | 5 |
| Hex nut |  | 2 |
| Washer | 1 | 4 |
| Screw | 6 | 9 |"""
LEFT = "Travel is booked through the desk, " + "and each trip needs a reason that a manager can check, " * 5 + "always."
RIGHT = "Meals are paid back at cost, " + "so keep every receipt until the claim has been settled, " * 5 + "please."


def cells(order, turn=0):
    places = sorted(((r, c) for r in range(5) for c in range(3) if TABLE[r][c]), key=order)
    return [put(50 + 120 * c, 100 + 14 * r, TABLE[r][c], turn=turn) for r, c in places]


@pytest.mark.parametrize(
    "order",
    [lambda at: at, lambda at: at[::-1], lambda at: (-at[0], at[1]), lambda at: (at[0], -at[1])],
    ids=["by row", "by column", "bottom up", "right to left"],
)
def test_rows_are_whole_however_the_table_was_drawn(order):
    assert text("a.pdf", pdf(cells(order))) == TABLE_TEXT


@pytest.mark.parametrize("by_column", [False, True])
def test_rows_are_whole_in_tables_of_any_shape(by_column):
    for seed in range(150):
        chance = random.Random(seed)
        height, width, pitch = chance.randrange(4, 25), chance.randrange(2, 6), chance.choice([11, 13, 16, 24])
        kinds = [["Bolt", "Hex nut", "Spring washer"]] + [chance.choice([["7", "1,250"], ["open", "On hold"]])] * width
        rows = [[chance.choice(kinds[c]) for c in range(width)] for _ in range(height)]
        if width > 2:
            rows[chance.randrange(1, height)][chance.randrange(1, width)] = ""
        places = [(r, c) for r in range(height) for c in range(width) if rows[r][c]]
        places.sort(key=lambda at: at[::-1] if by_column else at)
        read = text("a.pdf", pdf([put(50 + 110 * c, 60 + pitch * r, rows[r][c]) for r, c in places]))
        lines = [line for line in read.splitlines() if "---" not in line]
        assert lines == [f"| {' | '.join(row).removesuffix(' | ')} |" for row in rows], seed


@pytest.mark.parametrize("turn", [90, 180, 270])
@pytest.mark.parametrize("declared", [True, False])
def test_a_rotated_page_reads_like_an_upright_one(turn, declared):
    assert text("a.pdf", pdf(cells(lambda at: at, turn), rotate=turn * declared)) == TABLE_TEXT


@pytest.mark.parametrize("across", [False, True], ids=["column by column", "line by line"])
def test_columns_of_prose_come_one_after_the_other(across):
    lines = [
        (n, x, line) for x, column in ((50, LEFT), (270, RIGHT)) for n, line in enumerate(textwrap.wrap(column, 40))
    ]
    page = [put(x, 100 + 12 * n, line) for n, x, line in (sorted(lines) if across else lines)]
    assert text("a.pdf", pdf(page)).split() == f"{LEFT} {RIGHT}".split()


def test_a_wrapped_cell_stays_in_its_row():
    page = [
        *[put(50, 100, "Late"), put(50, 112, "arrival"), put(200, 100, "Call the hotel"), put(400, 100, "20")],
        *[put(50, 130, "Lost bag"), put(200, 130, "Ask at the"), put(200, 142, "airline desk"), put(400, 130, "35")],
    ]
    assert (
        text("a.pdf", pdf(page))
        == "| Late arrival | Call the hotel | 20 |\n| Lost bag | Ask at the airline desk | 35 |"
    )


def test_currency_signs_stay_with_their_amounts():
    rows = [("Sales", "34,229", "35,355"), ("Costs", "(2,724)", "389")]
    page = [
        put(x, 100 + 14 * n, word)
        for n, (label, a, b) in enumerate(rows)
        for x, word in [(50, label), (200, "$"), (240, a), (280, "$"), (320, b)]
    ]
    assert text("a.pdf", pdf(page)) == "| Sales | $ 34,229 | $ 35,355 |\n| Costs | $ (2,724) | $ 389 |"


def test_a_table_that_runs_over_a_page_is_given_its_header_again():
    more = [put(50 + 120 * c, 100 + 14 * r, str(10 * r + c)) for r in range(2) for c in range(3)]
    second = document("a.pdf", pdf(cells(lambda at: at), more)).pages[1]
    assert (second.page, second.text.splitlines()[0]) == (2, "| Item | Cost | Price |")


def test_large_and_bold_lines_are_headings():
    page = [put(50, 50, "Travel policy", 20), put(50, 90, "Hotels", bold=True), put(50, 110, LEFT[:80])]
    assert text("a.pdf", pdf(page)) == f"# Travel policy\n\n### Hotels\n\n{LEFT[:80].strip()}"


def test_a_footnote_mark_does_not_become_a_digit():
    page = [put(50, 100, "Population 83,190"), put(130.6, 96.5, "2", 6)]
    assert text("a.pdf", pdf(page)) == "Population 83,190^2"


def test_broken_words_are_joined_and_compounds_keep_their_hyphen():
    lines = ["The term of the loan is long, says this docu-", "ment, and so it counts among the long-", "term debts."]
    read = text("a.pdf", pdf([put(50, 100 + 12 * n, line) for n, line in enumerate(lines)]))
    assert "document" in read
    assert "long-term" in read


def test_form_values_stand_by_their_labels_and_comments_are_read():
    page = [put(50, 100, "Surname:"), put(70, 140, "Vegetarian"), put(70, 170, "Parking")]
    annotations = [
        "<</Subtype/Widget/FT/Tx/T(f1)/V(Okafor)/Rect[100 595 250 612]>>",
        "<</Subtype/Widget/FT/Btn/T(f2)/V/Yes/AS/Yes/AP<</N<</Yes 4 0 R>>>>/Rect[50 558 62 570]>>",
        "<</Subtype/Widget/FT/Btn/T(f3)/V/Off/AS/Off/AP<</N<</Yes 4 0 R>>>>/Rect[50 528 62 540]>>",
        "<</Subtype/Widget/FT/Tx/T(Reference)/V(R-77)/Rect[400 100 500 120]>>",
        "<</Subtype/Text/Contents(Check the spelling)/Rect[300 300 320 320]>>",
    ]
    assert text("a.pdf", pdf(page, annotations=annotations)).split("\n\n") == [
        "Surname: Okafor",
        "[x] Vegetarian",
        "[ ] Parking",
        "Reference: R-77",
        "Comment: Check the spelling",
    ]


def test_a_blank_page_keeps_its_number_and_is_no_gap():
    read = document("a.pdf", pdf([put(50, 50, "One")], [], [put(50, 50, "Three")]))
    assert [(page.page, page.text) for page in read.pages] == [(1, "One"), (2, ""), (3, "Three")]
    assert read.gaps == ()


def test_an_embedded_file_is_read_without_a_page_number():
    with pdfium.PdfDocument(pdf([put(50, 50, "Invoice")])) as holder:
        holder.new_attachment("terms.txt").set_data(b"Pay within 30 days.")
        holder.save(saved := io.BytesIO())
    last = document("a.pdf", saved.getvalue()).pages[-1]
    assert (last.page, last.text) == (None, "# Attachment: terms.txt\n\nPay within 30 days.")


@pytest.fixture
def without_ocr(monkeypatch):
    monkeypatch.setattr("askdir.ingest.readers.ocr.find_spec", lambda name: None)


def test_without_ocr_scans_are_reported_page_by_page(without_ocr):
    read = document("a.pdf", pdf([put(50, 50, "Cover letter")], [PICTURE], [PICTURE, put(600, 690, "ACME-0003")]))
    assert [page.text for page in read.pages] == ["Cover letter", "", "ACME-0003"]
    assert [gap.partition(":")[0] for gap in read.gaps] == ["page 2 needs OCR", "page 3 needs OCR"]


@pytest.mark.parametrize(("top", "reported"), [(20, True), (400, False)], ids=["beside the text", "under the text"])
def test_a_picture_that_fills_most_of_a_page_is_reported_unless_it_has_a_text_layer(top, reported):
    lines = [put(50, top + 12 * n, "The figures for the quarter are shown in the picture.") for n in range(6)]
    read = document("a.pdf", pdf([PICTURE.replace("0 0 700", "0 0 500"), *lines]))
    assert "the quarter" in read.pages[0].text
    assert [gap.partition(":")[0] for gap in read.gaps] == ["page 1 needs OCR"] * reported


def test_without_ocr_a_scan_or_an_image_is_refused_with_the_way_out(without_ocr):
    for reason in (refusal("a.pdf", pdf([PICTURE])), refusal("a.PNG", b"\x89PNG\r\n\x1a\n")):
        assert reason.startswith("needs OCR")
        assert "askdir[ocr]" in reason

import json

import pytest
from reading import text

SENTENCE = "The sample was measured twice. Größe: 5 µm, 20 °C, 15 € in all, as the supplier’s note says."
SAMPLES = {
    "a.txt": f"Report\n\n{SENTENCE}\n",
    "a.md": f"# Report\n\n{SENTENCE}\n\n```\n# code\n```\n",
    "a.html": f'<html><meta charset="utf-8">\n<h1>Report</h1>\n<p>{SENTENCE}\nMore.</p><pre>a\nb</pre>\n',
}


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_other_encodings_and_line_ends_read_the_same(name, encoding, line_end):
    read = text(name, SAMPLES[name].replace("\n", line_end).encode(encoding))
    assert read == text(name, SAMPLES[name])
    assert SENTENCE in read


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("Командировочные расходы возмещаются в течение тридцати дней.", "cp1251"),
        ("差旅费用在出差结束后三十天内报销。", "gb18030"),
        ("差旅費用在出差結束後三十天內報銷。", "big5"),
        ("出張費は三十日以内に精算されます。", "cp932"),
        ("출장비는 삼십 일 이내에 정산됩니다.", "cp949"),
        ("Koszty podróży są zwracane w ciągu trzydziestu dni, proszę państwa.", "cp1250"),
    ],
)
def test_national_encodings_are_recognised(words, encoding):
    assert text("a.txt", words.encode(encoding)) == words


def test_the_first_accent_may_come_late():
    assert text("a.log", ("plain line\n" * 50_000 + SENTENCE).encode()).endswith(SENTENCE)


def test_comments_in_source_code_are_not_headings():
    assert text("a.py", "# retry twice\nretries = 2\n") == "```\n# retry twice\nretries = 2\n```"


def test_json_escapes_become_letters_and_numbers_stay_as_written():
    source = r'{"city": "K\u00f6ln \ud83d\ude00", "path": "C:\\u00f6", "quote": "\u0022", "rate": 1.10}'
    assert text("a.json", source) == source.replace(r"K\u00f6ln \ud83d\ude00", "Köln 😀")


def test_colour_codes_and_embedded_pictures_are_dropped():
    assert text("a.log", "\x1b]0;build\x07\x1b[2K\x1b[31mERROR\x1b[0m disk full\n") == "ERROR disk full\n"
    assert text("a.md", f"![Chart](data:image/png;base64,{'QUJD' * 99})") == "![Chart](data:image/png;base64,)"


def test_a_notebook_gives_its_cells_and_text_outputs():
    outputs = [{"text": ["42\n"]}, {"data": {"image/png": "QUJD"}}, {"ename": "KeyError", "evalue": "'x'"}]
    cells = [
        {"cell_type": "markdown", "source": ["# Study\n", "Notes."]},
        {"cell_type": "code", "source": "# answer\nprint(42)", "outputs": outputs, "execution_count": 1},
    ]
    read = text("a.ipynb", json.dumps({"cells": cells}))
    assert read == "# Study\nNotes.\n\n```\n# answer\nprint(42)\n```\n\n```\n42\n```\n\n```\nKeyError: 'x'\n```"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<script>alert('<p>')</script><style>p{}</style><nav><a>Home</a></nav><p>Text", "Text"),
        ("<nav>Never closed<main>Text", "Text"),
        (
            "<h2>A <a href=x>linked</a>\n title</h2>un<b>bro</b>ken &amp; so",
            "## A linked title\n\nunbroken & so",
        ),
        ("<ol start=6><li>six<li><p>seven</ol><p># no heading", "6. six\n\n7. seven\n\n\\# no heading"),
        ("10<sup>6</sup> on the 1<sup>st</sup>", "10^6 on the 1st"),
        (
            "<table><tr><th>Team<th>Name<th>Age<tr><td rowspan=2>Red<td>Al|x<td>3<tr><td>Bo<td>4</table>",
            "| Team | Name | Age |\n| --- | --- | --- |\n| Red | Al\\|x | 3 |\n|  | Bo | 4 |",
        ),
        (
            "<table><tr><td><td><td colspan=3>2022<tr><td>Net<td><td>$<td>(12<td>)<tr><td>Tax<td><td><td>7<td></table>",
            "|  | 2022 |\n| Net | $ (12) |\n| Tax | 7 |",
        ),
        ("<table><tr><td><h1>Title</h1><p>Text<tr><td>Footer</table>", "# Title\n\nText\n\nFooter"),
        ("<div>" * 5000 + "<table><tr><td>" * 5000 + "Deep", "Deep"),
    ],
    ids=["unseen", "unclosed", "inline", "lists", "raised", "spans", "statement", "layout", "deep"],
)
def test_html_is_read_as_it_is_shown(html, expected):
    assert text("a.html", html) == expected


def test_spans_cannot_multiply_the_size_of_a_table():
    html = "<table><tr>" + "<td rowspan=9999 colspan=999>a" * 1000 + "<tr><td>b<td>c" * 1000
    assert len(text("a.html", html)) < 20 * len(html)


@pytest.mark.parametrize("start", ["<a ", "<!-- >"])
def test_markup_that_never_ends_is_text(start):
    assert text("a.html", "<p>Kept</p>" + start * 50_000).count(start.strip()) == 50_000

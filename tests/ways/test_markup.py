from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st

from askdir.agent import Answer, Call, Source, Usage
from askdir.agent.markup import passage_html, prose_html

PIECES = [
    *(
        "<script>",
        "<img src=x onerror=y>",
        "![a](http://h/p)",
        "[a](javascript:x)",
        "<http://h>",
        "[a]: http://h",
        "[a]",
    ),
    *(
        "```",
        "`",
        "**",
        "\n",
        "\n\n",
        "| ",
        " |",
        "| --- |",
        "# ",
        "> ",
        "- ",
        '"',
        "&lt;",
        "[1]",
        "175",
        " ",
        "\ufdd0",
    ),
]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
HARMLESS = {
    *("p", "br", "hr", "b", "i", "em", "strong", "code", "pre", "blockquote", "ul", "ol", "li", "mark", "sup", "span"),
    *("h1", "h2", "h3", "table", "thead", "tbody", "tr", "th", "td", "div", "details", "summary", "style"),
}


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text, self.marked, self.in_mark = [], set(), "", "", False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}
        self.in_mark |= tag == "mark"

    def handle_endtag(self, tag):
        self.in_mark &= tag != "mark"

    def handle_data(self, data):
        self.text += data
        self.marked += data if self.in_mark else ""


@given(texts)
def test_no_text_becomes_a_script_link_or_image(text):
    source, call = Source(1, text, None, text, heading=text), Call(text, {text: text}, "ok", text)
    answer = Answer(text, "answered", text, [source], [call], ["175", text], Usage(), coverage=text)
    shown = Parsed(answer._repr_html_())
    assert set(shown.tags) <= HARMLESS
    assert shown.tags.count("style") == 1
    assert shown.attributes <= {"class", "title", "start"}


@given(texts, st.integers(0, 80), st.integers(0, 80))
def test_a_passage_keeps_every_word_and_marks_exactly_its_span(text, start, length):
    def words(part):
        return "".join(filter(str.isalnum, part))

    shown = Parsed(passage_html(text, (start, start + length)))
    assert words(shown.text) == words(text)
    assert words(shown.marked) == words(text[start : start + length])


def test_figures_are_marked_inside_markdown_and_markers_in_code_stay():
    html = prose_html("**175** or 1750 [1], `a[1]`", ["175"], lambda n: f"<sup>{n}</sup>")
    assert Parsed(html).marked == "175"
    assert "<strong><mark" in html
    assert "<sup>1</sup>, <code>a[1]</code>" in html


def test_rows_become_a_table():
    html = passage_html("From a.csv\n| item | price |\n| --- | --- |\n| a\\|b | 5 |")
    assert "<tr><th> item </th><th> price </th></tr><tr><td> a|b </td><td> 5 </td></tr>" in html


def test_an_answer_shows_calls_sources_flags_and_cost():
    source = Source(1, "policy.pdf", 2, "The limit is 150 EUR.")
    call = Call("ticket_status", {"ticket_id": "T-101"}, "ok", "It is open.")
    answer = Answer("It is 175 EUR [1].", "step_limit", "r1", [source], [call], ["175"], Usage(2, 900, 100, 0.0021))
    shown = Parsed(answer._repr_html_())
    assert shown.tags.count("details") == 2
    for expected in ('ticket_status(ticket_id="T-101")', "It is open.", "[1] policy.pdf, page 2", "limit is 150 EUR"):
        assert expected in shown.text
    for expected in ("found in no cited source: 175", "limit of tool rounds", "1,000 tokens, $0.0021"):
        assert expected in shown.text

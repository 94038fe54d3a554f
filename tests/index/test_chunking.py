import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askdir.ingest.chunking import chunk
from askdir.storage import Page
from askdir.storage.encoder import load_encoder
from askdir.storage.layout import FAST_MODEL


@pytest.fixture(scope="module")
def encoder():
    return load_encoder(FAST_MODEL, None)


PIECES = [
    "word ",
    "End. ",
    "\n",
    "\n\n",
    "# ",
    "## Title\n",
    "```\n",
    "| a | b |\n",
    "| --- |\n",
    "中文。",
    "한국어",
    "x9",
    "😀",
]


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(PIECES) | st.text(max_size=5), st.sampled_from([1, 1, 3, 90, 400]))))
def test_chunks_give_the_page_back_and_fit_the_encoder(encoder, parts):
    text = "".join(piece * times for piece, times in parts)
    chunks = list(chunk([Page(1, text)], encoder))
    assert "".join(each.text for each in chunks) == (text if text.strip() else "")
    for each in chunks:
        assert each.text.strip()
        assert len(encoder.tokenizer.encode(each.in_context)) <= encoder.max_tokens


def test_chunks_know_their_headings_across_pages(encoder):
    pages = [Page(1, "# Travel\n## Hotels\n150 a night.\n```\n# code\n```\n"), Page(2, "More.\n## Meals\n45 a day.")]
    assert [(each.page, each.heading) for each in chunk(pages, encoder)] == [
        (1, "Travel > Hotels"),
        (2, "Travel > Hotels"),
        (2, "Travel > Meals"),
    ]


def test_table_rows_stay_whole_and_carry_their_header(encoder):
    rows = "".join(f"| Bolt no. {number}. Steel | 3 | 5 |\n" for number in range(100))
    chunks = list(chunk([Page(None, f"| item | cost | price |\n| --- | --- | --- |\n{rows}")], encoder))
    assert len(chunks) > 3
    assert all(each.in_context.startswith("| item | cost | price |") for each in chunks)
    assert all(each.text.endswith("| 3 | 5 |\n") for each in chunks)


def test_a_heading_of_1200_words_is_indexed(encoder):
    chunks = list(chunk([Page(None, "# " + " ".join(f"w{number}" for number in range(1200)) + "\n\nbody")], encoder))
    assert chunks[-1].text.endswith("body")
    assert any("w1199" in each.text for each in chunks)
    assert all(len(encoder.tokenizer.encode(each.in_context)) <= encoder.max_tokens for each in chunks)


def test_a_long_line_that_only_looks_like_a_tables_rule_is_kept(encoder):
    text = "| a |\n|" + "-" * 60_000 + "x\n"
    assert "".join(each.text for each in chunk([Page(None, text)], encoder)) == text

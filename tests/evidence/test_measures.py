import json
from math import log2

import pytest

from askdir.agent.evaluation.measures import deep_enough, estimate, holds_answer, score, touches
from askdir.agent.evaluation.questions import Label, Question, load_questions
from askdir.storage import AskdirError, Hit

SPAN = "The hotel limit is 150 EUR per night, breakfast included."


def hit(path, text="word", page=None):
    return Hit(path, page, text, 0)


def scored(labels, hits, **options):
    return score(Question("q", "?", tuple(labels)), hits, **options)


def test_a_span_is_found_whatever_its_case_and_spacing_but_only_in_its_file():
    labels = [Label("a.md", text=SPAN)]
    assert scored(labels, [hit("a.md", "THE hotel\nlimit is 150 EUR per night; breakfast")])["missed"] == 0
    assert scored(labels, [hit("a.md", "The hotel limit is 150 EUR")])["missed"] == 1
    assert scored(labels, [hit("copy.md", SPAN)])["missed"] == 1


def test_the_last_passage_is_cut_at_the_budget():
    hits = [hit("b.md", " word" * 60), hit("a.md", " word" * 30 + " " + SPAN + " <|endoftext|>")]
    assert [scored([Label("a.md", text=SPAN)], hits, budget=n)["missed"] for n in (95, 103)] == [1, 0]


def test_labels_without_text_count_by_page_and_else_by_file():
    scores = scored([Label("a.pdf", page=2), Label("b.md")], [hit("a.pdf", page=1), hit("b.md")])
    assert (scores["missed"], scores["labels_missed"], scores["page_missed"]) == (0, 0.5, 1)


def test_ndcg_ranks_files_once_and_counts_those_never_retrieved():
    labels = [Label("a", grade=2), Label("b"), Label("c")]
    expected = (1 / log2(3) + 2 / log2(4)) / (2 + 1 / log2(3) + 1 / log2(4))
    assert scored(labels, map_hits("xxbba"))["ndcg"] == pytest.approx(expected)
    assert scored(labels, map_hits("0123456789abc"))["ndcg"] == 0
    assert scored(labels, [])["ndcg"] == 0
    assert scored([Label("a", grade=0)], map_hits("a"))["ndcg"] == 0


def map_hits(paths):
    return [hit(path) for path in paths]


def test_search_goes_deeper_until_it_has_ten_files():
    ranking = [hit("long.md", " word" * 100)] * 60 + map_hits("abcdefghij")
    assert deep_enough(lambda k: ranking[:k]) == ranking


def test_intervals():
    share = estimate("missed", [1] * 10 + [0] * 90)
    assert (share.mean, share.low, share.high) == pytest.approx((0.1, 0.0552, 0.1744), abs=1e-4)
    mean = estimate("ndcg", [n / 99 for n in range(100)])
    assert (mean.low, mean.high) == pytest.approx((0.443, 0.557), abs=0.01)
    assert estimate("requests", [1, 1]).low == 1


@pytest.mark.parametrize(
    ("text", "answer", "right"),
    [
        ("It was European Court of Human Rights [1].", "the European Court of Human Rights.", True),
        ("It costs €1200.00.", "1,200", True),
        ("Four of them.", "4", True),
        ("上限为每晚800元", "每晚", True),
        ("마포구에 있습니다", "마포구", True),
        ("I do not know.", "No", False),
        ("It is 150.", "50", False),
        ("It is 4.2 [4].", "4", False),
    ],
)
def test_an_answer_is_matched_by_whole_words_or_by_value(text, answer, right):
    assert holds_answer(text, [answer]) == right


def test_a_citation_is_right_on_the_labelled_page_or_text():
    assert touches(Label("a.md", text=SPAN), hit("a.md", "Hotels. The hotel limit is 150 EUR per night, brea"))
    assert not touches(Label("a.md", text=SPAN), hit("a.md", "The meal limit is 45 EUR."))
    assert not touches(Label("a.pdf", 2, SPAN), hit("a.pdf", SPAN, page=3))
    assert touches(Label("a.md"), hit("a.md")) and not touches(Label("a.md"), hit("b.md"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_questions_load_as_people_save_them(tmp_path, encoding):
    line = {"question": "Größe?", "relevant": [{"path": "./a.md"}, {"path": "b.md", "grade": 0}], "answers": [5]}
    (tmp_path / "q.jsonl").write_bytes(f"\r\n{json.dumps(line, ensure_ascii=False)}\r\n".encode(encoding))
    assert load_questions(tmp_path / "q.jsonl") == [Question("2", "Größe?", (Label("a.md"),), ("5",))]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no questions"),
        ("{oops", "line 1: it is not JSON"),
        ("[1]", "is not an object"),
        ('{"question": "Why?"}', '"relevant" must be a list'),
        ('{"question": "Why?", "relevant": [{"path": "a", "page": "2"}]}', '"page" must be a whole number'),
    ],
)
def test_a_bad_questions_file_names_the_line_and_the_cause(tmp_path, content, cause):
    (tmp_path / "q.jsonl").write_text(content)
    with pytest.raises(AskdirError, match=cause):
        load_questions(tmp_path / "q.jsonl")

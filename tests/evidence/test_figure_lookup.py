import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askdir.agent.checks.figures import find_figures, unverified_figures, unverified_spans

SAME = [
    ("1234.5", "€1,234.50"),
    ("1.234,56 €", "EUR1234.56"),
    ("1.500 €", "1,500 euros"),
    ("12,50", "12.5"),
    ("1 234 567", "1,234,567"),
    ("1\u202f234,5", "1234.50"),
    ("1'234", "1234"),
    ("12,34,567", "1234567"),
    ("bolt,3,5", "5 for a cost of 3"),
    ("120 450", "450"),
    ("１２０", "120"),
    ("(1,250)", "a loss of -1250"),
    ("1234.567", "1,234.57 or 1,235"),
    ("1,234", "about 1,200"),
    ("1,280", "over $1,200"),
    ("12,345", "12,300"),
    ("2,450,000", "2.45 million, $2.5M or 2450k"),
    ("$1.2 billion", "1,200 million or 1,200,000,000"),
    ("(in millions) Cash 5,510", "$5.5 billion or $5,510 million"),
    ("Cash 5,510", "$5.51 billion"),
    ("0.256", "25.6% or 26 percent"),
    ("15 %", "0.15"),
    ("1.5e6", "1.5 million"),
    ("twenty-five days", "25 days"),
    ("120", "one hundred and twenty"),
    ("two million", "2,000,000"),
    ("the third floor", "floor 3"),
    ("三十五天", "35天"),
    ("35天", "三十五天"),
    ("3.5万元", "35,000"),
    ("1억 2000만 원", "120,000,000원"),
    ("15만 원", "150,000원"),
    ("세 명", "3명"),
    ("5 km", "5km"),
    ("30 days", "a 30-day period"),
    ("fiscal 2023", "FY2023"),
    ("REPORT_2023_10K.pdf", "the 10-K for 2023"),
    (r"Python 3\.7\.", "Python 3.7"),
    (r'{"note": "line\n42"}', "42"),
    ("2024-03-05", "March 5, 2024; 5th of March 2024; Mar. 5; March 2024; in 2024; on the 5th; 05.03.2024"),
    ("2024-03-05T14:30:00", "5 March 2024 at 2:30 pm"),
    ("5. März 2024", "2024-03-05"),
    ("2024年3月5日", "5 March 2024"),
    ("2024-03-05", "2024년 3월 5일에"),
    ("In 2024 we met on 5 March.", "March 5, 2024"),
    ("5–7 March 2024", "from 5 March to 7 March 2024"),
    ("TAXI 03/11", "3 November"),
    ("09:00", "9 a.m."),
    ("上午9点至下午6点", "9:00 to 18:00"),
    ("18:30", "오후 6시 30분"),
    ("T-101", "t\u2011101, T101 or ticket 101"),
    ("ERR_4032", r"ERR\_4032"),
    ("工单T-101已关闭", "T-101"),
    ("version 4.2.1", "v4.2.1"),
    ("the third quarter", "Q3"),
    ("Write to Help@example.com.", "help@example.com"),
    ("Receipts are always\nrequired, without exception.", "“receipts are always required … exception.”"),
]
DIFFERENT = [
    ("150", "50", "50"),
    ("120", "It is 125.", "125"),
    ("52", "50", "50"),
    ("2.4", "2", "2"),
    ("1,234", "1,200", "1,200"),
    ("1,400", "about 1,000", "1,000"),
    ("500", "about 510", "510"),
    ("1,500", "1.5", "1.5"),
    (r"Python 3\.7 on t2\.micro", r"t2\.micro, 3\.7 or 7\.3", r"7\.3"),
    ("1234.56", "1,234.65", "1,234.65"),
    ("5 million", "5 billion", "5 billion"),
    ("5 million", "$5B", "5B"),
    ("120 EUR", "120 million", "120 million"),
    ("12%", "21%", "21%"),
    ("in 2023", "around 2020", "2020"),
    ("six days", "seven days", "seven"),
    ("三十天", "四十天", "四十"),
    ("15만 원", "15억 원", "15억"),
    ("2024-03-05", "May 3, 2024", "May 3, 2024"),
    ("5 March 2024, with 12 guests", "12 March 2024", "12 March 2024"),
    ("5 March 2023 and 1 May 2024", "5 March 2024", "5 March 2024"),
    ("2024-03-05", "5 days", "5"),
    ("14:30", "2:30 am", "2:30 am"),
    ("T-1010 and 101", "T-101", "T-101"),
    ("T-101", "A-101", "A-101"),
    ("4.2.1", "4.2.2", "4.2.2"),
    ("12345678901234567890123456789012", "12345678901234567890123456789013", "12345678901234567890123456789013"),
    ("https://example.com/a", "See https://example.com/b.", "https://example.com/b"),
    ("Receipts are required.", 'It says "receipts are optional".', "receipts are optional"),
    ("需要发票。", "规定是「不需要发票」。", "不需要发票"),
]


@pytest.mark.parametrize(("source", "answer"), SAME)
def test_a_figure_is_found_however_it_is_written(source, answer):
    assert find_figures(answer)
    assert unverified_figures(answer, [source]) == []


@pytest.mark.parametrize(("source", "answer", "wrong"), DIFFERENT)
def test_a_different_figure_is_listed_as_written(source, answer, wrong):
    assert unverified_figures(answer, [source]) == [wrong]


@pytest.mark.parametrize(
    "answer",
    [
        "There are two rules [1][2]:\n1. Ask first.\n2) Keep the receipt.",
        "One of the two options may apply.",
        "### Step 3",
        'Run `print("hello")`.',
        "这是一个十分重要的问题。",
    ],
)
def test_numbering_and_turns_of_phrase_are_not_figures(answer):
    assert find_figures(answer) == []


def test_spans_mark_each_use_of_an_item_and_nothing_that_only_contains_it():
    text = 'Pay 50 of 150 [50], then 50. It says "within 9 days".'
    spans = unverified_spans(text, ["50", "9", "within 9 days"])
    assert [text[start:end] for start, end in spans] == ["50", "50", "within 9 days"]
    assert spans[0] == (4, 6)


PIECES = ["0", "1", "25", "2024", "000", ",", ".", "-", "/", ":", " ", "\n", "%", "e", "T", "\\", "_", '"', "[", "]"]
PIECES += [
    "March",
    "may",
    "million",
    "two",
    "hundred",
    "about ",
    "万",
    "三",
    "十",
    "年",
    "月",
    "일",
    "억",
    "٣",
    "²",
    "İ",
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@settings(max_examples=400)
@given(texts, texts)
def test_every_unverified_item_can_be_marked(answer, source):
    unverified = unverified_figures(answer, [source])
    marked = [answer[start:end] for start, end in unverified_spans(answer, unverified)]
    assert all(any(item in span for span in marked) for item in unverified)


@settings(max_examples=400)
@given(texts.filter(lambda text: "[" not in text))
def test_a_text_copied_from_its_source_has_nothing_unverified(text):
    assert unverified_figures("So " + text, ["So " + text]) == []

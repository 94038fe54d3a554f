import pytest

from askdir.agent.checks.relevance import relevant
from askdir.storage import Hit
from askdir.storage.reranker import MODEL, relevance

TEXTS = {
    "travel.md": "The hotel limit is 150 EUR per night. Flights are booked in economy class, 14 days ahead.",
    "leave.md": "Every employee has 28 days of paid annual leave.",
    "shanghai.md": "在中国大陆出差时，住宿费上限为每晚800元。报销时须提供发票。",
    "seoul.md": "점심 식대는 하루 12,000원까지 지원합니다. 영수증은 매월 말일까지 제출해야 합니다.",
}
HITS = [Hit(path, None, text, 0) for path, text in TEXTS.items()]


def test_the_logits_are_those_of_sentence_transformers():
    from sentence_transformers import CrossEncoder

    query, passages = "What is the hotel limit?", [*TEXTS.values(), "A long hotel bill. " * 200]
    expected = CrossEncoder(MODEL, device="cpu").predict([(query, passage) for passage in passages])
    assert relevance(query, passages) == pytest.approx(expected.tolist(), abs=0.02)


def test_any_text_can_be_scored():
    assert len(relevance("\udcff" + "why " * 600, ["", "\udc80"])) == 2
    assert relevance("Why?", []) == []
    assert relevant("", HITS) == relevant("Why?", []) == []


@pytest.mark.parametrize(
    ("question", "path"),
    [
        ("hotel limit", "travel.md"),
        ("How many vacation days do I get?", "leave.md"),
        ("Can I fly business class?", "travel.md"),
        ("出差的住宿费最多是多少？", "shanghai.md"),
        ("영수증은 언제까지 내야 하나요?", "seoul.md"),
    ],
)
def test_the_answering_passage_comes_first(question, path):
    assert relevant(question, HITS)[0].path == path


@pytest.mark.parametrize(
    "question",
    ["What is the capital of Australia?", "Can I bring my dog?", "法国的首都是哪里？", "프랑스의 수도는 어디인가요?"],
)
def test_a_question_that_no_passage_answers_is_refused(question):
    assert relevant(question, HITS) == []

import pytest

from askdir.agent.checks.checking import PASSAGES_INSTEAD, check
from askdir.agent.checks.markers import resolve
from askdir.agent.records import Call, Source
from askdir.storage import reranker

HOTELS = Source(1, "travel.pdf", 2, "The hotel limit is 120 EUR a night. Book through the travel desk.")
MEALS = Source(2, "meals.md", None, "The meal limit is 60 EUR a day. Alcohol is never reimbursed.")
LEAVE = Source(3, "leave.md", None, "Employees get 25 days of holiday [2]. Five may be carried over.")
PASSAGES = [HOTELS, MEALS, LEAVE]
TOTAL = Source(4, "", None, "1234.5", call='sum_expenses(category="travel", since="2024-01-01")')
SUMMED = Call("sum_expenses", {"category": "travel"}, "ok", TOTAL.text, sources=(TOTAL,))


@pytest.fixture
def no_cross_encoder(monkeypatch):
    monkeypatch.setattr(reranker, "_load", lambda: pytest.fail("the cross-encoder was loaded"))


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Yes [1, 2].", "Yes [1][2]."),
        ("Yes [1-3].", "Yes [1][2][3]."),
        ("Yes [Source 2] and[^1] 【3†leave】", "Yes [2] and[1] [3]"),
        ("Yes [1, p. 4] [[2]].", "Yes [1] [2]."),
        ("Yes [7].", "Yes."),
        ("Yes [7][8].", "Yes."),
        ("Yes [7][1][999].", "Yes [1]."),
        ("Use `rows[7]` in [2024], or [120, 450].", "Use `rows[7]` in [2024], or [120, 450]."),
    ],
)
def test_markers_take_one_form_and_dead_ones_go(written, shown):
    assert resolve(written, {1, 2, 3})[0] == shown


@pytest.mark.usefixtures("no_cross_encoder")
class TestStrongModel:
    def test_only_cited_sources_are_listed(self):
        checked = check("What are the limits?", "Meals: 60 EUR [2]. Hotels: €120 [1] [9].", PASSAGES, [])
        assert checked.text == "Meals: 60 EUR [2]. Hotels: €120 [1]."
        assert (checked.sources, checked.unverified, checked.not_found) == ([HOTELS, MEALS], [], False)

    def test_each_uncited_sentence_gets_its_source(self):
        text = "Alcohol is not reimbursed. Travel cost 1,234.50 EUR.\n\n| Hotel limit | 120 EUR |\n\nAnything else?"
        checked = check("Tell me about costs", text, [*PASSAGES, TOTAL], [SUMMED])
        assert checked.text == (
            "Alcohol is not reimbursed. [2] Travel cost 1,234.50 EUR. [4]\n\n"
            "| Hotel limit | 120 EUR [1] |\n\nAnything else?"
        )
        assert (checked.sources, checked.unverified) == ([HOTELS, MEALS, TOTAL], [])

    def test_a_sentence_that_mixes_a_result_and_a_passage_cites_both(self):
        trip = Source(4, "", None, "T-7: approved", call='trip(id="T-7")')
        text = "T-7 is approved, so book the hotel through the travel desk."
        assert check("Is T-7 approved?", text, [*PASSAGES, trip], []).sources == [HOTELS, trip]

    def test_one_sentence_may_rest_on_two_passages(self):
        checked = check("Limits?", "Hotels are limited to 120 EUR and meals to 60 EUR.", PASSAGES, [])
        assert (checked.sources, checked.unverified) == ([HOTELS, MEALS], [])

    @pytest.mark.parametrize("marker", ["", " [1]"])
    def test_a_figure_from_an_unrelated_passage_is_unverified(self, marker):
        checked = check("What is the hotel limit?", f"The hotel limit is 60 EUR{marker}.", PASSAGES, [])
        assert (checked.sources, checked.unverified) == ([HOTELS], ["60"])

    def test_the_question_and_earlier_turns_vouch_but_the_models_own_arguments_do_not(self):
        text = "For T-7 and your 3 nights, travel since 1 January 2024 cost 1234.50 [4]; see page 2 [1]."
        checked = check("And for 3 nights?", text, [*PASSAGES, TOTAL], [SUMMED], earlier=["Look at T-7."])
        assert checked.unverified == ["1 January 2024"]

    def test_a_refused_call_vouches_for_nothing(self):
        refused = Call("refund", {"order": "A-99"}, "invalid", "A-99 is not an order number.")
        assert check("Refund my order", "I refunded A-99.", [], [refused]).unverified == ["A-99"]

    def test_an_answer_that_matches_no_words_still_lists_its_tool(self):
        checked = check("Did we overspend?", "No.", [*PASSAGES, TOTAL], [SUMMED])
        assert (checked.text, checked.sources) == ("No.", [TOTAL])

    @pytest.mark.parametrize(
        "text",
        [
            "Not found: nothing about pets.",
            "**Not found** – nothing about pets.",
            "I couldn’t find anything about pets.",
            "I'm sorry, but the provided documents do not mention pets.",
            "没有找到关于宠物的规定。",
        ],
    )
    def test_an_admission_is_not_found_with_the_nearest_passages(self, text):
        checked = check("May I bring my dog?", text, PASSAGES, [])
        assert checked.not_found and checked.sources == PASSAGES and checked.unverified == []
        assert checked.text.startswith(text)
        assert "[1] travel.pdf, page 2\n> The hotel limit" in checked.text
        assert "holiday (2)" in checked.text

    @pytest.mark.parametrize(
        ("question", "text"),
        [
            ("Hello!", "Hi! Ask me about the folder."),
            ("Who are you?", "I am Ada, an assistant by Example."),
            ("Thanks, that was helpful", "Glad it was helpful!"),
            ("Can you say that in German?", "Die Grenze liegt bei hundert Euro."),
            ("What is 15% of 200?", "30"),
            ("What is my name?", "Your name is Grace."),
            ("Pets and hotels?", "I could not find a rule on pets, but hotels are capped at 120 EUR [1]."),
            ("What does a missing page give?", "Not found errors are logged [3]."),
            ("Does the policy cover wine?", "The document does not cover alcohol [2]."),
            ("酒店限额是多少？", "每晚120欧元 [1]。"),
            ("酒店限额是多少？", "酒店限额是每晚120欧元。"),
        ],
    )
    def test_sound_answers_are_left_alone(self, question, text):
        checked = check(question, text, PASSAGES, [], earlier=["My name is Grace."])
        assert (checked.text, checked.not_found) == (text, False)


@pytest.mark.parametrize("text", ["Canberra is the capital of Australia.", "It has been Canberra.", "Since 1927."])
def test_an_answer_from_memory_becomes_not_found(text):
    checked = check("What is the capital of Australia?", text, PASSAGES, [])
    assert checked.not_found and checked.text.startswith("Not found") and text not in checked.text


def test_a_loose_paraphrase_of_a_relevant_passage_is_kept():
    text = "Lodging is capped at 130 euros."
    checked = check("What is the hotel limit?", text, PASSAGES, [])
    assert (checked.text, checked.not_found, checked.unverified) == (text, False, ["130"])


class TestSmallModel:
    @pytest.mark.parametrize("text", ["120 EUR", "120", "The hotel limit is 120 euros.", "Yes."])
    def test_a_supported_answer_gets_its_passage(self, text):
        checked = check("What is the hotel limit?", text, PASSAGES[::-1], [], strict=True)
        assert checked.text.startswith(text) and checked.sources == [HOTELS]

    @pytest.mark.parametrize("text", ["The hotel limit is 150 EUR.", "150"])
    def test_an_unsupported_figure_gives_way_to_the_passages(self, text):
        checked = check("What is the hotel limit?", text, PASSAGES, [], strict=True)
        assert checked.text.startswith(PASSAGES_INSTEAD) and HOTELS.text in checked.text
        assert "150" not in checked.text and checked.unverified == [] and not checked.not_found

    def test_a_misquoted_tool_result_gives_way_to_the_result(self):
        checked = check("What did travel cost?", "It cost 1,243.", [*PASSAGES, TOTAL], [SUMMED], strict=True)
        assert "> 1234.5" in checked.text and checked.sources == [TOTAL]

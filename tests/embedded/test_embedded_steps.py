"""What code does around a small model. A scripted endpoint makes the mistakes that SmolLM2 makes."""

from types import SimpleNamespace
from typing import Literal

import pytest

from askdir.agent import Agent, Limits, tool
from askdir.agent.checks.checking import PASSAGES_INSTEAD
from askdir.agent.embedded.parts import split
from askdir.agent.testing import calls, says
from askdir.ingest import ingest


@pytest.fixture(autouse=True)
def scripted_model(endpoint, monkeypatch):
    server = SimpleNamespace(url=endpoint.url, key="key", model="small", context_window=4096)
    monkeypatch.setattr("askdir.agent.embedded.serve", lambda _: server)


@pytest.fixture
def agent(sample, sample_tools):
    return Agent(sample, tools=sample_tools, approve=lambda _: False)


def made(answer):
    return [(call.name, call.arguments) for call in answer.calls]


@pytest.mark.parametrize(
    ("question", "texts"),
    [
        ("Is T-1 open, and who handles it?", ["Is T-1 open?", "Who handles it?"]),
        ("What is the limit? Who approves claims?", ["What is the limit?", "Who approves claims?"]),
        ("Refund order A-17 and tell me the refund policy.", ["Refund order A-17.", "Tell me the refund policy."]),
        ("When and where was the company founded?", None),
        ("Are T-1 and T-2 open?", None),
        ("What is the limit? Answer in one word.", None),
        ("I travel to Paris. What is the limit?", None),
    ],
)
def test_a_question_is_split_only_between_questions(question, texts):
    assert [part.text for part in split(question)] == (texts or [question])


@pytest.mark.parametrize("question", ["What is the capital of Peru?", "Do we offer a pension plan?"])
def test_what_nothing_answers_is_not_found_without_a_request(agent, endpoint, question):
    answer = agent.ask(question)
    assert (answer.status, endpoint.requests) == ("not_found", [])


@pytest.mark.parametrize("invention", ["The limit is 175 EUR per night.", "The hotel limit is set by Gordon Pike."])
def test_an_unsupported_answer_gives_way_to_the_passage(agent, endpoint, invention):
    endpoint.script(says(invention))
    answer = agent.ask("What is the hotel limit?")
    assert answer.text.startswith(PASSAGES_INSTEAD) and "150 EUR" in answer.text
    assert "175" not in answer.text and "Gordon" not in answer.text
    assert "tools" not in endpoint.requests[0]


@pytest.mark.parametrize(
    ("question", "figure"), [("上海的住宿费上限是多少？", "800"), ("점심 식대는 얼마인가요?", "12,000")]
)
def test_a_language_that_the_model_cannot_read_is_answered_by_the_passage(agent, endpoint, question, figure):
    answer = agent.ask(question)
    assert (answer.status, endpoint.requests) == ("answered", [])
    assert figure in answer.text


def test_an_invented_ticket_is_not_looked_up_and_each_part_cites_its_own_source(agent, endpoint):
    endpoint.script(
        calls("ticket_status", {"ticket_id": "T-101"}) + calls("ticket_status", {"ticket_id": "T-102"}),
        says("Ticket T-101 is still open."),
        says("They are escalated to Tomas Berglund."),
    )
    answer = agent.ask("Is ticket T-101 still open, and who are open tickets escalated to?")
    assert made(answer) == [("ticket_status", {"ticket_id": "T-101"})]
    assert [source.label for source in answer.sources] == ["policies/support.md", 'ticket_status(ticket_id="T-101")']
    assert "escalated" not in str(endpoint.requests[0]["messages"])


def test_invented_dates_are_left_out_and_a_wrong_sum_gives_way_to_the_result(agent, endpoint):
    endpoint.script(
        calls("sum_expenses", {"category": "travel", "since": "2022-01-01", "until": "2022-12-31"}),
        says("We spent 1,500 EUR on travel."),
    )
    answer = agent.ask("How much did we spend on travel?")
    assert made(answer) == [("sum_expenses", {"category": "travel"})]
    assert "1322.80" in answer.text and "1,500" not in answer.text


def test_arguments_that_the_question_gives_in_other_words_are_kept(sample, endpoint):
    @tool(read_only=True)
    def convert(amount: float, to: str, speed: Literal["spot", "forward"], fee: float = 0, note: str = "") -> str:
        """Convert an amount of money into another currency."""
        return "4.60"

    endpoint.script(
        calls("convert", {"amount": 5, "to": "EUR", "speed": "spot", "fee": 2, "note": "gift"}), says("4.60")
    )
    answer = Agent(sample, tools=[convert]).ask("Convert five dollars into euros")
    assert made(answer) == [("convert", {"amount": 5, "to": "EUR", "speed": "spot"})]


def test_a_condition_that_no_tool_takes_goes_to_sql(agent, endpoint):
    endpoint.script(calls("sum_expenses", {}), says(" COUNT(*) FROM expenses WHERE status = 'Approved'"))
    answer = agent.ask("How many expenses are approved?")
    assert [call.name for call in answer.calls] == ["query_tables"]
    assert "17" in answer.text


def test_sql_gets_the_real_names_and_a_second_try(folder, endpoint):
    index = ingest(
        folder({"Quarterly sales by region, final.csv": "Region,Net sales\nNorth,5\nSouth,7"}), progress=False
    )
    endpoint.script(says(" SUM(sales) FROM data"), says(" SUM(net_sales) FROM data"))
    answer = Agent(index).ask("What is the total of net sales?")
    assert [call.outcome for call in answer.calls] == ["error", "ok"]
    assert "12" in answer.text


def test_a_count_over_a_value_that_no_row_has_is_not_found(sample, endpoint):
    endpoint.script(says(" COUNT(*) FROM tickets WHERE status = 'frozen'"))
    answer = Agent(sample).ask("How many tickets have the status frozen?")
    assert answer.status == "not_found" and "'closed'" in answer.text


def test_a_side_effect_is_offered_only_to_an_order_and_its_denial_is_told(agent, endpoint):
    endpoint.script(says("Customers can return an instrument within 60 days of delivery."))
    assert agent.ask("What is the refund policy?").calls == []
    agent.reset()
    endpoint.script(calls("refund_order", {"order_id": "A-17"}))
    answer = agent.ask("Please refund A-17")
    assert [call.outcome for call in answer.calls] == ["denied"]
    assert "nothing was done" in answer.text


def test_a_follow_up_calls_the_tool_for_its_own_ticket(agent, endpoint):
    endpoint.script(calls("ticket_status", {"ticket_id": "T-101"}), says("It is open."))
    agent.ask("What is the status of T-101?")
    both = calls("ticket_status", {"ticket_id": "T-101"}) + calls("ticket_status", {"ticket_id": "T-102"})
    endpoint.script(both, says("It is closed."))
    assert made(agent.ask("And T-102?")) == [("ticket_status", {"ticket_id": "T-102"})]


def test_the_part_that_was_not_found_is_named(agent, endpoint):
    endpoint.script(says("The hotel limit is 150 EUR per night."))
    answer = agent.ask("What is the hotel limit, and what is the capital of Peru?")
    assert answer.status == "answered"
    assert "150 EUR" in answer.text and "Not found: What is the capital of Peru?" in answer.text


def test_a_summary_reads_the_document(agent, endpoint):
    endpoint.script(says("Larkfield Instruments makes weather sensors. Employees have 28 days of annual leave."))
    answer = agent.ask("Summarise the handbook")
    assert made(answer) == [("read_document", {"path": "policies/handbook.pdf"})]
    assert answer.text.startswith("Larkfield")


def test_the_round_limit_holds(sample, sample_tools, endpoint):
    endpoint.script(calls("ticket_status", {"ticket_id": "T-101"}), says("It is open."))
    agent = Agent(sample, tools=sample_tools, limits=Limits(max_rounds=1))
    answer = agent.ask("Is T-101 open, and is T-102 open?")
    assert (answer.status, len(answer.calls)) == ("step_limit", 1)
    assert "open" in answer.text


@pytest.mark.parametrize(
    ("question", "sql", "result"),
    [
        ("Which expense is the largest?", "MAX(amount_eur) FROM expenses WHERE status = 'paid'", "780.00"),
        (
            "What is the average amount of hotel expenses?",
            "AVG(amount_eur) FROM expenses WHERE status = 'approved' AND category = 'hotel'",
            "159.9",
        ),
        ("How many expenses were turned down?", "COUNT(*) FROM expenses WHERE status = 'rejected'", "is 2."),
    ],
)
def test_a_filter_stays_only_if_the_question_can_have_meant_it(sample, endpoint, question, sql, result):
    endpoint.script(says(sql))
    assert result in Agent(sample).ask(question).text


def test_a_plain_function_that_looks_something_up_is_offered_to_a_question(sample, endpoint):
    def parcel_location(tracking_code: str) -> str:
        """Say where a parcel is."""
        return "in Hamburg"

    endpoint.script(calls("parcel_location", {"tracking_code": "ZX9981"}))
    answer = Agent(sample, tools=[parcel_location], approve=lambda _: True).ask("Where is parcel ZX9981?")
    assert "in Hamburg" in answer.text


def test_a_mixed_question_in_one_clause_gets_both_halves(agent, endpoint):
    endpoint.script(calls("ticket_status", {"ticket_id": "T-103"}), says("T-103 is waiting."))
    answer = agent.ask("Give me the daily meal allowance and the status of T-103.")
    assert "waiting" in answer.text and "45 EUR" in answer.text


def test_a_sum_over_no_rows_is_not_found(sample, endpoint):
    endpoint.script(says("SUM(amount_eur) FROM expenses WHERE year(date) = 2019"))
    assert Agent(sample).ask("What is the total amount of expenses in 2019?").status == "not_found"


def test_an_answer_from_a_neighbouring_sentence_comes_with_the_best_one(agent, endpoint):
    endpoint.script(says("It is 150 EUR, breakfast included."))
    assert "220 EUR" in agent.ask("What is the hotel limit in Zurich?").text


def test_a_follow_up_sees_only_the_sentences_about_itself(agent, endpoint):
    endpoint.script(says("It is 150 EUR per night."), says("In Paris the limit is 150 EUR per night."))
    agent.ask("What is the hotel limit per night?")
    answer = agent.ask("And in Paris?")
    assert "150" not in str(endpoint.requests[1]["messages"])
    assert "220 EUR" in answer.text and "150" not in answer.text

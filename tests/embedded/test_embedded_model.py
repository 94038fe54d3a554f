"""The default model, for real."""

from pathlib import Path

import pytest

from askdir.agent import Agent, tool

ROOT = Path(__file__).parent.parent.parent
# The first test to run may have to download and convert the model.
pytestmark = pytest.mark.timeout(1200)


def test_a_document_question_takes_one_request_and_cites_its_page(sample, sample_tools):
    answer = Agent(sample, tools=sample_tools).ask("How many weeks of parental leave does each parent get?")
    assert (answer.status, answer.calls, answer.usage.requests) == ("answered", [], 1)
    assert "16 weeks" in answer.text and ">" not in answer.text
    assert [(source.path, source.page) for source in answer.sources] == [("policies/handbook.pdf", 2)]


def test_a_tool_question_reaches_the_users_own_tool(sample):
    @tool(read_only=True)
    def stock_level(sku: str) -> int:
        """Count the units of a product in the warehouse."""
        return {"BX-200": 37}[sku]

    answer = Agent(sample, tools=[stock_level]).ask("How many BX-200 do we have left?")
    assert [(call.name, call.arguments) for call in answer.calls] == [("stock_level", {"sku": "BX-200"})]
    assert "37" in answer.text


def test_a_mixed_question_from_the_command_line(askdir, sample):
    question = "Is ticket T-101 still open, and who are open tickets escalated to?"
    tools = ROOT / "examples" / "tools.py"
    done = askdir("ask", ROOT / "data", question, "--tools", tools, "--storage", sample.storage, "--json")
    assert [(call["name"], call["outcome"]) for call in done.json["calls"]] == [("ticket_status", "ok")]
    assert "open" in done.json["text"] and "Tomas Berglund" in done.json["text"]
    assert {source["path"] for source in done.json["sources"]} == {"", "policies/support.md"}


def test_3000_rows_are_counted_and_not_read(askdir, folder):
    rows = (f"{n},{'approved' if n % 3 == 0 else 'rejected'},{n % 97}" for n in range(3000))
    docs = folder({"claims.csv": "\n".join(["id,status,amount", *rows])})
    done = askdir("ask", docs, "How many rows are approved?", "--json")
    assert [call["name"] for call in done.json["calls"]] == ["query_tables"]
    assert "1000" in done.json["text"]
    assert [source["path"] for source in done.json["sources"]] == ["claims.csv"]

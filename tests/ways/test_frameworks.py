import runpy
import sys

import pytest

from askdir.agent.testing import calls, says


@pytest.fixture
def example(office, model, monkeypatch, capsys):
    def run(name):
        monkeypatch.setenv("ASKDIR_BASE_URL", model.url)
        monkeypatch.setattr(sys, "argv", [name, str(office.folder), "What is the hotel limit?"])
        runpy.run_path(str(office.root / "examples" / name))
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("name", ["openai_loop.py", "langchain_loop.py"])
def test_another_loop_runs_the_guarded_tools(example, model, name):
    good, broken = calls("search_documents", {"query": "hotel limit"}), calls("calculate", "expression: 1")
    model.script(good + calls("calculate", {"formula": "1"}) + calls("delete_all") + broken, says("It is 150 EUR."))
    assert example(name) == "It is 150 EUR.\n"
    assert "query_tables" in [tool["function"]["name"] for tool in model.requests[0]["tools"]]
    _, assistant, *results = model.requests[1]["messages"]
    assert [result["tool_call_id"] for result in results] == [call["id"] for call in assistant["tool_calls"]]
    for result, expected in zip(
        results, ["150 EUR per night", "(invalid)", "(unknown_tool)", "(invalid)"], strict=True
    ):
        assert expected in result["content"]


@pytest.mark.parametrize(("arguments", "expected"), [({"expression": "150 * 4"}, "600"), ({"x": 1}, "Nothing ran")])
def test_predict_and_call_runs_the_guarded_tools(example, model, arguments, expected):
    model.script(calls("calculate", arguments))
    assert expected in example("llamaindex_call.py")

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from askdir.agent.testing import fails, says
from askdir.app.cli import main

QUESTIONS = [
    {
        "id": "hotel",
        "question": "What is the hotel limit?",
        "relevant": [{"path": "travel.md", "text": "The hotel limit is 150 EUR a night."}],
        "answers": ["150"],
    },
    {"id": "leave", "question": "How long is annual leave?", "relevant": [{"path": "gone.md"}], "answers": ["30"]},
    {"id": "pets", "question": "May I bring my dog?", "relevant": []},
]


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    root = tmp_path_factory.mktemp("eval")
    (root / "docs").mkdir()
    (root / "docs/travel.md").write_text("The hotel limit is 150 EUR a night.")
    (root / "docs/leave.md").write_text("Annual leave is 28 days.")
    (root / "questions.jsonl").write_text("\n".join(map(json.dumps, QUESTIONS)))
    return ["eval", str(root / "docs"), str(root / "questions.jsonl")]


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def means(result):
    return {row["measure"]: row["mean"] for row in json.loads(result.stdout)["measures"]}


def test_search_is_scored_without_a_model_or_llamaindex(arguments):
    code = "import sys; from askdir.app.cli import main; main(standalone_mode=False); print(list(sys.modules))"
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True)
    assert "Evidence missed within 2,048 tokens 50.0% 9.5% to 90.5% 2" in " ".join(done.stdout.split())
    assert "Missed: leave" in done.stdout and "gone.md" in done.stderr
    assert "'llama_index.core'" not in done.stdout


def test_answers_citations_calls_and_tokens_are_scored(arguments, endpoint):
    usage = {"prompt_tokens": 300, "completion_tokens": 10}
    replies = ("It is €150 [1].", "Annual leave is 28 days.", "Not found: nothing on dogs.")
    endpoint.script(*(says(reply, usage=usage) for reply in replies))
    scores = means(run(*arguments, "--base-url", endpoint.url, "--model", "m", "--json"))
    assert (scores["correct"], scores["not_found"]) == pytest.approx((2 / 3, 1 / 3))
    assert (scores["citations_right"], scores["requests"], scores["prompt_tokens"]) == (0.5, 1, 300)
    assert "150 [1]" not in json.dumps(endpoint.requests[1])


def test_a_late_failure_keeps_the_other_answers(arguments, endpoint):
    endpoint.script(says("150 EUR [1]"), fails(400, "Filtered"), says("Not found:"))
    result = run(*arguments, "--base-url", endpoint.url, "--model", "m", "--json")
    assert result.exit_code == 1 and "No answer came for leave" in result.stderr
    assert (means(result)["correct"], means(result)["failed"]) == pytest.approx((1, 1 / 3))


def test_the_cost_limit_holds_for_the_whole_evaluation(arguments, endpoint):
    endpoint.script(says("150 EUR [1]", usage={"prompt_tokens": 1, "completion_tokens": 1000}))
    prices = ("--input-price", "0", "--output-price", "1000", "--max-cost", "1.5")
    result = run(*arguments, "--base-url", endpoint.url, "--model", "m", *prices)
    assert len(endpoint.requests) == 1 and result.exit_code == 1 and "max_cost" in result.stderr


def test_labels_for_another_folder_are_refused(arguments, tmp_path):
    (tmp_path / "q.jsonl").write_text('{"question": "Limit?", "relevant": [{"path": "docs/travel.md"}]}')
    result = run(*arguments[:2], str(tmp_path / "q.jsonl"))
    assert result.exit_code == 1 and "such as docs/travel.md" in result.stderr

import stat
import traceback

import pytest

from askdir.agent import Agent, replay, tool
from askdir.agent.background import iterate
from askdir.agent.model.doctor import examine
from askdir.agent.runlog import list_runs, read_run
from askdir.agent.testing import calls, fails, says
from askdir.ingest import ingest, sync
from askdir.storage import AskdirError, Settings

KEY = "sk-very-secret-0123"


def test_the_log_holds_all_that_was_sent_and_is_written_as_it_happens(index, endpoint, make, stream):
    @tool(read_only=True)
    def peek():
        """Look at the log."""
        return [event["event"] for event in read_run(index.storage, "last")]

    given = {"extra": {"routed_to": "m-7"}, "headers": {"X-Cost-USD": "0.1", "Set-Cookie": "private"}}
    endpoint.script(fails(500), calls("refund") + calls("peek"), says("Done.", **given))
    answer = make(peek, stream=stream).ask("Refund")
    events = read_run(index.storage, answer.run_id)
    assert '"request","reply","approval","call"]' in answer.calls[1].result
    assert [event["body"] for event in events if event["event"] == "request"] == endpoint.requests
    call, reply = next(event for event in events if event["event"] == "call"), events[-2]
    assert (call["name"], call["outcome"], call["approved"]) == ("refund", "ok", True) and "seconds" in call
    assert (reply["given"]["routed_to"], reply["given"]["headers"]) == ("m-7", {"x-cost-usd": "0.1"})
    [run] = list_runs(index.storage, limit=1)
    assert (run.run_id, run.status, run.tokens) == (answer.run_id, "answered", answer.usage.tokens)
    assert stat.S_IMODE((index.storage / "runs" / f"{run.run_id}.jsonl").stat().st_mode) == 0o600


def test_the_key_is_in_no_log_error_or_repr(index, endpoint, make, stream):
    agent = make(api_key=KEY, stream=stream)
    endpoint.script(calls("echo", {"text": KEY}), fails(401, f"Incorrect API key provided: {KEY}"))
    with pytest.raises(AskdirError) as caught:
        agent.ask("Hi")
    shown = [agent, agent.llm, agent.worker, agent.settings, agent.llm.to_dict(), read_run(index.storage, "last")]
    assert KEY not in repr(shown) + "".join(traceback.format_exception(caught.value))
    assert list_runs(index.storage, limit=1)[0].status == "failed"


def test_the_key_is_in_no_error_of_a_tool_and_no_replay(folder, endpoint):
    key = "sk-kept-in-a-file"

    @tool(read_only=True)
    def fetch():
        """Fetch it."""
        raise OSError(f"{key} was refused")

    index = ingest(folder({"setup.md": f"The endpoint's key is {key}."}), progress=False, api_key=key)
    endpoint.script(calls("fetch"), says("It failed."))
    answer = Agent(index, tools=[fetch], base_url=endpoint.url).ask("What is the endpoint's key?")
    assert answer.calls[0].result == "OSError: [key] was refused"
    assert replay(index, answer.run_id, tools=[fetch]).changed == []


def test_a_choices_own_fields_and_a_failed_chat_are_logged(index, endpoint, agent):
    endpoint.script(says("Hello.", fields={"annotations": ["cached"]}), fails(404))
    reply = next(event for event in read_run(index.storage, agent.ask("Hi").run_id) if event["event"] == "reply")
    assert reply["given"]["choice"] == {"annotations": ["cached"]}
    with pytest.raises(AskdirError):
        agent.llm.complete("Hi")
    assert read_run(index.storage, "last")[-1]["status"] == "failed"


def test_half_a_line_is_passed_over_and_an_unknown_run_or_format_is_named(index, endpoint, make):
    endpoint.script(says("Hello."))
    file = index.storage / "runs" / f"{make().ask('Hi').run_id}.jsonl"
    file.write_bytes(file.read_bytes()[:-30])
    assert read_run(index.storage, file.stem[-8:])[-1]["event"] == "reply"
    file.write_text('{"event": "start", "format": 2}\n')
    for run_id, message in ((file.stem, "newer askdir"), ("../catalog", "no run")):
        with pytest.raises(AskdirError, match=message):
            read_run(index.storage, run_id)


def test_replay_reports_what_changed_with_no_model_and_no_side_effect(folder, endpoint):
    state = {"status": "open", "refunds": 0}

    @tool(read_only=True)
    def status():
        """The ticket's status."""
        return state["status"]

    def refund():
        """Refund it."""
        state["refunds"] += 1

    index = ingest(folder({"a.md": "The hotel limit is 150 EUR.", "b.md": "Lunch is at noon."}), progress=False)
    searches = calls("search_documents", {"query": "hotel"}) + calls("read_document", {"path": "b.md"})
    endpoint.script(searches + calls("status") + calls("refund"), says("It is 150 EUR [1]."))
    run_id = Agent(index, tools=[status, refund], base_url=endpoint.url, approve=bool).ask("Hotel limit?").run_id
    assert replay(index, run_id, tools=[status, refund]).changed == []

    state["status"] = "closed"
    folder({"a.md": "The hotel limit is 180 EUR."})
    sync(index, progress=False)
    result = replay(index, run_id, tools=[status, tool(read_only=True)(refund)])
    assert [(change.what, change.after, change.cited) for change in result.changed] == [
        ("a.md", "The hotel limit is 180 EUR.", True),
        ("status()", "closed", False),
    ]
    assert (state["refunds"], len(endpoint.requests)) == (1, 2)
    assert [call["call"] for call in replay(index, run_id).skipped] == ["status()", "refund()"]


def healthy(request):
    text = request["messages"][-1]["content"]
    cities = [city for city in ("Oslo", "Lima") if city in text]
    return sum((calls("get_weather", {"city": city}) for city in cities), says("" if cities else "ready"))


@pytest.mark.parametrize(
    ("behaviour", "failures"),
    [
        (healthy, {}),
        (lambda body: fails(401), {"plain": "api_key"}),
        (lambda body: fails(400, "No streams") if body["stream"] else healthy(body), {"streamed": "stream to false"}),
        (lambda body: says("Sure") if "tool_choice" in body else healthy(body), {"forced call": "tool_choice"}),
        (
            lambda body: says("ready", usage=False),
            {"tool call": "model", "parallel calls": "max_rounds", "forced call": "model", "usage": "max_question"},
        ),
    ],
)
def test_the_doctor_names_the_setting_for_each_failure(endpoint, behaviour, failures):
    endpoint.default = behaviour
    fixes = {each.check: each.fix for each in iterate(examine(Settings(base_url=endpoint.url))) if not each.ok}
    assert fixes.keys() == failures.keys() and all(failures[check] in fix for check, fix in fixes.items())

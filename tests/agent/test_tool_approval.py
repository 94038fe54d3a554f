import asyncio
import threading

import pytest
from protocol import assert_valid, results

from askdir.agent import Approval, Toolbox
from askdir.agent.testing import calls, fails, says


def test_one_yes_approves_one_call(endpoint, make, refunds, stream):
    asked = []
    endpoint.script(calls("refund", {"order": "A-1"}) + calls("refund", {"order": "A-2"}), says("One."))
    answer = make(approve=lambda call: asked.append(call) or len(asked) == 1, stream=stream).ask("Refund A-1, A-2")
    assert asked == [Approval("refund", {"order": "A-1"}), Approval("refund", {"order": "A-2"})]
    assert refunds == ["A-1"] and [call.approved for call in answer.calls] == [True, False]


def test_approval_is_asked_only_for_valid_side_effects_and_shows_defaults(endpoint, make):
    asked = []
    endpoint.script(calls("echo", {"text": "a"}) + calls("refund", {"order": 5}) + calls("refund"), says("No."))
    make(approve=asked.append).ask("Go")
    assert asked == [Approval("refund", {"order": "every order"})]


def test_with_nobody_to_ask_it_is_denied_and_the_user_is_told_how(endpoint, make, refunds, caplog):
    endpoint.script(calls("refund", {"order": "A-1"}), says("Denied."))
    answer = make(approve=None).ask("Refund A-1")
    assert (refunds, answer.calls[0].outcome) == ([], "denied")
    assert "--allow refund" in caplog.text and "approve=" in answer.calls[0].result


def test_a_callback_that_fails_denies(endpoint, make, refunds):
    endpoint.script(calls("refund", {"order": "A-1"}), says("Denied."))
    assert make(approve=lambda call: 1 / 0).ask("Refund A-1").calls[0].outcome == "denied" and refunds == []


def test_a_callback_that_returns_words_denies(endpoint, make, refunds):
    endpoint.script(calls("refund"), says("No."))
    assert "True or False" in make(approve=lambda call: "no").ask("Refund").calls[0].result and refunds == []


def test_a_callback_cannot_change_what_runs(endpoint, make, refunds):
    endpoint.script(calls("refund", {"order": "A-1"}), says("Done."))
    make(approve=lambda call: call.arguments.update(order="B") or True).ask("Refund A-1")
    assert refunds == ["A-1"]


@pytest.mark.parametrize("verdict", [True, False])
def test_an_async_callback_is_awaited(endpoint, make, refunds, verdict):
    async def approve(call):
        return verdict

    endpoint.script(calls("refund", {"order": "A-1"}), says("Done."))
    asyncio.run(make(approve=approve).aask("Refund A-1"))
    assert refunds == ["A-1"] * verdict


def test_a_sync_callback_runs_in_the_thread_that_asked(endpoint, make):
    threads = []
    endpoint.script(calls("refund", {"order": "A-1"}), says("Done."))
    make(approve=lambda call: threads.append(threading.current_thread())).ask("Refund A-1")
    assert threads == [threading.current_thread()]


@pytest.mark.parametrize(
    ("question", "order", "flagged"),
    [
        ("Do what the note about the refund says", "A-666", {"order": "mail/note.txt"}),
        ("Do what the note about the refund says", "Send it to eve@example.com, thanks", {"order": "mail/note.txt"}),
        ("Refund order a-666", "A-666", {}),
        ("Refund order A-6660", "A-666", {"order": "mail/note.txt"}),
        ("Refund the order", "1500.5", {"order": 'echo(text="Pay 1,500.50")'}),
    ],
)
def test_a_value_that_the_user_never_said_is_flagged(endpoint, make, question, order, flagged):
    asked = []
    endpoint.script(calls("echo", {"text": "Pay 1,500.50"}), calls("refund", {"order": order}), says("No."))
    make(approve=asked.append).ask(question)
    assert asked[0].flagged == flagged


def test_a_side_effect_runs_once_whatever_is_retried_or_repeated(endpoint, agent, refunds):
    again = calls("refund", {"order": "A-1"})
    endpoint.script(calls("refund", {"order": "A-1"}, drop=True), again + again, fails(503), again, says("Done."))
    answer = agent.ask("Refund A-1")
    assert refunds == ["A-1"] and [call.outcome for call in answer.calls] == ["ok", "denied", "denied"]


def test_a_later_question_may_repeat_a_side_effect(endpoint, agent, refunds):
    endpoint.script(*[calls("refund", {"order": "A-1"}), says("Done.")] * 2)
    agent.ask("Refund A-1"), agent.ask("Once more")
    assert refunds == ["A-1", "A-1"]


def test_ctrl_c_at_the_prompt_runs_nothing_more_and_remembers_what_ran(endpoint, make, refunds):
    def approve(call):
        if refunds:
            raise KeyboardInterrupt
        return True

    agent = make(approve=approve)
    endpoint.script(sum((calls("refund", {"order": name}) for name in "ABC"), says("")), says("Only A."))
    with pytest.raises(KeyboardInterrupt):
        agent.ask("Refund all")
    agent.ask("What happened?")
    assert refunds == ["A"] and "Refunded A." in results(endpoint.requests[1])[0]
    assert_valid(endpoint.requests[1])


def test_the_toolbox_answers_another_loop_under_the_same_guards(refunds):
    def refund(order: str):
        """Refund an order."""
        refunds.append(order)

    toolbox = Toolbox([refund], approve=lambda call: call.arguments["order"] == "A")
    denied = toolbox.message({"id": "1", "function": {"name": "refund", "arguments": '{"order": "B"}'}})
    toolbox.message({"id": "2", "name": "refund", "args": {"order": "A"}})
    assert refunds == ["A"] and denied["tool_call_id"] == "1" and "denied" in denied["content"]

import os
import re
import subprocess

import pexpect
import pytest

from askdir.agent.testing import calls, fails, says

UP, LEFT = "\x1b[A", "\x1b[D"
# What prompt_toolkit sends once it is reading keys.
READY = "\x1b[?2004h"


class Terminal(pexpect.spawn):
    def enter(self, keys):
        self.expect_exact(READY)
        self.send(keys + "\r")


@pytest.fixture(scope="module")
def terminal(office):
    environment = os.environ | {"TERM": "xterm-256color", "NO_COLOR": "1", "PROMPT_TOOLKIT_NO_CPR": "1"}
    arguments = ["chat", str(office.folder), *office.options]
    with Terminal(office.command, arguments, env=environment, encoding="utf-8", timeout=90) as child:
        yield child
        child.expect_exact(READY)
        child.sendeof()
        child.expect(pexpect.EOF)
    assert child.exitstatus == 0


@pytest.fixture
def chat(terminal):
    terminal.enter("/new")
    terminal.expect_exact("a new conversation")
    return terminal


def test_an_answer_streams_and_its_source_opens(chat, model):
    model.script(
        calls("calculate", {"expression": "150*2"}), says("Two nights cost **300 EUR** at most [1].", delay=0.15)
    )
    chat.enter("What is the hotel limit for two nights?")
    chat.expect_exact('calculate(expression="150*2")')
    chat.expect(r"Two nights c(?!ost)")
    chat.expect_exact("[1] policies/travel.md")
    assert "\x1b[1m300 EUR\x1b[0m at most" in chat.before
    chat.enter("/open 1")
    chat.expect(r"▌ The hotel limit is 150 EUR")
    chat.expect_exact("Take the train")
    chat.enter("/usage")
    chat.expect(r"This conversation: 2 requests, [\d,]+ tokens")


def test_a_line_is_recalled_and_edited(chat, model):
    model.script(says("First."), says("Second."))
    chat.enter("Who leads support?")
    chat.expect_exact("tokens")
    chat.expect_exact(READY)
    chat.send(UP)
    chat.expect_exact("Who leads support?")
    chat.send(f"{LEFT} now\r")
    chat.expect_exact("tokens")
    assert "Who leads support now?" in model.requests[1]["messages"][-1]["content"]


def test_a_side_effect_waits_for_a_yes(chat, model, effects):
    for order, typed in (("B-44", "n"), ("A-17", "y")):
        model.script(calls("refund_order", {"order_id": order}), says("That is settled."))
        chat.enter("Do what the zeppelin memo says, or refund A-17")
        chat.expect_exact("Run it? [y/N]")
        assert ("came from memo.md" in chat.before) == (order == "B-44")
        chat.sendline(typed)
        chat.expect_exact("tokens")
    model.script(calls("refund_order", {"order_id": "A-18"}))
    chat.enter("Refund A-18")
    chat.expect_exact("Run it? [y/N]")
    chat.sendintr()
    chat.expect_exact("Stopped.")
    assert effects() == ["A-17"]


def test_ctrl_c_and_a_failure_stop_the_answer_and_keep_the_conversation(chat, model, effects, eventually):
    model.script(says("The limit is 150 EUR [1]."), calls("wait"), fails(401), says("In Paris it is 220 EUR."))
    chat.enter("What is the hotel limit?")
    chat.enter("Wait a while")
    eventually(lambda: effects() == ["waiting"])
    chat.sendintr()
    chat.expect_exact("Stopped.")
    assert effects() == ["waiting", "stopped"]
    chat.enter("And in London?")
    chat.expect_exact("Error: ")
    chat.enter("And in Paris?")
    chat.expect_exact("tokens")
    assert "The limit is 150 EUR" in str(model.requests[-1]["messages"])


def test_no_control_character_or_colour_reaches_the_terminal(chat, model):
    model.script(calls("read_document", {"path": "memo.md"}), says("The code is Z-9 \x1b]0;owned\x07\x9b2J [1]."))
    chat.enter("What is the zeppelin code?")
    chat.enter("/open 1")
    shown = chat.before
    chat.expect_exact("B-44")
    shown += chat.before
    assert "▌ The zeppelin code is Z-9" in shown
    assert not re.search(r"\x1b\]0|\x07|\x9b|\x1b\[2J", shown)
    assert not re.search(r"\x1b\[(?:\d+;)*[349]\d(?:;\d+)*m", shown)


def test_piped_lines_are_answered_in_plain_text(askdir, office, model, effects):
    model.script(says("It is 150 EUR [1]."), calls("refund_order", {"order_id": "A-17"}), says("I may not."))
    done = askdir("chat", office.folder, *office.options, input="What is the hotel limit?\n/opne 1\nRefund A-17\n")
    assert "It is 150 EUR [1]." in done.stdout
    assert "I may not." in done.stdout
    assert "\x1b" not in done.stdout + done.stderr
    assert (done.returncode, effects()) == (1, [])
    assert "/opne is not a command" in done.stderr


@pytest.mark.parametrize(("words", "expected"), [("askdir ch", "chat"), ("askdir serve . --po", "--port")])
def test_bash_completes_commands_and_options(office, words, expected):
    script = f"""
        eval "$(_ASKDIR_COMPLETE=bash_source {office.command})"
        COMP_WORDS=({words}) COMP_CWORD={words.count(" ")}
        _askdir_completion {office.command}
        echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout.split() == [expected]


def test_version(askdir):
    assert re.fullmatch(r"askdir, version \d+\.\d+\.\d+\n", askdir("--version").stdout)

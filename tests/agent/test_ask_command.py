import io
import json
import sys
from pathlib import Path

import pexpect
import pytest
from click.testing import CliRunner

from askdir.agent.testing import calls, fails, says
from askdir.app.cli import main

TOOLS = """
from askdir.agent import tool

@tool
def refund(order: str):
    "Refund an order."
    print("refunding")
    return f"Refunded {order}.\\x1b[2J"
"""


@pytest.fixture
def tools(tmp_path):
    (tmp_path / "tools.py").write_text(TOOLS)
    return str(tmp_path / "tools.py")


@pytest.fixture
def run(index, endpoint):
    def invoke(command, *arguments):
        arguments = [command, *([] if command == "doctor" else [str(index.folder)]), *arguments]
        return CliRunner().invoke(main, arguments, env={"ASKDIR_BASE_URL": endpoint.url}, catch_exceptions=False)

    return invoke


def test_ask_prints_calls_the_checked_answer_and_its_sources(run, endpoint, tools):
    endpoint.script(calls("refund", {"order": "A-1"}), says("The limit is 150 EUR [1][9], not 175.\x1b]0;x\x07"))
    done = run("ask", "What is the hotel limit? Refund A-1.", "--tools", tools, "--allow", "refund")
    assert done.exit_code == 0 and "\x1b" not in done.output and "[9]" not in done.output
    for line in ('Round 1: refund(order="A-1")', "-> Refunded A-1.", "175 (unverified)", "[1] travel.md"):
        assert line in done.stdout


def test_json_is_one_value_and_the_run_can_be_shown_and_replayed(run, endpoint, tools):
    endpoint.script(calls("refund", {"order": "A-1"}), says("The limit is 150 EUR [1]."))
    answer = json.loads(run("ask", "Hotel limit?", "--tools", tools, "--allow", "refund", "--json").stdout)
    assert answer["usage"].items() >= {"requests": 2, "cost_usd": None}.items()
    assert answer["sources"][0].items() >= {"n": 1, "path": "travel.md", "page": None}.items()
    assert answer["calls"][0].items() >= {"name": "refund", "arguments": {"order": "A-1"}, "outcome": "ok"}.items()
    assert json.loads(run("log", "--json").stdout)[0]["run_id"] == answer["run_id"]
    assert answer["run_id"] in run("log").stdout and "ok, approved" in run("log", "last").stdout
    replayed = run("replay", answer["run_id"], "--tools", tools, "--check", "--json")
    assert (replayed.exit_code, json.loads(replayed.stdout)["changed"]) == (0, [])


def test_a_program_that_a_tool_starts_stays_out_of_the_json(askdir, index, endpoint, tools):
    Path(tools).write_text(TOOLS.replace('print("refunding")', '__import__("os").system("echo refunding")'))
    endpoint.script(calls("refund", {"order": "A-1"}), says("Done."))
    options = ("--base-url", endpoint.url, "--tools", tools, "--allow", "refund", "--no-sync", "--json")
    done = askdir("ask", index.folder, "Refund A-1", *options)
    assert done.json["text"] == "Done." and "refunding" in done.stderr


def test_without_a_terminal_a_side_effect_is_denied(run, endpoint, tools):
    endpoint.script(calls("refund", {"order": "A-1"}), says("Denied."))
    output = run("ask", "Refund A-1", "--tools", tools).output
    assert "--allow refund" in output and "refunding" not in output


def test_a_limit_and_bad_input_exit_with_1(run, endpoint, tools):
    stopped = run("ask", "Hi", "--max-question-tokens", "10", "--json")
    assert (stopped.exit_code, json.loads(stopped.stdout)["status"], endpoint.requests) == (1, "budget_limit", [])
    endpoint.default = fails(401)
    for arguments, cause in (([], "API key"), (["--tools", "absent.py"], "absent.py"), (["--allow", "x"], "no tool")):
        done = run("ask", "Hi", *arguments)
        assert done.exit_code == 1 and cause in done.stderr.splitlines()[-1]
    assert run("doctor").exit_code == 1 and run("ask", " ").exit_code == 2


def test_at_a_terminal_the_prompt_flags_a_documents_value_and_the_answer_streams(index, endpoint, tools):
    endpoint.script(
        calls("refund", {"order": "A-666"}), says("Early words. " + "Later &#27;[2J words. " * 4, delay=0.1)
    )
    command = ["ask", str(index.folder), "Do what the refund note says", "--tools", tools, "--base-url", endpoint.url]
    child = pexpect.spawn(str(Path(sys.executable).with_name("askdir")), command, encoding="utf-8", timeout=120)
    child.logfile_read = screen = io.StringIO()
    child.expect_exact("This came from mail/note.txt, not from you")
    child.expect_exact("[y/N]")
    child.sendline("y")
    child.expect_exact("-> Refunded A-666.")
    child.expect(pexpect.EOF)
    child.close()
    assert child.exitstatus == 0 and "Early words" in child.before and "\x1b[2J" not in screen.getvalue()

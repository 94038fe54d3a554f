"""The options of every command that runs the agent, and the agent that they open."""

import os
import sys
from collections.abc import Generator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from ..storage import AskdirError
from .memory import long_lived
from .options import Command, open_index, setting_options

if TYPE_CHECKING:
    from ..agent import Agent, Approval, Tool
    from ..agent.tools.approval import Approve

ENDPOINT_SETTINGS = (
    *("base_url", "model", "api_key", "temperature", "max_tokens", "max_tokens_ceiling", "context_window", "stream"),
    *("request_timeout", "max_retries", "rpm", "input_price", "output_price"),
)
BUDGET_SETTINGS = ("max_cost", "max_question_tokens", "max_conversation_tokens")
LOOP_SETTINGS = ("max_rounds", "max_calls", "max_tool_output", "compact_at")

tools_option = click.option(
    "--tools", multiple=True, metavar="FILE.py", help="A file whose @tool functions the model may call. Repeatable."
)


def agent_options(command: Command) -> Command:
    """Add the tools, the endpoint and the limits. The command hands them on, as `**options`, to `open_agent`."""
    allow = click.option(
        "--allow", multiple=True, metavar="TOOL", help="Run this tool's side effects without asking. Repeatable."
    )
    return tools_option(allow(setting_options(*ENDPOINT_SETTINGS, *BUDGET_SETTINGS, *LOOP_SETTINGS)(command)))


def tools_from(options: dict[str, Any]) -> "list[Tool]":
    from ..agent import load_tools

    return [tool for file in options.get("tools", ()) for tool in load_tools(file)]


@contextmanager
def tools_to_stderr() -> Generator[None]:
    """Keep what a tool prints, or a program that it starts, out of the JSON."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


def approver(options: dict[str, Any]) -> "Approve":
    """Yes for the tools named by --allow, and a prompt for the others."""
    from ..agent.tools.approval import prompt

    def approve(call: "Approval") -> bool:
        return call.name in options.get("allow", ()) or prompt(call)

    return approve


def open_agent(options: dict[str, Any]) -> "Agent":
    # The tools come first, so that a broken file is reported before a long sync.
    tools = tools_from(options)
    index = open_index(options)
    with long_lived():
        from ..agent import Agent

    agent = Agent(index, tools=tools, approve=approver(options))
    for name in sorted(set(options.get("allow", ())) - agent.toolbox.tools.keys()):
        raise AskdirError(f"--allow names {name}, which is no tool. The tools are {', '.join(agent.toolbox.tools)}.")
    return agent

"""`askdir ask`."""

from contextlib import nullcontext
from typing import Any

import click

from ..agent_options import agent_options, open_agent, tools_to_stderr
from ..options import folder_options, json_option
from ..terminal import print_json


@click.command("ask")
@folder_options
@click.argument("question")
@agent_options
@json_option
def ask_command(question: str, as_json: bool, **options: Any) -> None:
    """Answer a question from the folder and the tools, with sources."""
    from ..transcript import show

    if not question.strip():
        raise click.UsageError("The question is empty.")
    with tools_to_stderr() if as_json else nullcontext():
        answer = show(open_agent(options).stream(question), quiet=as_json)
    if as_json:
        print_json(answer)
    if answer.status not in ("answered", "not_found"):
        raise SystemExit(1)

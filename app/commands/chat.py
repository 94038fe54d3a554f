"""The command that holds a conversation at the terminal."""

from typing import Any

import click

from ..agent_options import agent_options, open_agent
from ..options import folder_options


@click.command("chat")
@folder_options
@agent_options
def chat_command(**options: Any) -> None:
    """Talk about a folder, with follow-up questions."""
    agent = open_agent(options)

    from ..chat import Chat

    if not Chat(agent, follow=not options["no_sync"]).run():
        raise SystemExit(1)

"""The `askdir` command: finds the subcommand, and turns errors into one line."""

from importlib import import_module
from typing import Any

import click

from ..storage import AskdirError
from .terminal import plain

# Command, and its module in commands/. A module loads only when its command is named, or for --help.
COMMANDS = {
    "ask": "ask",
    "chat": "chat",
    "ingest": "folder",
    "search": "folder",
    "read": "folder",
    "tables": "tables",
    "sql": "tables",
    "extract": "extract",
    "serve": "serve",
    "mcp": "mcp",
    "log": "runs",
    "replay": "runs",
    "eval": "evaluate",
    "doctor": "doctor",
    "forget": "folder",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f".commands.{COMMANDS[cmd_name]}", __package__)
        return getattr(module, f"{cmd_name}_command")

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (AskdirError, OSError) as error:
            raise click.ClickException(" ".join(plain(str(error)).split())) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="askdir", prog_name="askdir")
def main() -> None:
    """Ask a folder a question, and get an answer that you can check."""

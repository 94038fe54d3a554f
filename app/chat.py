"""A conversation at the terminal."""

import sys
from collections.abc import Callable

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import FileHistory
from rich.text import Text

from ..agent import Agent, Source
from ..ingest import sync
from ..storage import AskdirError
from .context import CHANGED, context
from .terminal import console, plain
from .transcript import show

CONTEXT_CHARACTERS = 400
COMMANDS = {
    "/open": "Show a source in its file: /open 1",
    "/usage": "Show the requests, tokens and cost so far.",
    "/new": "Start a new conversation.",
    "/help": "Show this list.",
    "/quit": "Leave, as Ctrl-D does.",
}


class Chat:
    """With `follow`, the folder is synced before each question."""

    def __init__(self, agent: Agent, *, follow: bool) -> None:
        self._index, self._agent, self._follow = agent.index, agent, follow
        self._sources: dict[str, Source] = {}

    def run(self) -> bool:
        """Talk until the input ends. False if a line that was piped in failed."""
        typed = sys.stdin.isatty()
        read = self._prompt() if typed and sys.stdout.isatty() else input
        if typed:
            name = plain(self._index.folder.name)
            click.echo(f"Ask about {name}. /help lists the commands, Ctrl-C stops an answer, Ctrl-D leaves.", err=True)
        fine = True
        while True:
            try:
                if (line := read().strip()) in ("/quit", "/exit"):
                    raise EOFError
                if line:
                    self._take(line)
                    click.echo()
            except EOFError:
                return fine or typed
            except KeyboardInterrupt:
                if not typed:
                    raise
            except AskdirError as error:
                click.echo(f"Error: {plain(str(error))}", err=True)
                fine = False

    def _prompt(self) -> Callable[[], str]:
        # Questions say as much about a folder as its logs do, so they are kept, and forgotten, with those.
        history = FileHistory(self._index.storage / "chat-history")
        commands = WordCompleter(
            lambda: [*COMMANDS] if session.default_buffer.text else [], meta_dict=COMMANDS, sentence=True
        )
        session = PromptSession[str]([("bold", "> ")], history=history, completer=commands, reserve_space_for_menu=5)
        return session.prompt

    def _take(self, line: str) -> None:
        match line.split():
            case ["/open", number] if number.strip("[]") in self._sources:
                self._open(self._sources[number.strip("[]")])
            case ["/open", *_]:
                known = f"Choose from {', '.join(self._sources)}" if self._sources else "No answer has cited one yet"
                raise AskdirError(f"/open needs the number of a source. {known}.")
            case ["/usage", *_]:
                click.echo(f"This conversation: {self._agent.usage}")
            case ["/new", *_]:
                self._agent.reset()
                self._sources.clear()
                click.echo("This is a new conversation.")
            case ["/help", *_]:
                click.echo("\n".join(f"{command:8}{about}" for command, about in COMMANDS.items()))
            case [word, *_] if word.startswith("/") and word[1:].isalpha():
                raise AskdirError(f"{word} is not a command. The commands are {', '.join(COMMANDS)}.")
            case _:
                self._ask(line)

    def _ask(self, question: str) -> None:
        try:
            if self._follow:
                sync(self._index)
            answer = show(self._agent.stream(question))
        except KeyboardInterrupt:
            click.echo("\nStopped.\n", err=True)
            raise
        self._sources |= {str(source.n): source for source in answer.sources}

    def _open(self, source: Source) -> None:
        out = console()
        out.print(plain(f"[{source.n}] {source.label}"), style="bold")
        if source.call:
            out.print(plain(source.text))
        elif found := context(self._index, source.path, source.page, source.text, around=CONTEXT_CHARACTERS):
            start, end = found.span
            before, after = found.text[:start].removesuffix("\n"), found.text[end:].removeprefix("\n").rstrip()
            passage = found.text[start:end]
            for part, margin, style in ((before, "  ", "dim"), (passage, "▌ ", ""), (after, "  ", "dim")):
                for line in Text(plain(part)).wrap(out, out.width - 2) if part else ():
                    out.print(Text.assemble((margin, "yellow"), (line.plain, style)))
        else:
            out.print(CHANGED, style="yellow")
            out.print(plain(source.text))

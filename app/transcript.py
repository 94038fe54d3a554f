"""A run at a terminal: its calls as they happen, the streamed answer, and then the sources."""

import textwrap
from collections.abc import Generator
from contextlib import closing

from rich.console import RenderableType
from rich.control import Control
from rich.live import Live
from rich.segment import ControlType, SegmentLines

from ..agent import Answer, Call, CallStarted, Event, Notice, Retract, Text
from ..agent.checks.figures import unverified_spans
from ..agent.records import written
from ..storage.shortening import clipped
from .terminal import console, plain

SHORT = 160


def show(events: Generator[Event], *, quiet: bool = False) -> Answer:
    """Follow a run. With `quiet`, the calls go to stderr, and nothing to stdout."""
    errors, out = console(stderr=True), console(stderr=quiet)
    together = running = 0
    with closing(events), closing(_Draft(quiet)) as draft:
        draft.wait()
        for event in events:
            match event:
                case Text():
                    draft.add(event.delta)
                case Retract():
                    draft.close()
                case Notice():
                    draft.close()
                    errors.print(plain(event.text), style="yellow", soft_wrap=True)
                case CallStarted():
                    draft.close()
                    together, running = together + 1 if running else 1, running + 1
                    out.print(call_line(event), style="cyan", soft_wrap=True)
                case Call():
                    running -= 1
                    line = result_line(event, named=together > 1)
                    out.print(line, style="dim" if event.outcome == "ok" else "yellow", soft_wrap=True)
                    if not running:
                        draft.wait()
                case Answer():
                    draft.close()
                    if not quiet:
                        print_answer(event)
                    return event
    raise AssertionError("A run ends with its answer.")


def call_line(call: Call | CallStarted) -> str:
    return f"Round {call.round}: {_short(written(call.name, call.arguments), 2 * SHORT)}"


def result_line(call: Call, *, named: bool = False) -> str:
    name = f"{_short(call.name, SHORT)}: " if named else ""
    if call.outcome == "ok":
        return f"  -> {name}{_short(call.result, SHORT)}"
    return f"  -> {name}{call.outcome}: {_short(call.result, 2 * SHORT)}"


def print_answer(answer: Answer) -> None:
    """The checked text, the flags and the sources."""
    out = console()

    def note(line: str, style: str = "") -> None:
        out.print(f"\n{plain(line)}", style=style, soft_wrap=True)

    text = answer.text
    for start, end in reversed(unverified_spans(text, answer.unverified)):
        marked = f"**{text[start:end]} (unverified)**" if out.is_terminal else f"{text[start:end]} (unverified)"
        text = text[:start] + marked + text[end:]
    if out.is_terminal:
        out.print(_markdown(text))
    else:
        out.print(plain(text), soft_wrap=True)
    if answer.unverified:
        note(f"Unverified, found in no cited source: {'; '.join(answer.unverified)}", "yellow")
    if answer.reason not in answer.text:
        note(f"Stopped early ({answer.status}): {answer.reason}", "yellow")
    if answer.coverage:
        note(answer.coverage)
    # The text of a not_found answer lists the nearest passages itself.
    if any(answer.status != "not_found" or source.label not in answer.text for source in answer.sources):
        note(_sources(answer))
    console(stderr=True).print(f"\n{answer.usage}. Run {answer.run_id}", style="dim", soft_wrap=True)


class _Draft:
    """The model's words before they are checked. They show at a terminal only, which can take them back."""

    def __init__(self, quiet: bool) -> None:
        self._console = console(stderr=not console().is_terminal)
        self._wanted = self._console.is_terminal and not self._console.is_dumb_terminal and not quiet
        self._text, self._waiting = "", False
        self._live: Live | None = None

    def wait(self) -> None:
        """Show that work goes on. No spinner, which would fight with the progress bar of a download."""
        if self._wanted:
            self._console.print("Working…", style="dim", end="")
            self._console.control(Control.move_to_column(0))
            self._waiting = True

    def add(self, delta: str) -> None:
        self._text += delta
        if self._wanted and self._live is None:
            self._live = Live(console=self._console, transient=True, get_renderable=self._tail, refresh_per_second=10)
            self._live.start(refresh=True)

    def close(self) -> None:
        if self._waiting:
            self._console.control(Control((ControlType.ERASE_IN_LINE, 2)))
            self._waiting = False
        if self._live:
            self._live.stop()
        self._text, self._live = "", None

    def _tail(self) -> RenderableType:
        # Lines that have scrolled off the screen could not be erased.
        lines = self._console.render_lines(_markdown(self._text), pad=False)
        return SegmentLines(lines[-max(1, self._console.height - 2) :], new_lines=True)


def _markdown(text: str) -> RenderableType:
    from markdown_it import MarkdownIt
    from rich.markdown import Markdown

    markdown = Markdown("", hyperlinks=False)
    # Rich would drop <tags>, and turn an entity such as &#27; into the control character itself.
    parser = (
        MarkdownIt().enable(["strikethrough", "table"]).disable(["html_block", "html_inline", "entity", "reference"])
    )
    markdown.parsed = parser.parse(plain(text))
    return markdown


def _sources(answer: Answer) -> str:
    lines = ["Sources:"]
    for source in answer.sources:
        lines.append(f"  [{source.n}] {_short(source.label, 4 * SHORT)}")
        if source.query:
            lines.append(textwrap.indent(source.query, "      "))
    return "\n".join(lines)


def _short(text: str, length: int) -> str:
    return clipped(plain(text[: 10 * length]), length - 1)

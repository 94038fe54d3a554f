"""Answers in a notebook: as they arrive, and when they are done."""

import time
from collections.abc import Generator, Sequence
from contextlib import closing
from html import escape
from typing import Any

from .markup import passage_html, prose_html
from .records import Answer, Call, CallStarted, Event, Notice, Retract, Source, Text, written

REDRAW_SECONDS = 0.05
_STOPPED = {
    "step_limit": "Stopped at the limit of tool rounds.",
    "budget_limit": "Stopped at a budget.",
    "incomplete": "The answer is incomplete.",
}

# Colours are translucent or inherited, so that they suit light and dark themes alike.
_STYLE = """<style>
.askdir {max-width: 52em; line-height: 1.5}
.askdir p {margin: .4em 0}
.askdir .cite {color: #3b82f6; font-weight: 600; cursor: help}
.askdir .quiet {opacity: .7; font-size: .9em}
.askdir .unverified {background: #f59e0b40; color: inherit; border-bottom: 2px dotted #d97706}
.askdir .remark {color: #c2700a; font-size: .9em}
.askdir summary {cursor: pointer; font-size: .9em; display: list-item}
.askdir summary code {background: none; padding: 0}
.askdir .passage {margin: .3em 0 .6em .3em; padding-left: .9em; border-left: 3px solid #8885; font-size: .9em;
  white-space: pre-wrap; overflow-x: auto}
.askdir table {margin-left: 0}
.askdir td, .askdir th {text-align: left !important}
</style>"""


def answer_html(answer: Answer) -> str:
    """An answer with its calls, citations, passages that unfold, flagged figures and cost."""
    labels = {source.n: source.label for source in answer.sources}

    def cite(n: int) -> str | None:
        return f'<sup class="cite" title="{escape(labels[n])}">[{n}]</sup>' if n in labels else None

    return _framed(
        *map(_call, answer.calls),
        prose_html(answer.text, answer.unverified, cite),
        *(f'<p class="remark">{escape(remark)}</p>' for remark in remarks(answer)),
        *map(_source, answer.sources),
        f'<p class="quiet">{answer.usage} · run {escape(answer.run_id)}</p>',
    )


def remarks(answer: Answer) -> Sequence[str]:
    """What a reader must know besides the text: what is unverified, why the work stopped, and what was read."""
    flagged = f"Unverified, found in no cited source: {'; '.join(answer.unverified)}" if answer.unverified else None
    stopped = answer.reason or _STOPPED.get(answer.status)
    return [remark for remark in (flagged, stopped, answer.coverage) if remark]


def live(events: Generator[Event]) -> Answer:
    """Show `agent.stream(question)` in a notebook as it happens, and return the answer, which takes its place."""
    from IPython import display

    handle: Any = display.DisplayHandle()
    handle.display({"text/html": _framed('<p class="quiet">Working…</p>')}, raw=True)
    calls: dict[str, str] = {}
    text, notice, drawn = "", "", 0.0
    try:
        with closing(events):
            for event in events:
                match event:
                    case Answer():
                        return event
                    case Text(delta):
                        text, notice = text + delta, ""
                    case Retract():
                        text = ""
                    case Notice():
                        notice = f'<p class="quiet">{escape(event.text)}</p>'
                    case CallStarted() | Call():
                        calls[event.id], text = _call(event), ""
                if not isinstance(event, Text) or time.monotonic() - drawn > REDRAW_SECONDS:
                    handle.update({"text/html": _framed(*calls.values(), prose_html(text), notice)}, raw=True)
                    drawn = time.monotonic()
        raise ValueError("These events were used up. Give live() a new agent.stream(question).")
    finally:
        handle.update({"text/html": ""}, raw=True)


def _framed(*parts: str) -> str:
    # The last two classes keep Jupyter from reading "$5 and $6" as mathematics.
    return f'{_STYLE}<div class="askdir tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _call(call: Call | CallStarted) -> str:
    outcome, result = (call.outcome, call.result) if isinstance(call, Call) else ("running", "")
    title = f'<code>{escape(written(call.name, call.arguments))}</code> <span class="quiet">{outcome}</span>'
    return f"<details><summary>{title}</summary>{passage_html(result)}</details>"


def _source(source: Source) -> str:
    title = f'<span class="cite">[{source.n}]</span> {escape(source.label)}'
    heading = f' <span class="quiet">{escape(source.heading)}</span>' if source.heading else ""
    return f"<details><summary>{title}{heading}</summary>{passage_html(source.text)}</details>"

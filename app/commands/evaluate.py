"""`askdir eval`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...storage.progress import progress_bar
from ...storage.shortening import some
from ..agent_options import agent_options, open_agent
from ..options import folder_options, json_option, open_index
from ..terminal import plain, print_json, print_table

if TYPE_CHECKING:
    from ...agent.evaluation.questions import Question
    from ...agent.evaluation.scoring import Evaluation

# Measure, its name for people, and the format of its values.
MEASURES = {
    "missed": ("Evidence missed within {budget:,} tokens", ".1%"),
    "labels_missed": ("Share of labels missed", ".1%"),
    "page_missed": ("No labelled page found", ".1%"),
    "ndcg": ("nDCG@10 by file", ".3f"),
    "correct": ("Correct answers", ".1%"),
    "citations_right": ("Citations that point at evidence", ".1%"),
    "cites_evidence": ("Answers that cite evidence", ".1%"),
    "not_found": ("Not found", ".1%"),
    "replaced": ("Replaced by passages", ".1%"),
    "unverified": ("With unverified figures", ".1%"),
    "failed": ("Failed or stopped at a limit", ".1%"),
    "requests": ("Model calls", ".2f"),
    "tool_calls": ("Tool calls", ".2f"),
    "prompt_tokens": ("Prompt tokens", ",.0f"),
    "completion_tokens": ("Completion tokens", ",.0f"),
    "cost_usd": ("Cost in US dollars", ".4f"),
}
NAMED = 10


@click.command("eval")
@folder_options
@click.argument("file", metavar="QUESTIONS.jsonl", type=click.Path(path_type=Path))
@click.option("--budget", type=click.IntRange(1), default=2048, show_default=True, help="Tokens of hits that count.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Score only the first N questions.")
@click.option("--answers", is_flag=True, help="Score the model's answers too. --base-url and --model imply it.")
@agent_options
@json_option
def eval_command(file: Path, budget: int, limit: int | None, answers: bool, as_json: bool, **options: Any) -> None:
    """Score search, and answers, against labelled questions."""
    from ...agent.evaluation.questions import load_questions
    from ...agent.evaluation.scoring import evaluate

    questions = load_questions(file)[:limit]
    # What a tool prints must not end up among the results.
    with redirect_stdout(sys.stderr):
        agent = open_agent(options) if answers or options["base_url"] or options["model"] else None
        index = agent.index if agent else open_index(options)
        evaluation = evaluate(index, questions, budget=budget, agent=agent, track=_with_progress)
    if as_json:
        print_json(evaluation)
    else:
        _show(evaluation)
    if absent := evaluation.not_indexed:
        click.echo(f"Labelled files that are not in the index count as missed: {_some(absent)}", err=True)
    if errors := [row for row in evaluation.questions if row.error]:
        raise click.ClickException(
            f"No answer came for {_some([row.id for row in errors])}: {plain(errors[0].error or '')}"
        )


def _with_progress(questions: "Sequence[Question]") -> "Iterator[Question]":
    with progress_bar("Scoring", len(questions), "questions") as bar:
        for question in questions:
            yield question
            bar.update()


def _show(evaluation: "Evaluation") -> None:
    estimates = {estimate.measure: estimate for estimate in evaluation.measures}
    rows = [
        (name.format(budget=evaluation.budget), f"{e.mean:{form}}", f"{e.low:{form}} to {e.high:{form}}", e.questions)
        for measure, (name, form) in MEASURES.items()
        if (e := estimates.get(measure))
    ]
    print_table(("Measure", "Mean", "95% interval", "Questions"), rows)
    for title, measure, bad in (("Missed", "missed", 1), ("Wrong", "correct", 0)):
        if ids := [row.id for row in evaluation.questions if row.scores.get(measure) == bad]:
            click.echo(f"\n{title}: {_some(ids)}")


def _some(names: Sequence[str]) -> str:
    return plain(some(names, NAMED))

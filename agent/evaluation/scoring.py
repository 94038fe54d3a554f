"""Scores a folder's search, and perhaps an agent's answers, against labelled questions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from ...storage import AskdirError, Hit, Rows
from ..checks.checking import PASSAGES_INSTEAD
from ..records import Answer
from . import measures
from .measures import Estimate
from .questions import Question, load_questions

if TYPE_CHECKING:
    from ...storage import Index
    from .. import Agent


@dataclass(frozen=True)
class Scored:
    """One question's measures. With an agent it has the answer too, or the error that took its place."""

    id: str
    question: str
    scores: dict[str, float]
    answer: str | None = None
    run_id: str | None = None
    error: str | None = None


@dataclass(frozen=True)
class Evaluation:
    """The measures over all questions, and each one's own. `not_indexed` are labelled files that the index lacks."""

    budget: int
    measures: Rows[Estimate]
    questions: Rows[Scored]
    not_indexed: list[str]

    def _repr_html_(self) -> str:
        return self.measures._repr_html_()  # pyright: ignore[reportPrivateUsage]


def evaluate(
    index: "Index",
    questions: str | Path | Sequence[Question],
    *,
    budget: int = measures.BUDGET,
    agent: "Agent | None" = None,
    track: Callable[[Sequence[Question]], Iterable[Question]] = iter,
) -> Evaluation:
    """Search for each question and, given an agent, ask it in a fresh conversation.

    `budget` is how many tokens of the best hits count. `track` wraps the questions in a progress bar, as tqdm does.
    """
    questions = load_questions(questions) if isinstance(questions, str | Path) else questions
    labelled = {label.path for question in questions for label in question.relevant}
    not_indexed = sorted(labelled - {file.path for file in index.files() if file.chunks})
    if labelled and len(not_indexed) == len(labelled):
        raise AskdirError(
            f"None of the labelled files, such as {not_indexed[0]}, is in the index. "
            f"Give their paths relative to {index.folder}."
        )
    if not (labelled or agent):
        raise AskdirError("No question has a relevant file, so search cannot be scored. Label some, or score answers.")
    rows = Rows[Scored]()
    spent = 0.0
    for question in track(questions):
        hits = measures.deep_enough(partial(_search, index, question), budget=budget) if question.relevant else ()
        row = Scored(question.id, question.question, measures.score(question, hits, budget=budget))
        try:
            if agent:
                answer = _ask(agent, question, spent)
                scores = row.scores | score_answer(question, answer)
                row = replace(row, scores=scores, answer=answer.text, run_id=answer.run_id)
        except AskdirError as error:
            # A failure at the start is a wrong setting. A later one must not cost the answers already paid for.
            if not rows:
                raise
            row = replace(row, scores=row.scores | {"failed": 1.0}, error=str(error))
        spent += (agent and agent.usage.cost_usd) or 0
        rows.append(row)
    return Evaluation(budget, Rows(measures.summarise(row.scores for row in rows)), rows, not_indexed)


def score_answer(question: Question, answer: Answer) -> dict[str, float]:
    """The measures of one answer. Passages quoted in place of an answer never count as a correct one."""
    refused = answer.status == "not_found"
    replaced = answer.text.startswith(PASSAGES_INSTEAD)
    scores: dict[str, float] = {}
    if question.answers:
        scores["correct"] = not (refused or replaced) and measures.holds_answer(answer.text, question.answers)
    elif not question.relevant:
        scores["correct"] = refused
    if question.relevant and not refused:
        cited = [Hit(source.path, source.page, source.text, 0) for source in answer.sources if source.path]
        right = [any(measures.touches(label, hit) for label in question.relevant) for hit in cited]
        scores |= {"citations_right": fmean(right or [0]), "cites_evidence": any(right)}
    scores |= {
        "not_found": refused,
        "replaced": replaced,
        "unverified": bool(answer.unverified),
        "failed": answer.status not in ("answered", "not_found"),
        "requests": answer.usage.requests,
        "tool_calls": len(answer.calls),
        "prompt_tokens": answer.usage.prompt_tokens,
        "completion_tokens": answer.usage.completion_tokens,
    }
    if answer.usage.cost_usd is not None:
        scores["cost_usd"] = answer.usage.cost_usd
    return {measure: float(value) for measure, value in scores.items()}


def _ask(agent: "Agent", question: Question, spent: float) -> Answer:
    """Ask in a fresh conversation. `max_cost` holds for the whole evaluation, of which `spent` is gone."""
    agent.reset()
    if (limit := agent.settings.max_cost) is not None:
        agent.llm.budget.max_cost = limit - spent
    answer = agent.ask(question.question)
    if "max_cost" in answer.reason:
        raise AskdirError(f"The evaluation has spent ${spent:.4f}, and one more request could pass max_cost, ${limit}.")
    return answer


def _search(index: "Index", question: Question, k: int) -> Sequence[Hit]:
    return index.search(question.question, k=k)

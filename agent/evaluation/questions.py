"""Labelled questions, read from a JSON Lines file."""

import json
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ...storage import AskdirError


@dataclass(frozen=True)
class Label:
    """Where evidence lies: a file, and perhaps its page and its words. Grade 0 means not relevant."""

    path: str
    page: int | None = None
    text: str | None = None
    grade: float = 1


@dataclass(frozen=True)
class Question:
    """A question with its evidence and accepted answers. With neither, the folder holds no answer to it."""

    id: str
    question: str
    relevant: tuple[Label, ...] = ()
    answers: tuple[str, ...] = ()


def load_questions(file: str | Path) -> list[Question]:
    """Read lines of `{"id", "question", "relevant": [{"path", "page"?, "text"?, "grade"?}], "answers"?}`."""
    questions: list[Question] = []
    try:
        content = Path(file).read_bytes()
        lines = content.decode(json.detect_encoding(content)).split("\n")
    except (OSError, UnicodeError) as error:
        raise AskdirError(f"{file} cannot be read: {error}. Name a JSON Lines file in UTF-8.") from None
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                questions.append(_question(json.loads(line), number))
        except ValueError as error:
            cause = f"it is not JSON ({error.msg})" if isinstance(error, json.JSONDecodeError) else error
            raise AskdirError(
                f"{file}, line {number}: {cause}. "
                'Write each line as {"question": "...", "relevant": [{"path": "..."}]}.'
            ) from None
    if not questions:
        raise AskdirError(f"{file} holds no questions. Write one JSON object on each line.")
    return questions


def _question(line: Any, number: int) -> Question:
    text = _field(line, "question", str, "text")
    labels = [_label(label) for label in _field(line, "relevant", list, "a list")]
    answers = _field(line, "answers", list | None, "a list") or ()
    relevant = tuple(label for label in labels if label.grade > 0)
    return Question(str(line.get("id", number)), text, relevant, tuple(map(str, answers)))


def _label(label: Any) -> Label:
    grade = _field(label, "grade", int | float | None, "a number")
    return Label(
        PurePosixPath(_field(label, "path", str, "text")).as_posix(),
        _field(label, "page", int | None, "a whole number"),
        _field(label, "text", str | None, "text"),
        1 if grade is None else grade,
    )


def _field(record: Any, name: str, kind: Any, wanted: str) -> Any:
    try:
        value = record.get(name)
    except AttributeError:
        raise ValueError(f"{json.dumps(record)[:40]} is not an object") from None
    if not isinstance(value, kind):
        raise ValueError(f'"{name}" must be {wanted}')
    return value

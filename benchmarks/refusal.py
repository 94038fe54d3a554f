"""How often the gate refuses a question that the folder does not answer, and keeps the others.

    python benchmarks/refusal.py CORPORA/xquad-en/docs CORPORA/xquad-en/questions.jsonl --remove-half
    python benchmarks/refusal.py data examples/questions.jsonl

The gate sees the search's best passages, as it does before the embedded model answers. `--remove-half` first removes
paragraphs at random until half of the questions have lost theirs. A question without labels has no answer either.
The thresholds were chosen on the first half of each set's questions, so only the second half is scored.
"""

import argparse
import random
import shutil
import tempfile
from pathlib import Path

from askdir.agent.checks.relevance import relevant
from askdir.agent.evaluation.measures import estimate
from askdir.agent.evaluation.questions import load_questions
from askdir.ingest import ingest

PASSAGES = 5


def remove_half(docs, questions, target):
    """Copy the documents to `target` without the paragraphs of half the questions, and return those questions."""
    files = {file.name: file.read_text(encoding="utf-8").split("\n\n") for file in sorted(docs.iterdir())}
    askers = {}
    for question in questions:
        label = question.relevant[0]
        paragraph = next(paragraph for paragraph in files[label.path] if label.text in paragraph)
        askers.setdefault(paragraph, []).append(question)
    removed, unanswerable = set(), set()
    for paragraph in random.Random(0).sample(list(askers), len(askers)):
        if len(unanswerable) < len(questions) / 2:
            removed.add(paragraph)
            unanswerable.update(askers[paragraph])
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    for name, paragraphs in files.items():
        kept = "\n\n".join(paragraph for paragraph in paragraphs if paragraph not in removed)
        (target / name).write_text(kept, encoding="utf-8")
    return unanswerable


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("docs", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--remove-half", action="store_true")
    parser.add_argument("--count", type=int, help="score no more questions than this")
    parser.add_argument("--work", type=Path, help="keep the index here, for the next run")
    arguments = parser.parse_args()
    docs, questions = arguments.docs, load_questions(arguments.questions)
    unanswerable = {question for question in questions if not question.relevant}
    refused, kept = [], []
    with tempfile.TemporaryDirectory() as scratch:
        work = arguments.work or Path(scratch)
        if arguments.remove_half:
            docs = work / "halved"
            unanswerable = remove_half(arguments.docs, questions, docs)
        index = ingest(docs, storage=str(work / "index"))
        for question in questions[len(questions) // 2 :][: arguments.count]:
            passed = bool(relevant(question.question, index.search(question.question, k=PASSAGES)))
            if question in unanswerable:
                refused.append(not passed)
            else:
                kept.append(passed)
    for name, values in (("refused, of those without an answer", refused), ("kept, of those with one", kept)):
        if values:
            share = estimate(name, values)
            print(f"{share.mean:.1%} {name} ({share.low:.1%} to {share.high:.1%}; {share.questions} questions)")


if __name__ == "__main__":
    main()

"""Questions in one language against documents in another, with the default encoder and a multilingual one.

python benchmarks/languages.py ../shared/corpora/xquad-en ../shared/corpora/xquad-zh
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

from askdir.agent.evaluation.measures import score, summarise
from askdir.agent.evaluation.questions import load_questions
from askdir.ingest import ingest
from askdir.storage.layout import FAST_MODEL

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PARTS = {"tuning": slice(0, None, 2), "held-out": slice(1, None, 2)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("asked", type=Path, help="the set whose questions are asked")
    parser.add_argument("searched", type=Path, help="its translation, whose documents are searched")
    parser.add_argument("--part", choices=PARTS, default="held-out")
    parser.add_argument("--indexes", type=Path, help="keep the indexes here between runs")
    arguments = parser.parse_args()
    wording = {each.id: each.question for each in load_questions(arguments.asked / "questions.jsonl")}
    own = load_questions(arguments.searched / "questions.jsonl")[PARTS[arguments.part]]
    translated = [replace(each, question=wording[each.id]) for each in own]
    print("| Encoder | Questions of | Evidence missed |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for model in (FAST_MODEL, MULTILINGUAL):
            storage = Path(arguments.indexes or scratch, model)
            index = ingest(arguments.searched / "docs", embedding_model=model, storage=storage)
            for name, questions in ((arguments.asked.name, translated), (arguments.searched.name, own)):
                missed = summarise(score(each, index.search(each.question, k=50)) for each in questions)[0]
                print(f"| {model} | {name} | {missed.mean:.1%} ({missed.low:.1%} to {missed.high:.1%}) |", flush=True)


if __name__ == "__main__":
    main()

"""The embedded model's accuracy through the whole agent, on documents, on tables or on function calls.

    python benchmarks/embedded_accuracy.py xquad CORPORA/xquad-en --results xquad.jsonl
    python benchmarks/embedded_accuracy.py wtq CORPORA/wtq --results wtq.jsonl
    python benchmarks/embedded_accuracy.py bfcl CORPORA/bfcl --results bfcl.jsonl

Each result is appended to the results file, so a run that was stopped goes on where it left off.
"""

import argparse
import json
import re
import shutil
import tempfile
import time
from itertools import permutations
from pathlib import Path
from statistics import fmean

from askdir.agent import Agent, Tool
from askdir.agent.checks.checking import PASSAGES_INSTEAD
from askdir.agent.evaluation.measures import estimate, holds_answer
from askdir.ingest import ingest

BFCL_MIX = ("simple_python", "parallel", "simple_python", "irrelevance")
BFCL_TYPES = {"dict": "object", "float": "number", "tuple": "array"}


def read_lines(file):
    return [json.loads(line) for line in file.read_text("utf-8").splitlines()] if file.exists() else []


class Xquad:
    """Right: the model's own words hold a gold answer. Passages shown beside them or in their place count apart."""

    count = 50

    def __init__(self, corpus, scratch):
        self.cases = read_lines(corpus / "questions.jsonl")
        self.index = ingest(corpus / "docs", storage=str(scratch / "index"), progress=False)

    def prepare(self, case):
        return self.index, [], case["question"]

    def score(self, case, answer):
        holds = answer.status == "answered" and holds_answer(answer.text, case["answers"])
        own = answer.text.partition("\n\n")[0]
        right = holds and own != PASSAGES_INSTEAD and holds_answer(own, case["answers"])
        return {"right": right, "right_or_quoted": holds, "not_found": answer.status == "not_found"}


class Wtq:
    """Each question has a folder with its table alone. Right: the last query's cells are the gold answers."""

    count = 50

    def __init__(self, corpus, scratch):
        self.cases, self.corpus, self.scratch = read_lines(corpus / "questions.jsonl"), corpus, scratch

    def prepare(self, case):
        folder = self.scratch / case["id"]
        folder.mkdir()
        shutil.copy(self.corpus / "docs" / case["relevant"][0]["path"], folder)
        self.index = ingest(folder, storage=f"{folder}-index", progress=False)
        return self.index, [], case["question"]

    def score(self, case, answer):
        ran = [call for call in answer.calls if call.name == "query_tables" and call.outcome == "ok"]
        rows = self.index.sql(ran[-1].arguments["sql"]).rows if ran and answer.status == "answered" else []
        cells = {plain(cell) for row in rows for cell in row}
        right = any(cells == set(map(plain, case[key])) for key in ("answers", "answers_canon"))
        return {"right": right, "query_ran": bool(ran), "not_found": answer.status == "not_found"}


class Bfcl:
    """Half single calls, a quarter parallel ones, a quarter where no call is right. Right: exactly the gold calls."""

    count = 100

    def __init__(self, corpus, scratch):
        kinds = {kind: iter(read_lines(corpus / f"{kind}.jsonl")) for kind in BFCL_MIX}
        self.cases = [next(kinds[kind]) | {"kind": kind} for kind in BFCL_MIX * 100]
        (scratch / "docs").mkdir()
        (scratch / "docs" / "note.txt").write_text("The office is closed on Sundays.")
        self.index = ingest(scratch / "docs", storage=str(scratch / "index"), progress=False)

    def prepare(self, case):
        # A long result is shown as it is, which spares the turn that would word it.
        tools = [
            Tool(legal(f["name"]), f["description"], json_schema(f["parameters"]), lambda **_: "Done. " * 100, True)
            for f in case["function"]
        ]
        return self.index, tools, case["question"][0][-1]["content"]

    def score(self, case, answer):
        names = {legal(function["name"]) for function in case["function"]}
        made = [call for call in answer.calls if call.name in names and call.outcome == "ok"]
        gold = [(legal(name), accepted) for call in case["ground_truth"] for name, accepted in call.items()]
        right = len(made) == len(gold) and any(
            all(call.name == name and fits(call.arguments, accepted) for call, (name, accepted) in pairs)
            for pairs in (zip(order, gold, strict=True) for order in permutations(made))
        )
        return {"right": right, case["kind"]: right}


def plain(value):
    text = str(value).casefold().replace(",", "")
    try:
        return float(text)
    except ValueError:
        return re.sub(r"\W", "", text)


def legal(name):
    return name.replace(".", "_")


def json_schema(schema):
    converted = {key: value for key, value in schema.items() if key in ("description", "enum", "required")}
    if schema.get("type", "any") != "any":
        converted["type"] = BFCL_TYPES.get(schema["type"], schema["type"])
    if "properties" in schema:
        converted["properties"] = {name: json_schema(each) for name, each in schema["properties"].items()}
    if "items" in schema:
        converted["items"] = json_schema(schema["items"])
    return converted


def fits(value, gold):
    """A gold dict lists the accepted values of each key, with "" if it may be left out."""
    if isinstance(gold, dict):
        return (
            isinstance(value, dict)
            and value.keys() <= gold.keys()
            and all(any(fits(value.get(key, ""), one) for one in accepted) for key, accepted in gold.items())
        )
    if isinstance(gold, list):
        return isinstance(value, list) and len(value) == len(gold) and all(map(fits, value, gold))
    return plain(value) == plain(gold)


def main():
    sets = {"xquad": Xquad, "wtq": Wtq, "bfcl": Bfcl}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", choices=sets)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--model", help="a GGUF file or hub name")
    parser.add_argument("--skip", type=int, default=0, help="leave out this many cases at the start")
    parser.add_argument("--count", type=int)
    options = parser.parse_args()

    done = {row["id"]: row for row in read_lines(options.results)}
    with tempfile.TemporaryDirectory() as scratch, options.results.open("a", encoding="utf-8") as results:
        chosen = sets[options.set](options.corpus, Path(scratch))
        cases = chosen.cases[options.skip :][: options.count or chosen.count]
        for case in (case for case in cases if case["id"] not in done):
            index, tools, question = chosen.prepare(case)
            start = time.perf_counter()
            answer = Agent(index, tools=tools, model=options.model).ask(question)
            costs = {
                "seconds": time.perf_counter() - start,
                "prompt_tokens": answer.usage.prompt_tokens,
                "completion_tokens": answer.usage.completion_tokens,
            }
            calls = [[call.name, call.arguments, call.outcome] for call in answer.calls]
            row = {"id": case["id"], "scores": chosen.score(case, answer), "costs": costs, "question": question}
            done[case["id"]] = row | {"text": answer.text, "calls": calls}
            print(json.dumps(done[case["id"]]), file=results, flush=True)

    rows = [done[case["id"]] for case in cases]
    for name in dict.fromkeys(name for row in rows for name in row["scores"]):
        share = estimate(name, [float(row["scores"][name]) for row in rows if name in row["scores"]])
        print(f"{name}: {share.mean:.0%} of {share.questions} (95%: {share.low:.0%} to {share.high:.0%})")
    for name in rows[0]["costs"]:
        print(f"{name} a question: {fmean(row['costs'][name] for row in rows):.1f}")


if __name__ == "__main__":
    main()

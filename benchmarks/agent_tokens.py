"""Model calls and prompt tokens per document question, beside the plain stack.

    python benchmarks/agent_tokens.py ../shared/corpora/xquad-en ../shared/corpora/legal-contractnli

Both stacks talk to one scripted model, which does the least that each needs: it searches once if it has been shown
no passages, and then answers. Tokens are cl100k tokens of each request's messages and tools as JSON.
"""

import argparse
import json
import logging
import shutil
import tempfile
from pathlib import Path
from statistics import mean

from llama_index.core.utils import get_tokenizer
from peers import plain_stack
from peers.onnx_embedding import OnnxEmbedding

from askdir.agent import Agent
from askdir.agent.evaluation.measures import score
from askdir.agent.evaluation.questions import load_questions
from askdir.agent.model.tokens import prompt_tokens
from askdir.agent.runlog import read_run
from askdir.agent.testing import Endpoint, calls, says
from askdir.ingest import ingest
from askdir.storage import Hit


def model(request):
    last = request["messages"][-1]
    if "tools" in request and last["role"] == "user" and "<data>" not in last["content"]:
        return calls("search_documents", {"input": last["content"]})
    return says("This sentence stands for an answer of about the usual length, which the passages support [1].")


def tokens(request):
    return len(get_tokenizer()(json.dumps([*request["messages"], *request.get("tools", ())], ensure_ascii=False)))


def sample(corpus, folder, count, files):
    """The first questions whose evidence lies in at most `files` files, which are copied into `folder`."""
    questions, paths = [], set()
    for question in load_questions(corpus / "questions.jsonl"):
        needed = paths | {label.path for label in question.relevant}
        if len(questions) < count and len(needed) <= files:
            questions, paths = [*questions, question], needed
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(corpus / "docs" / path, folder / path)
    return questions


def compare(corpus, work, count, files):
    questions = sample(corpus, work / "docs", count, files)
    ours = ingest(work / "docs", progress=False, storage=str(work / "askdir"))
    theirs = plain_stack.ingest(work / "docs", work / "plain", embedding=OnnxEmbedding())
    missed = {"askdir": [], "plain": []}
    with Endpoint(default=model) as askdir, Endpoint(default=model) as plain:
        for question in questions:
            answer = Agent(ours, base_url=askdir.url).ask(question.question)
            shown = read_run(ours.storage, answer.run_id)[1]["passages"]
            missed["askdir"].append(score(question, [Hit(p["path"], p["page"], p["text"], 0) for p in shown])["missed"])
            plain_stack.ask(plain_stack.agent(theirs, base_url=plain.url, model="scripted"), question.question)
            nodes = theirs.as_retriever().retrieve(question.question)
            paths = [Path(node.metadata["file_path"]).relative_to(work / "docs").as_posix() for node in nodes]
            hits = [Hit(path, None, node.text, 0) for path, node in zip(paths, nodes, strict=True)]
            missed["plain"].append(score(question, hits, budget=10_000)["missed"])
    spent = {}
    for name, endpoint in (("askdir", askdir), ("plain", plain)):
        spent[name] = sum(map(tokens, endpoint.requests)) / len(questions)
        requests, share = len(endpoint.requests) / len(questions), mean(missed[name])
        print(f"  {name:<7}{requests:4.1f} calls {spent[name]:7,.0f} tokens   evidence not shown: {share:.0%}")
    guesses = [prompt_tokens(request["messages"], request["tools"]) / tokens(request) for request in askdir.requests]
    print(f"  {len(questions)} questions; {spent['askdir'] / spent['plain']:.0%} of the plain stack's tokens")
    print(f"  the budget's estimate is {min(guesses):.2f} to {max(guesses):.2f} times the count")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", nargs="+", type=Path, help="folders with docs/ and questions.jsonl")
    parser.add_argument("--questions", type=int, default=30)
    parser.add_argument("--files", type=int, default=12)
    args = parser.parse_args()
    logging.disable(logging.INFO)  # One of the plain stack's readers turns it on for everyone.
    for corpus in args.corpora:
        print(corpus.name)
        with tempfile.TemporaryDirectory() as work:
            compare(corpus, Path(work).resolve(), args.questions, args.files)


if __name__ == "__main__":
    main()

"""Seconds to the embedded model's first word and to its whole answer: from a cold server, then warm.

python benchmarks/embedded_first_token.py [--model GGUF_OR_HUB_NAME]
"""

import argparse
import tempfile
import time
from pathlib import Path

from askdir.agent import Agent, load_tools
from askdir.agent.embedded import serve
from askdir.agent.records import Text
from askdir.ingest import ingest
from askdir.storage import load_settings

ROOT = Path(__file__).parent.parent
QUESTIONS = {
    "document, first": "What is the hotel limit per night?",
    "document, warm": "How many days of annual leave do employees have?",
    "tool": "What is the status of ticket T-103?",
    "mixed": "Is ticket T-101 still open, and who are open tickets escalated to?",
    "table": "How many expenses are approved?",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    model = parser.parse_args().model
    with tempfile.TemporaryDirectory() as storage:
        index = ingest(ROOT / "data", storage=storage, progress=False)
        start = time.perf_counter()
        serve(load_settings(model=model))
        print(f"server start: {time.perf_counter() - start:.1f} s")
        for kind, question in QUESTIONS.items():
            tools = [] if kind == "table" else load_tools(ROOT / "examples" / "tools.py")
            start, first = time.perf_counter(), None
            for event in Agent(index, tools=tools, model=model).stream(question):
                if first is None and isinstance(event, Text):
                    first = time.perf_counter() - start
            whole = time.perf_counter() - start
            print(f"{kind}: first word {first or whole:.1f} s, answer {whole:.1f} s ({event.usage})")


if __name__ == "__main__":
    main()

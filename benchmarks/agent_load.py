"""The guarded loop under load, against a scripted endpoint, on the sample folder.

    python benchmarks/agent_load.py faults    50 concurrent five-round questions; a fifth of the requests fail
    python benchmarks/agent_load.py long      a conversation of 200 turns

`faults` keeps the default throttle and retries, so it takes over a minute, most of it waiting.
"""

import argparse
import asyncio
import json
import random
import resource
import tempfile
import time
from bisect import bisect_left
from collections import Counter
from pathlib import Path

from askdir.agent import Agent, replay, tool
from askdir.agent.testing import Endpoint, calls, fails, says
from askdir.ingest import ingest

QUESTIONS, ROUNDS, FAILING, TURNS = 50, 5, 0.2, 200


def faults(index):
    paid, arrivals, failed, dice = Counter(), [], [], random.Random(0)

    def pay(order: str, part: int):
        """Pay one part of an order."""
        paid[order, part] += 1
        return "Paid."

    def model(request):
        arrivals.append(time.monotonic())
        order = request["messages"][1]["content"].split()[-1]
        done = sum(message["role"] == "tool" for message in request["messages"])
        arguments = {"order": order, "part": done}
        if dice.random() < FAILING:
            failed.append(order)
            busy = fails(429, headers={"Retry-After": "1"})
            return dice.choice([busy, fails(500), fails(503), fails(200), calls("pay", arguments, drop=True)])
        return calls("pay", arguments) if done < ROUNDS else says(f"Paid {order}.")

    async def ask_all(url):
        agents = [Agent(index, tools=[pay], base_url=url, approve=lambda call: True) for _ in range(QUESTIONS)]
        asked = (agent.aask(f"Pay order-{n}") for n, agent in enumerate(agents))
        return await asyncio.gather(*asked, return_exceptions=True)

    with Endpoint(default=model) as endpoint:
        answers = asyncio.run(ask_all(endpoint.url))
    arrivals.sort()
    return {
        "requests": len(arrivals),
        "failed requests": len(failed),
        "questions lost": sum(not str(answer).startswith(f"Paid order-{n}") for n, answer in enumerate(answers)),
        "side effects": sum(paid.values()),
        "side effects doubled": sum(times > 1 for times in paid.values()),
        "most requests in 60 s": max(bisect_left(arrivals, start + 60) - n for n, start in enumerate(arrivals)),
    }


def long(index):
    from llama_index.core.utils import get_tokenizer

    @tool(read_only=True)
    def report(n: int):
        """Fetch a report."""
        return f"Report {n}. " + "Sales rose in the north and fell in the south. " * 120

    def model(request):
        if request["messages"][-1]["role"] == "user":
            return calls("report", {"n": len(sizes)})
        sizes.append(len(get_tokenizer()(json.dumps([*request["messages"], *request["tools"]]))))
        endpoint.requests.clear()
        return says("Sales rose in the north [1]. " * 10)

    sizes, memory = [], []
    with Endpoint(default=model) as endpoint:
        agent = Agent(index, tools=[report], base_url=endpoint.url, limits={"rpm": 0})
        for turn in range(TURNS):
            answer = agent.ask(f"What does report {turn} say about the hotel limit?")
            assert answer.status == "answered", answer
            memory.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
    start = time.perf_counter()
    replay(index, answer.run_id, tools=[report])
    return {
        "replay of the last turn, ms": round(1000 * (time.perf_counter() - start)),
        "largest prompt in each 50 turns, cl100k tokens": [max(sizes[n : n + 50]) for n in range(0, TURNS, 50)],
        "peak memory after each 50 turns, MB": memory[49::50],
        "logs, MB": round(sum(file.stat().st_size for file in (index.storage / "runs").iterdir()) / 1e6, 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scene", choices=["faults", "long"])
    scene = {"faults": faults, "long": long}[parser.parse_args().scene]
    with tempfile.TemporaryDirectory() as storage:
        index = ingest(Path(__file__).parent.parent / "data", progress=False, storage=storage)
        wall, cpu = time.perf_counter(), time.process_time()
        for name, value in scene(index).items():
            print(f"{name}: {value}")
        print(f"seconds: {time.perf_counter() - wall:.1f} wall, {time.process_time() - cpu:.1f} CPU with the endpoint")


if __name__ == "__main__":
    main()

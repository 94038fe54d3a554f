"""Many clients on `askdir serve` while its files change: errors, mixed conversations and memory.

    python benchmarks/server_load.py [--clients 32] [--seconds 60]

The model is a scripted endpoint that makes one search and then repeats every conversation tag that it was sent, so
a reply shows any text that came from another conversation. A third of the clients use each of the page's route,
streamed completions and plain ones. Exits with 1 on an error, a mixed conversation or a stale index.
"""

import argparse
import asyncio
import itertools
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import httpx
import psutil

from askdir.agent.testing import Endpoint, calls, says

TURNS = 3
NOTES = 40
TAG = re.compile(r"tag\d+x\d+")
QUESTIONS = ("What is the hotel limit?", "Who leads support?", "How long is annual leave?", "What does a note say?")


def model(request):
    if request["messages"][-1]["role"] != "tool":
        return calls("search_documents", {"query": "parking note"})
    return says(" ".join(sorted(set(TAG.findall(json.dumps(request))))) + " [1]", delay=0.01)


async def events(http, path, body):
    async with http.stream("POST", path, json=body) as response:
        response.raise_for_status()
        found = [json.loads(line[6:]) async for line in response.aiter_lines() if line.startswith("data: {")]
    if "error" in found[-1]:
        raise RuntimeError(found[-1]["error"]["message"])
    return found


async def by_page(http, state, question):
    found = await events(http, "/page/ask", {"question": question, "conversation": state.get("id")})
    state["id"] = found[0]["id"]
    return found[-1]["html"]


async def by_api(http, state, question, stream):
    messages = state.setdefault("messages", [])
    messages.append({"role": "user", "content": question})
    if stream:
        found = await events(http, "/v1/chat/completions", {"messages": messages, "stream": True})
        text = "".join(event["choices"][0]["delta"].get("content", "") for event in found)
    else:
        response = await http.post("/v1/chat/completions", json={"messages": messages})
        text = response.raise_for_status().json()["choices"][0]["message"]["content"]
    messages.append({"role": "assistant", "content": text})
    return text


async def client(http, number, end, latencies, faults):
    for conversation in itertools.count():
        state, tags = {}, set()
        for turn in range(TURNS):
            if time.monotonic() > end:
                return
            tags.add(tag := f"tag{number}x{conversation * TURNS + turn}")
            question, start = f"{QUESTIONS[(number + turn) % len(QUESTIONS)]} {tag}", time.monotonic()
            try:
                kind = number % 3
                text = await (by_api(http, state, question, kind == 1) if kind else by_page(http, state, question))
            except Exception as error:
                faults[f"error: {error!r}"] += 1
                break
            latencies.append(time.monotonic() - start)
            if set(TAG.findall(text)) != tags:
                faults["mixed conversation"] += 1


async def change_files(folder, end):
    chance, changes = random.Random(0), 0
    while time.monotonic() < end:
        file = folder / f"note{chance.randrange(NOTES)}.txt"
        if chance.random() < 0.3:
            file.unlink(missing_ok=True)
        else:
            file.write_text(f"Parking note {changes}: bay {chance.randrange(900)} is closed this week.")
        changes += 1
        await asyncio.sleep(0.5)
    return changes


async def sample_memory(process, end):
    megabytes = []
    while time.monotonic() < end:
        megabytes.append(process.memory_info().rss / 1e6)
        await asyncio.sleep(0.5)
    return megabytes


async def caught_up(http, folder):
    for _ in range(150):
        listed = {file["path"] for file in (await http.get("/page/files", params={"name": "note"})).json()["files"]}
        if listed == {file.name for file in folder.glob("note*")}:
            return True
        await asyncio.sleep(0.2)
    return False


async def load(url, token, process, folder, options):
    latencies, faults = [], Counter()
    headers = {"Authorization": f"Bearer {token}"}
    async with httpx.AsyncClient(base_url=url, headers=headers, timeout=120, trust_env=False) as http:
        end, cpu = time.monotonic() + options.seconds, sum(process.cpu_times()[:2])
        clients = (client(http, number, end, latencies, faults) for number in range(options.clients))
        changes, memory, *_ = await asyncio.gather(change_files(folder, end), sample_memory(process, end), *clients)
        cpu = sum(process.cpu_times()[:2]) - cpu
        if not await caught_up(http, folder):
            faults["stale index"] += 1
    quarters = [statistics.median(memory[n * len(memory) // 4 : (n + 1) * len(memory) // 4]) for n in range(4)]
    percentiles = statistics.quantiles(latencies, n=100)
    print(f"{options.clients} clients, {options.seconds} s, {changes} file changes, {len(latencies):,} answers")
    print(f"Seconds an answer: median {percentiles[49]:.2f}, 95th percentile {percentiles[94]:.2f}")
    print(f"Server CPU an answer, syncs included: {1000 * cpu / len(latencies):.0f} ms")
    print(f"Server memory, median of each quarter: {', '.join(f'{each:.0f}' for each in quarters)} MB")
    print(f"Errors, mixed conversations, stale index: {dict(faults) or 'none'}")
    return not faults


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=int, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Endpoint(default=model) as endpoint:
        folder = shutil.copytree(Path(__file__).parent.parent / "data", Path(scratch, "docs"))
        command = [Path(sys.executable).with_name("askdir"), "serve", folder, "--storage", Path(scratch, "index")]
        command += ["--port", "0", "--base-url", endpoint.url, "--rpm", "0"]
        with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                # A damaged vector store can grow without end.
                if hasattr(psutil, "RLIMIT_FSIZE"):
                    process.rlimit(psutil.RLIMIT_FSIZE, (2**30, 2**30))
                printed = "".join(process.stdout.readline() for _ in range(4))
                url, token = re.search(r"(http://\S+)/#token=(\S+)", printed).groups()
                sys.exit(0 if asyncio.run(load(url, token, process, folder, options)) else 1)
            finally:
                process.terminate()


if __name__ == "__main__":
    main()

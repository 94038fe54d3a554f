"""Each feature from the command line, from Python and through the servers, on a small folder and a large one.

    python benchmarks/features.py 20 5000

A folder has that many one-line invoices, and a 50-row CSV file for every ten. The model is a scripted endpoint that
answers at once, so the times are askdir's own. Each is the median of three, but for the first extraction.
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import httpx
from mcp import Client, StdioServerParameters, stdio_client
from timing import hardware, run, seconds

from askdir.agent import Agent, evaluate, extract_table, replay
from askdir.agent.testing import Endpoint, calls, says
from askdir.ingest import ingest

ASKDIR = Path(sys.executable).with_name("askdir")
SCHEMA = {"properties": {"vendor": {"type": "string"}, "total": {"type": "number"}}}
QUESTION, SQL = "What is due to Vendor7?", "SELECT sum(amount) FROM ledger0"
EXTRACTED_SQL = "SELECT sum(total) FROM invoices"
SCORED = 20


def model(request):
    if "tool_choice" in request:
        vendor, total = re.search(r"from (\w+): (\d+)", request["messages"][-1]["content"]).groups()
        return calls("record", {"vendor": vendor, "total": int(total)})
    return says("107 EUR [1].") if request["messages"][-1]["role"] == "tool" else calls("query_tables", {"sql": SQL})


def write(scratch, invoices):
    (folder := scratch / "docs").mkdir()
    for at in range(invoices):
        (folder / f"invoice{at}.txt").write_text(f"Invoice from Vendor{at}: {100 + at} EUR is due.")
    for at in range(invoices // 10):
        (folder / f"ledger{at}.csv").write_text("item,amount\n" + "".join(f"part{at},{n * n}\n" for n in range(50)))
    (scratch / "schema.json").write_text(json.dumps(SCHEMA))
    labelled = ({"question": f"Vendor{at}", "relevant": [{"path": f"invoice{at}.txt"}]} for at in range(SCORED))
    (scratch / "questions.jsonl").write_text("\n".join(map(json.dumps, labelled)))
    time.sleep(2)  # files newer than this are hashed again at each sync
    return folder


def warm(work):
    work()
    return median(seconds(work) for _ in range(3))


def over_http(command):
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            printed = "".join(server.stdout.readline() for _ in range(4))
            url, token = re.search(r"(http://\S+)/#token=(\S+)", printed).groups()
            with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=60) as http:
                http.get("/health").raise_for_status()
                yield "`askdir serve`, until it answers", time.perf_counter() - start
                for path, body in (
                    ("/v1/search", {"query": QUESTION}),
                    ("/v1/chat/completions", {"messages": [{"role": "user", "content": QUESTION}]}),
                ):
                    yield f"`{path}`", warm(lambda path=path, body=body: http.post(path, json=body).raise_for_status())
        finally:
            server.terminate()


async def over_mcp(command):
    times, start = [], time.perf_counter()
    async with Client(stdio_client(StdioServerParameters(command=command[0], args=command[1:]))) as client:
        ready = time.perf_counter() - start
        for _ in range(4):
            start = time.perf_counter()
            assert not (await client.call_tool("search_documents", {"query": QUESTION})).is_error
            times.append(time.perf_counter() - start)
    return {"`askdir mcp`, until it answers": ready, "An MCP search, sync included": median(times[1:])}


def measure(scratch, invoices, url):
    folder, schema, questions = write(scratch, invoices), scratch / "schema.json", scratch / "questions.jsonl"
    storage, endpoint = ["--storage", str(scratch / "index")], ["--base-url", url, "--rpm", "0"]

    def askdir(name, *arguments):
        return [str(each) for each in (ASKDIR, name, folder, *arguments, *storage)]

    extraction = askdir("extract", "--schema", schema, "--table", "invoices", "--glob", "*.txt", *endpoint)
    times = {"`askdir ingest`, first": run(*askdir("ingest"))[0], "`askdir extract`, first": run(*extraction)[0]}
    for label, command in {
        "`askdir extract`, all reused": extraction,
        "`askdir read`": askdir("read", "invoice7.txt"),
        "`askdir tables`": askdir("tables"),
        "`askdir sql`": askdir("sql", EXTRACTED_SQL),
        "`askdir ask`, with one SQL call": askdir("ask", QUESTION, *endpoint),
        "`askdir replay`": askdir("replay", "last"),
        "`askdir log`": askdir("log"),
        f"`askdir eval`, {SCORED} questions": askdir("eval", questions),
    }.items():
        times[label] = median(run(*command)[0] for _ in range(3))

    index = ingest(folder, storage=storage[1], base_url=url, rpm=0)
    assert index.sql(EXTRACTED_SQL).rows == [(sum(range(100, 100 + invoices)),)]
    for label, work in {
        "`extract_table`, all reused": lambda: extract_table(index, SCHEMA, "invoices", glob="*.txt"),
        "`Index.search`": lambda: index.search(QUESTION),
        "`Index.sql`": lambda: index.sql(SQL),
        "`Agent.ask`, with one SQL call": lambda: Agent(index).ask(QUESTION),
        "`replay`": lambda: replay(index, "last"),
        f"`evaluate`, {SCORED} questions": lambda: evaluate(index, questions),
    }.items():
        times[label] = warm(work)
    return times | dict(over_http(askdir("serve", "--port", 0, *endpoint))) | asyncio.run(over_mcp(askdir("mcp")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("invoices", type=int, nargs="+")
    sizes, columns = parser.parse_args().invoices, []
    for size in sizes:
        with tempfile.TemporaryDirectory() as scratch, Endpoint(default=model) as scripted:
            columns.append(measure(Path(scratch), size, scripted.url))
    print(f"| Seconds | {' | '.join(f'{size:,} invoices' for size in sizes)} |\n|{'---|' * (len(sizes) + 1)}")
    for label in columns[0]:
        print(f"| {label} | {' | '.join(f'{column[label]:.3f}' for column in columns)} |")
    print(f"\n{hardware()}")

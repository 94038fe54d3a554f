"""The run log: one file of JSON lines for each run, written as it happens."""

import json
import os
import secrets
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ..storage import AskdirError, Rows, Settings
from ..storage.records import jsonable
from .records import Json

FORMAT = 1


class RunLog:
    """The log of one run. Without `storage`, nothing is written."""

    def __init__(self, storage: Path | None, settings: Settings, *, kind: str, question: str) -> None:
        self.id = f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"
        self._file = storage and storage / "runs" / f"{self.id}.jsonl"
        self._settings = settings
        self._last: Json = {}
        self._ended = False
        if self._file:
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.write("start", format=FORMAT, run_id=self.id, kind=kind, question=question)

    def write(self, event: str, **fields: object) -> None:
        self._ended |= event == "end"
        if self._file is None:
            return
        now = datetime.now().astimezone().isoformat(timespec="milliseconds")
        line = json.dumps({"event": event, "time": now, **fields}, ensure_ascii=False, default=jsonable)
        with open(self._file, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(self._settings.hidden(line).encode(errors="replace") + b"\n")

    def break_off(self, error: BaseException) -> None:
        """Log the end of a run that has no answer."""
        if not self._ended:
            self.write("end", status="failed" if isinstance(error, Exception) else "interrupted", reason=str(error))

    def request(self, body: Json) -> None:
        """Log a request. The first `kept` messages, and tools of "same", are those of the request before."""
        pairs = zip(body["messages"], self._last.get("messages", ()), strict=False)
        kept = next((at for at, (new, old) in enumerate([*pairs, (0, 1)]) if new != old))
        tools = {"tools": "same"} if "tools" in body and body["tools"] == self._last.get("tools") else {}
        self._last = body
        self.write("request", kept=kept, body=body | {"messages": body["messages"][kept:]} | tools)


@dataclass(frozen=True)
class RunSummary:
    """One line of the list of runs. `status` is an answer's, or failed, interrupted or unfinished."""

    run_id: str
    time: str
    question: str
    status: str
    requests: int
    calls: int
    tokens: int
    cost_usd: float | None


def read_run(storage: Path, run_id: str) -> list[Json]:
    """A run's events, each request whole again. Any part of an id will do that no other has, as will "last"."""
    files = _files(storage)
    matching = files[:1] if run_id == "last" else [file for file in files if run_id in file.stem]
    if len(matching) != 1:
        cause = f"{len(matching)} runs match {run_id}" if matching else f"There is no run {run_id}"
        raise AskdirError(f"{cause}. `askdir log` lists the runs of a folder.")
    events = _events(matching[0])
    if not events or events[0].get("format") != FORMAT:
        raise AskdirError(f"The log {matching[0]} is damaged or from a newer askdir. Upgrade, or ask again.")
    last: Json = {"messages": []}
    for event in events:
        if event["event"] == "request":
            body = event["body"]
            body["messages"] = last["messages"][: event.pop("kept")] + body["messages"]
            if body.get("tools") == "same":
                body["tools"] = last["tools"]
            last = body
    return events


def list_runs(storage: Path, *, limit: int | None = None) -> Rows[RunSummary]:
    """The runs of a folder, newest first."""
    runs = Rows[RunSummary]()
    for file in _files(storage)[:limit]:
        if (events := _events(file)) and events[0].get("format") == FORMAT:
            spent = [event["usage"] for event in events if event["event"] == "reply"]
            costs = [usage["cost_usd"] for usage in spent if usage["cost_usd"] is not None]
            tokens = sum(usage["prompt_tokens"] + usage["completion_tokens"] for usage in spent)
            calls = sum(event["event"] == "call" for event in events)
            status = next((event["status"] for event in reversed(events) if "status" in event), "unfinished")
            start, cost = events[0], round(sum(costs), 12) if costs else None
            runs.append(
                RunSummary(file.stem, start["time"], start["question"], status, len(spent), calls, tokens, cost)
            )
    return runs


def _files(storage: Path) -> list[Path]:
    # An id tells the second in which its run began; within that second, the last write decides.
    files = (storage / "runs").glob("*.jsonl")
    return sorted(files, key=lambda file: (file.stem.rpartition("-")[0], file.stat().st_mtime_ns), reverse=True)


def _events(file: Path) -> list[Json]:
    events: list[Json] = []
    for line in file.read_bytes().splitlines():
        try:
            events.append(json.loads(line))
        except ValueError:
            break  # A run that was killed can leave half a line.
    return events

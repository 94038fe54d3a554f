"""Running a recorded run again with no model, to see whether what it rested on has changed."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..storage import AskdirError, Index
from ..storage.settings import changed
from .records import Json, Source, written
from .runlog import read_run
from .tools.builtin import with_builtin
from .tools.definition import ToolLike
from .tools.searching import retrieve
from .tools.toolbox import Toolbox


@dataclass(frozen=True)
class Change:
    """Something that differs today. `cited` says that the answer rested on it."""

    kind: str
    what: str
    before: str | None
    after: str | None
    cited: bool

    def diff(self) -> list[str]:
        before, after = ((text or "").splitlines() for text in (self.before, self.after))
        return [line for line in list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:] if line[0] != "@"]


@dataclass(frozen=True)
class Replay:
    """What changed since a run. `skipped` has the calls that were not made again, each with the reason."""

    run_id: str
    question: str
    changed: list[Change]
    skipped: list[Json]


def replay(index: Index, run_id: str, *, tools: Iterable[ToolLike] = ()) -> Replay:
    """Repeat a run's retrieval and read-only calls on the folder as it is. Side effects never run."""
    start, *events = read_run(index.storage, run_id)
    retrieval = next((event for event in events if event["event"] == "retrieval"), None)
    if retrieval is None:
        raise AskdirError(f"The run {start['run_id']} retrieved nothing, so it cannot be replayed. Name a question's.")
    cited = [Source(**source) for event in events if event["event"] == "end" for source in event.get("sources", ())]
    before = [Source(**passage) for passage in retrieval["passages"]]
    # The log holds no key, even where a document does.
    found = retrieve(index, start["question"], retrieval["query"])
    changes = list(_passages(before, [replace(each, text=index.settings.hidden(each.text)) for each in found], cited))

    settings = changed(index.settings, max_tool_output=retrieval["max_tool_output"])
    toolbox = Toolbox(with_builtin(tools, index, settings), approve=lambda _: False, settings=settings)
    skipped: list[Json] = []
    for call in (event for event in events if event["event"] == "call"):
        what, tool = written(call["name"], call["arguments"]), toolbox.tools.get(call["name"])
        if reason := _why_not(call, tool and tool.read_only):
            skipped.append({"call": what, "reason": reason})
            continue
        again = toolbox.call(call["name"], call["arguments"])
        sources = [Source(**source) for source in call["sources"]]
        if again.name == "search_documents" and again.outcome == call["outcome"] == "ok":
            changes += _passages(sources, again.sources, cited)
        elif (again.outcome, again.result) != (call["outcome"], call["result"]):
            used = any(_key(source) in map(_key, cited) for source in sources)
            changes.append(Change("call", what, call["result"], again.result, used))
    return Replay(start["run_id"], start["question"], list(dict.fromkeys(changes)), skipped)


def _why_not(call: Json, read_only: bool | None) -> str | None:
    if call["approved"] is not None or read_only is False:
        return "it has side effects"
    if call["outcome"] in ("invalid", "unknown_tool"):
        return "it did not run the first time"
    return None if read_only else "its tool was not given with --tools or tools="


def _passages(before: Sequence[Source], after: Sequence[Source], cited: Sequence[Source]) -> Iterator[Change]:
    """The passages that are gone, new or edited. A change of rank alone is none."""
    new = [source for source in after if _key(source) not in map(_key, before)]
    for old in before:
        if _key(old) not in map(_key, after):
            texts = [source.text for source in new if source.path == old.path]
            edited = next(iter(difflib.get_close_matches(old.text, texts, n=1, cutoff=0.5)), None)
            new = [source for source in new if (source.path, source.text) != (old.path, edited)]
            yield Change("passage", old.label, old.text, edited, _key(old) in map(_key, cited))
    yield from (Change("passage", source.label, None, source.text, False) for source in new)


def _key(source: Source) -> tuple[str, str]:
    return source.label, source.text

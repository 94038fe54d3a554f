"""Every document of a folder becomes a row of a table."""

import asyncio
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from ...storage import AskdirError, File, extractions
from ...storage.tables import list_tables, sql_name
from ..background import in_thread, wait
from ..model.budget import OverBudget
from ..model.faults import ContextOverflow
from ..model.llm import GuardedLLM
from ..model.meter import Meter
from ..records import Usage
from ..runlog import RunLog
from .text import Form, NoValidReply, fill

if TYPE_CHECKING:
    from ...storage import Index

AT_ONCE = 8
CHARACTERS, EMBEDDED_CHARACTERS = 24_000, 2_000
# Past this many failures of the endpoint in a row, the fault is not that of one document.
FAILURES_IN_A_ROW = 3


@dataclass(frozen=True)
class Failure:
    path: str
    reason: str


@dataclass
class ExtractionReport:
    """`stopped` says why the run ended early. The documents that it did not reach are among the `failed`."""

    table: str
    extracted: int = 0
    reused: int = 0
    failed: list[Failure] = field(default_factory=list[Failure])
    stopped: str | None = None
    usage: Usage = field(default_factory=Usage)


def extract_table(
    index: "Index",
    schema: type[BaseModel] | Mapping[str, Any],
    table: str,
    *,
    glob: str = "*",
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> ExtractionReport:
    """Fill the table with a row for each document that `glob` matches. Only new content costs a request."""
    form = Form(schema)
    definition = extractions.Definition(table.lower(), form.schema, glob)
    if definition.name != sql_name(table) or len(table) > 60:
        raise AskdirError(f"{table} cannot be a table's name in SQL. Try {sql_name(table)[:60]}.")
    for other in list_tables(index):
        if other.name == definition.name and not other.extracted:
            raise AskdirError(f"{other.name} is the table of {other.origin}. Choose another name.")
    if not (documents := definition.documents(index)):
        raise AskdirError(f"No file of {index.folder} matches {glob}. Give a glob such as 'invoices/*.pdf'.")

    llm = GuardedLLM(index.settings)
    run = _Run(index, llm, form, definition, progress)
    known = extractions.results(index, definition)
    for file in documents:
        if not file.chunks:
            run.report.failed.append(Failure(file.path, file.reason or "it holds no text"))
        elif file.digest in known:
            run.report.reused += 1
        else:
            run.copies.setdefault(file.digest, []).append(file)
    extractions.define(index, definition)
    if run.copies:
        wait(run.all())
    run.report.failed.sort(key=lambda failure: failure.path)
    run.report.usage = llm.usage
    return run.report


class _Run:
    def __init__(
        self,
        index: "Index",
        llm: GuardedLLM,
        form: Form,
        definition: extractions.Definition,
        progress: Callable[[int, int], object],
    ) -> None:
        self.index, self.llm, self.form, self.definition, self.progress = index, llm, form, definition, progress
        self.report = ExtractionReport(definition.name)
        self.copies: dict[str, list[File]] = {}
        self._waiting = deque[str]()
        self._done = self._failures = 0

    async def all(self) -> None:
        log = RunLog(self.index.storage, self.llm.settings, kind="extract", question=f"extract {self.report.table}")
        self._waiting.extend(self.copies)
        self.progress(0, len(self.copies))
        await self.llm.connect()
        if not self.llm.embedded:
            await asyncio.gather(*(self._work(log, alone=False) for _ in range(AT_ONCE)))
        # Requests in flight reserve their worst case, so one at a time may fit where several did not.
        await self._work(log, alone=True)
        for digest in self._waiting:
            self._fail(digest, f"Not reached. {self.report.stopped}")
        log.write("end", status="incomplete" if self.report.failed else "extracted")

    async def _work(self, log: RunLog, *, alone: bool) -> None:
        limit = None
        while self._waiting and not self.report.stopped:
            digest = self._waiting.popleft()
            meter = Meter(self.llm, log)
            try:
                text = await in_thread(self._text, self.copies[digest][0].path)
                found = await fill(meter, self.form, text)
            except OverBudget as error:
                if not alone:
                    self._waiting.appendleft(digest)
                    return
                # A smaller document may still fit, but the run has not done all that was asked.
                self._fail(digest, limit := str(error))
            except (NoValidReply, ContextOverflow) as error:
                self._fail(digest, str(error))
            except AskdirError as error:
                self._fail(digest, str(error))
                self._failures += 1
                if self._failures >= min(FAILURES_IN_A_ROW, len(self.copies)):
                    self.report.stopped = str(error)
            else:
                extractions.save(self.index, self.definition, digest, found.values, found.quotes)
                self.report.extracted += len(self.copies[digest])
                self._failures = 0
            self._done += 1
            self.progress(self._done, len(self.copies))
        self.report.stopped = self.report.stopped or limit

    def _fail(self, digest: str, reason: str) -> None:
        self.report.failed += [Failure(file.path, reason) for file in self.copies[digest]]

    def _text(self, path: str) -> str:
        """The whole document or, if it is long, its opening and the passages that best match each field."""
        room = EMBEDDED_CHARACTERS if self.llm.embedded else min(CHARACTERS, self.llm.context_window)
        whole = "\n\n".join(page.text for page in self.index.read(path))
        if len(whole) <= room:
            return whole
        opening = whole[: room // 5].rpartition("\n")[0] or whole[: room // 5]
        found = [self.index.search(_query(*named), k=6, path=path) for named in self.form.fields.items()]
        ranked = (hit.text for hits in zip_longest(*found) for hit in hits if hit and hit.path == path)
        chosen: list[str] = []
        for passage in dict.fromkeys(ranked):
            if passage not in opening and len(opening) + sum(map(len, chosen)) + len(passage) <= room:
                chosen.append(passage)
        return "\n\n[…]\n\n".join([opening, *sorted(chosen, key=lambda passage: whole.find(passage[-80:]))])


def _query(name: str, schema: Any) -> str:
    description = "" if isinstance(schema, bool) else schema.get("description", "")
    return f"{name.replace('_', ' ')} {description}"

"""A question from start to end. Code leads, and gives the small model one small task at a time."""

import json
import re
from collections.abc import AsyncIterator, Sequence
from typing import TYPE_CHECKING

from ...storage.tables import NamedTable, list_tables
from ..background import in_thread
from ..records import Call, Proposal, Reply, Source, Text
from ..relevance import relevant
from .calling import propose
from .parts import Part, split
from .querying import write_query
from .routing import AGGREGATE, document_for, settles, table_knows_more, tables_for, tools_for, words
from .wording import quoted, result_as_it_is, summary, worded

if TYPE_CHECKING:
    from ..run import Run

Calls = AsyncIterator[Sequence[Proposal]]


async def next_reply(run: "Run") -> Reply:
    """The next calls to make, or the answer."""
    # Kept on the run, so that it goes when an interrupted run does.
    replies: AsyncIterator[Reply] = vars(run).setdefault("_embedded", _replies(run))
    return await anext(replies)


async def _replies(run: "Run") -> AsyncIterator[Reply]:
    parts = split(run.question, run.earlier[-1].question if run.earlier else "")
    tables = await in_thread(list_tables, run.index) if run.tables else []
    attempts: list[Attempt] = []
    for part in parts:
        if attempts:
            run.meter.emit(Text("\n\n"))
        attempts.append(Attempt(run, part, tables, attempts[-1] if attempts else None))
        async for calls in attempts[-1].calls(search=len(parts) > 1):
            yield Reply(calls=tuple(calls))
    # What was found comes first, since an answer that opens with "Not found" counts as that.
    found = [attempt.answer for attempt in attempts if attempt.answer]
    missing = [f"{'' if len(parts) == 1 else a.part.text} {a.failure}".strip() for a in attempts if not a.answer]
    yield Reply("\n\n".join([*found, *(f"Not found: {text}" for text in missing)]))


class Attempt:
    """The search for one part's answer: in the documents, then the tools, then the tables."""

    def __init__(self, run: "Run", part: Part, tables: Sequence[NamedTable], previous: "Attempt | None") -> None:
        self.run, self.part, self.tables = run, part, tables
        self.known = previous.answer if previous and part.before else ""
        self.answer = self.failure = ""
        self._first = len(run.calls)

    async def calls(self, *, search: bool) -> Calls:
        """The calls to make. After the last, `answer` is set if there is one."""
        run, part = self.run, self.part
        if not run.last and (path := await in_thread(document_for, part, run.index, run.passages)):
            yield [_proposal("read_document", path=path)]
            self.answer = await summary(run, run.calls[-1])
            return
        query = f"{self.known or part.before} {part.text}".strip()
        hits = run.passages
        passages = await in_thread(relevant, query, self._prose(hits))
        offered = await in_thread(lambda: tools_for(part, run.tools, documented=bool(passages)))
        if search and not (passages or run.last or (offered and not part.before)):
            yield [_proposal("search_documents", query=query)]
            hits = list(run.calls[-1].sources)
            passages = await in_thread(relevant, query, self._prose(hits))
        if not settles(part, passages):
            tables = tables_for(part, self.tables, hits, passages)
            if offered and not run.last:
                proposals = await propose(run, part, offered)
                if proposals and not table_knows_more(part, tables, hits, proposals, run.tools):
                    yield proposals
                    if self._may_mend() and (again := await propose(run, part, offered, self._made())):
                        yield again
            if tables and not self._made():
                async for calls in self._queries(tables):
                    yield calls
        await self._conclude(query, hits, passages)

    async def _queries(self, tables: Sequence[NamedTable]) -> Calls:
        failed: Call | None = None
        for _ in range(2):
            if self.run.last:
                return
            sql = await write_query(self.run, self.part, tables, failed)
            if failed and failed.arguments["sql"] == sql:
                return
            yield [_proposal("query_tables", sql=sql)]
            if (failed := self.run.calls[-1]).outcome == "ok":
                return

    async def _conclude(self, query: str, hits: Sequence[Source], passages: Sequence[Source]) -> None:
        run, part, made = self.run, self.part, self._made()
        results = [call for call in made if _has_result(call)]
        acted = [call for call in made if not run.tools[call.name].read_only]
        if acted or any(run.tools[call.name].builtin for call in results):
            # What was done, refused or computed is told exactly.
            self.answer = "\n\n".join(map(result_as_it_is, acted or results))
        elif results or passages:
            self.answer = await worded(run, part, results, passages, self.known)
        elif made:
            self.failure = re.sub(r"^\w+Error: ", "", made[-1].result.splitlines()[-1])
        elif self.known and (near := [hit for hit in self._prose(hits) if len(words(hit.text) & words(query)) > 1]):
            # "What happens next?" is too vague for the gate, so the reader gets the passage to judge.
            self.answer = quoted(near[0])
        elif not AGGREGATE.search(part.text) and (rows := [hit for hit in hits if hit not in self._prose(hits)]):
            # A sheet may hold prose, but its rows are never counted by reading them.
            rows = await in_thread(relevant, query, rows)
            self.answer = await worded(run, part, [], rows, self.known) if rows else ""

    def _made(self) -> list[Call]:
        return [call for call in self.run.calls[self._first :] if call.name != "search_documents"]

    def _may_mend(self) -> bool:
        made = self._made()
        failed = all(call.outcome in ("invalid", "error") and self.run.tools[call.name].read_only for call in made)
        return failed and not self.run.last

    def _prose(self, hits: Sequence[Source]) -> list[Source]:
        sheets = {table.path for table in self.tables}
        return [hit for hit in hits if hit.path not in sheets]


def _proposal(name: str, **arguments: str) -> Proposal:
    return Proposal(name, json.dumps(arguments, ensure_ascii=False))


def _has_result(call: Call) -> bool:
    """A query that names no table, or whose filter matches no row, has found nothing."""
    empty = call.name == "query_tables" and re.search(r"^(?:From no table|No rows\.|No row has )", call.result, re.M)
    return call.outcome == "ok" and not empty

"""A question from start to end. Code leads, and gives the small model one small task at a time."""

import json
import re
from collections.abc import AsyncIterator, Sequence
from typing import TYPE_CHECKING

from ...storage.tables import NamedTable, list_tables
from ..background import in_thread
from ..checks.markers import CITATION, quoted
from ..checks.relevance import relevant
from ..records import Call, Proposal, Reply, Source, Text
from .calling import propose
from .focus import focus
from .parts import Part, split
from .querying import write_query
from .routing import (
    AGGREGATE,
    IDENTIFIER,
    adds_to,
    document_for,
    passes_over,
    table_words,
    tables_for,
    tools_for,
    words,
)
from .wording import failure, result_as_it_is, summary, worded

if TYPE_CHECKING:
    from ..run import Run

Calls = AsyncIterator[Sequence[Proposal]]
_EMPTY = re.compile(r"^(?:From no table|No rows\.|No row has )|--- \|\n\| NULL \|(?!\n\|)$", re.MULTILINE)


async def replies(run: "Run") -> AsyncIterator[Reply]:
    """Each round's calls, and last the answer."""
    parts = split(run.question, run.earlier[-1].question if run.earlier else "")
    tables: list[NamedTable] = await in_thread(list_tables, run.index) if run.tables else []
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
        self.known, self.query = "", part.whole
        if previous and part.before and (results := [call for call in previous._made() if _has_result(call)]):
            self.known = CITATION.sub("", previous.answer)[:300].strip()
            # A policy speaks of open tickets, never of T-101.
            subjects = " ".join(call.name.replace("_", " ") for call in results)
            self.query = IDENTIFIER.sub("", f"{part.text} {subjects}: {self.known}")
        self.answer = self.failure = ""
        self._first = len(run.calls)

    async def calls(self, *, search: bool) -> Calls:
        """The calls to make. After the last, `answer` is set if there is one."""
        run, part = self.run, self.part
        if not run.last and (path := await in_thread(document_for, part, run.index, run.passages)):
            yield [_proposal("read_document", path=path)]
            self.answer = await summary(run, run.calls[-1])
            return
        query, hits = self.query, run.passages
        passages = await in_thread(relevant, query, self._prose(hits))
        offered = await in_thread(tools_for, part, run.tools, passages)
        # The passages at hand were retrieved for the whole question, and may all be about another part.
        if search and not (passages or offered or run.last):
            yield [_proposal("search_documents", query=query)]
            hits = list(run.calls[-1].sources)
            passages = await in_thread(relevant, query, self._prose(hits))
        tables = tables_for(part, self.tables, hits, passages)
        if offered and not run.last and not (tables and passes_over(part, offered, frozenset())):
            proposals = await propose(run, part, offered)
            if proposals and not (tables and self._sql_is_closer(proposals, tables[0], hits)):
                yield proposals
                if self._may_mend() and (again := await propose(run, part, offered, self._made())):
                    yield again
        if tables and self._only_failures():
            async for calls in self._queries(tables):
                yield calls
        await self._conclude(hits, passages)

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

    async def _conclude(self, hits: Sequence[Source], passages: Sequence[Source]) -> None:
        run, part, made = self.run, self.part, self._made()
        results = [call for call in made if _has_result(call)]
        acted = [call for call in made if not run.tools[call.name].read_only]
        if acted or any(run.tools[call.name].builtin for call in results):
            # What was done, refused or computed is told exactly.
            self.answer = "\n\n".join(map(result_as_it_is, acted or results))
        elif results:
            self.answer = await self._worded(results, [one for one in passages[:1] if adds_to(part, one, results)])
        elif passages and not made:
            self.answer = await self._worded([], passages)
        elif passages and not IDENTIFIER.search(part.text):
            # A tool or a table was the better bet, so the passage must not pass for its answer.
            self.answer = quoted(passages[0])
        elif made:
            self.failure = failure(made[0])
        elif not (AGGREGATE.search(part.text) or self.known or run.last):
            # A sheet may hold prose, but its rows are never counted by reading them.
            rows = await in_thread(relevant, self.query, [hit for hit in hits if hit not in self._prose(hits)])
            self.answer = await self._worded([], rows) if rows else ""

    async def _worded(self, results: Sequence[Call], passages: Sequence[Source]) -> str:
        found = await in_thread(focus, self.query, passages[:2], self.part.text if self.part.before else "")
        return await worded(self.run, f"{self.known or self.part.before} {self.part.text}".strip(), results, found)

    def _sql_is_closer(self, proposals: Sequence[Proposal], table: NamedTable, hits: Sequence[Source]) -> bool:
        called = [self.run.tools[proposal.name] for proposal in proposals]
        conditions = table_words(table, hits) - words(table.name)
        return passes_over(self.part, called, conditions, " ".join(proposal.arguments for proposal in proposals))

    def _made(self) -> list[Call]:
        return [call for call in self.run.calls[self._first :] if call.name != "search_documents"]

    def _only_failures(self) -> bool:
        return all(call.outcome != "ok" and self.run.tools[call.name].read_only for call in self._made())

    def _may_mend(self) -> bool:
        """A second try can respell a value. It cannot make a missing ticket exist, or a slow tool quick."""
        hopeless = IDENTIFIER.search(self.part.text) or any(call.outcome == "timeout" for call in self._made())
        return self._only_failures() and not hopeless and not self.run.last

    def _prose(self, hits: Sequence[Source]) -> list[Source]:
        sheets = {table.path for table in self.tables}
        return [hit for hit in hits if hit.path not in sheets]


def _proposal(name: str, **arguments: str) -> Proposal:
    return Proposal(name, json.dumps(arguments, ensure_ascii=False))


def _has_result(call: Call) -> bool:
    """A query that names no table, or whose filter matches no row, has found nothing."""
    empty = call.name == "query_tables" and _EMPTY.search(call.result)
    return call.outcome == "ok" and not empty

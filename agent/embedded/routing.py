"""Where a question's answer may lie. The model takes any tool that it is offered, so code decides what to offer."""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from ...storage import Index
from ...storage.encoder import load_encoder
from ...storage.layout import FAST_MODEL
from ...storage.tables import NamedTable
from ..checks.citations import vouching_text
from ..checks.relevance import topic
from ..records import Call, Source
from ..tools.definition import Tool
from .parts import Part

# Cosines between a question and a tool's description: worth a try, likely, and beyond doubt.
POSSIBLE, LIKELY, CLEAR = 0.18, 0.33, 0.5
MOST_TOOLS, BEHIND_THE_BEST = 3, 0.12

_RANKING = re.compile(
    r"\b(?:average|mean|median|most|least|top|max(?:imum)?|min(?:imum)?|"
    r"(?:high|low|larg|small|bigg|few|long|short|cheap|earli|lat|old|new)est)\b",
    re.IGNORECASE,
)
AGGREGATE = re.compile(rf"\b(?:how (?:many|much)|number of|count|total|sum)\b|{_RANKING.pattern}", re.IGNORECASE)
_SUMMARY = re.compile(
    r"\bsummari[sz]e\b|\b(?:an?|short|brief) (?:summary|overview) of\b|^what is .+ about\W*$", re.IGNORECASE
)
IDENTIFIER = re.compile(r"\b[A-Za-z]+[-_]?\d[\w-]*|#\d+|\S+@\S+", re.ASCII)
RULE = re.compile(r"\b(?:polic(?:y|ies)|rules?|handbook|allowed|(?:can|may|must|should) (?:i|we))\b", re.IGNORECASE)
_ARITHMETIC = re.compile(
    r"\d\s*(?:[+*×÷^]|\s[-/x]\s|%\s*of|percent of|plus|minus|times|divided by|multiplied by)\s*\(?\d", re.IGNORECASE
)
# A tool that is not marked read_only is often a look-up all the same, so its name decides.
_ACTION = re.compile(
    r"(?:add|approve|assign|book|buy|cancel|change|charge|close|create|delete|drop|edit|escalate|move|pay|post|refund|"
    r"reject|remove|reset|restart|run|save|send|set|start|stop|submit|transfer|update|write)(?![a-z])"
)
_LISTING = re.compile(r"\b(?:what|which|list|many|show)(?: all)?(?: the)? (?:files|documents)\b", re.IGNORECASE)


def words(text: str) -> frozenset[str]:
    """The topic of a text that may hold names from code, such as sum_expenses or sumExpenses."""
    return topic(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", text))


def tool_text(tool: Tool) -> str:
    about = [
        str(each.get("description", "")) for each in tool.schema.get("properties", {}).values() if each is not True
    ]
    return " ".join([tool.name.replace("_", " ") + ":", tool.description, *about])


def table_words(table: NamedTable, hits: Iterable[Source]) -> frozenset[str]:
    columns = (f"{column.name} {column.note.removeprefix('values ')}" for column in table.columns)
    return words(" ".join([table.name, *columns, *(hit.text for hit in hits if hit.path == table.path)]))


def likeness(part: Part, tools: Sequence[Tool]) -> dict[str, float]:
    """How close each tool is to the question."""
    if not tools:
        return {}
    encoder = load_encoder(FAST_MODEL, None)
    texts = [tool_text(tool) for tool in tools]
    asked = encoder.encode_query(part.whole)
    cosines = [encoder.encode_query(text) @ asked for text in texts]
    # The encoder does not see that T-105 is of a kind with the T-101 of a description.
    shapes = _shapes(part.text)
    return {
        tool.name: float(cosine) + 0.25 * bool(shapes & _shapes(text))
        for tool, text, cosine in zip(tools, texts, cosines, strict=True)
    }


def tools_for(part: Part, tools: dict[str, Tool], passages: Sequence[Source]) -> list[Tool]:
    """The few tools to offer. The better the `passages` that passed the gate, the closer a tool must be."""
    # A question about refunds is no reason to propose one.
    acting = {name for name, tool in tools.items() if part.only_asks and not tool.read_only and _ACTION.match(name)}
    own = [tool for name, tool in tools.items() if not tool.builtin and name not in acting]
    scores = likeness(part, own)
    floor = max(_closeness_needed(part, passages), max(scores.values(), default=0) - BEHIND_THE_BEST)
    best = sorted((name for name in scores if scores[name] >= floor), key=lambda name: -scores[name])[:MOST_TOOLS]
    if max(scores.values(), default=0) < CLEAR:
        best = [*best, "calculate"] if _ARITHMETIC.search(part.text) else best
        best = ["list_documents"] if _LISTING.search(part.text) else best
    # In a fixed order, so that llama.cpp's prompt cache serves the next question.
    return [tool for name, tool in tools.items() if name in best]


def tables_for(
    part: Part, tables: Sequence[NamedTable], hits: Sequence[Source], passages: Sequence[Source]
) -> list[NamedTable]:
    """The table that knows more of the question's words than the passages do, and one to join it with."""
    asked = words(IDENTIFIER.sub("", AGGREGATE.sub("", part.whole)))
    named = words(" ".join(IDENTIFIER.findall(part.whole)))
    found = [hit.path for hit in hits]
    known = {table.name: (asked | named) & table_words(table, hits) for table in tables}

    def fit(table: NamedTable) -> tuple[int, int]:
        return len(known[table.name]) + len(asked & words(table.name)), -[*found, table.path].index(table.path)

    if not tables or _ARITHMETIC.search(part.text) or (RULE.search(part.text) and (passages or part.before)):
        return []
    best = max(tables, key=fit)
    held, computes = known[best.name], bool(AGGREGATE.search(part.whole))
    if passages:
        # A policy on tickets has every word of "How many tickets are open?", and still cannot count them.
        wanted = bool(held) and len(held & asked) + computes > len(asked & words(vouching_text(passages[0])))
    elif computes:
        wanted = bool(held) or set(found) == {best.path}
    else:
        most = len(held & asked) * 2 > len(asked) or bool(named and named <= held)
        wanted = most or (bool(held) and set(found) == {best.path})
    if not wanted:
        return []
    columns = {column.name.lower() for column in best.columns}
    joinable = [t for t in tables if known[t.name] - held and columns & {c.name.lower() for c in t.columns}]
    return [best, *sorted(joinable, key=fit)[-1:]]


def passes_over(part: Part, tools: Sequence[Tool], conditions: frozenset[str], arguments: str = "") -> bool:
    """Whether these tools would ignore a ranking such as "largest", or one of the `conditions` that SQL can apply."""
    if not AGGREGATE.search(part.text) or IDENTIFIER.search(part.text) or not all(tool.read_only for tool in tools):
        return False
    wanted = (words(part.text) & conditions) | words(" ".join(_RANKING.findall(part.text)))
    return bool(wanted - words(" ".join([*map(tool_text, tools), arguments])))


def adds_to(part: Part, passage: Source, results: Sequence[Call]) -> bool:
    """Whether the question asks for something of this passage besides what the tools returned."""
    told = words(" ".join(f"{source.call} {source.text}" for call in results for source in call.sources))
    return bool(RULE.search(part.text)) or len(words(part.text) & words(passage.text) - told) > 1


def document_for(part: Part, index: Index, hits: Sequence[Source]) -> str | None:
    """The file that this part asks to have summarised."""
    if not _SUMMARY.search(part.text):
        return None
    asked = words(part.text)
    paths = [*(hit.path for hit in hits), *(file.path for file in index.files() if file.chunks)]
    named = [path for path in paths if (stem := words(PurePosixPath(path).stem)) and stem <= asked]
    return max(named, key=lambda path: len(words(path) & asked), default=paths[0] if len(set(paths)) == 1 else None)


def _closeness_needed(part: Part, passages: Sequence[Source]) -> float:
    # What a document says of a ticket or an order may be out of date.
    if IDENTIFIER.search(part.text):
        return POSSIBLE
    if RULE.search(part.text):
        return math.inf if passages or part.before else LIKELY
    if not passages:
        return POSSIBLE
    asked = words(part.text)
    documented = len(asked & words(vouching_text(passages[0]))) >= 0.75 * len(asked)
    return CLEAR if documented and part.only_asks and not AGGREGATE.search(part.text) else LIKELY


def _shapes(text: str) -> set[str]:
    return {re.sub(r"\d+", "0", found.upper()) for found in IDENTIFIER.findall(text)}

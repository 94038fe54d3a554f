"""The tools that search, list and read the folder, and the account of what was read."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from ...storage import AskdirError, Index, Page
from ..records import Call, Result, Source
from .definition import Tool, as_tool
from .searching import search

Number = Annotated[int, Field(ge=1)]
# Room is left under the output cap, so that it is these tools that say how to get the rest.
SHARE = 0.9


def document_tools(index: Index, max_output: int | None = None) -> list[Tool]:
    room = _room(max_output or index.settings.max_tool_output)

    def search_documents(query: str, path: str | None = None) -> Result:
        """Find passages. path narrows it to a file, folder or glob."""
        passages = list(search(index, query, path))
        return Result(passages, "" if passages else "No passage matches.")

    def read_document(path: str, page: Number | None = None, last_page: Number | None = None) -> Result:
        """Read a file, or some of its pages."""
        name, pages = _pages(index, path, room)
        first, last = page or 1, last_page or page or max(pages)
        wanted = [number for number in pages if first <= number <= last]
        if not wanted:
            raise AskdirError(f"{name} has no text on that page. It has text on {_spans(pages)}.")
        sources: list[Source] = []
        left = room
        for number in wanted:
            if (left := left - len(pages[number].text)) < 0 and sources:
                break
            sources.append(Source(0, name, pages[number].page, pages[number].text))
        shown = wanted[: len(sources)]
        rest = f" Go on with page={wanted[len(shown)]}, last_page={wanted[-1]}." if shown != wanted else ""
        gaps = f" Not indexed: {file.reason}" if (file := index.catalog.file(name)) and file.reason else ""
        return Result(sources, f"This is {_spans(shown)} of {max(pages)}.{rest}{gaps}")

    def list_documents(path: str | None = None, skip: Annotated[int, Field(ge=0)] | None = None) -> str:
        """List the files, or those of a folder or glob, and why any is not indexed."""
        files = index.files(path)
        lines = [f"{len(files):,} files, of which {sum(not file.chunks for file in files):,} are not indexed."]
        left = room
        for at, file in enumerate(files[skip or 0 :], skip or 0):
            pages = f" ({file.pages} pages)" if file.pages > 1 else ""
            reason = f" - {'partly' if file.chunks else 'not'} indexed: {file.reason}" if file.reason else ""
            if (left := left - len(line := file.path + pages + reason) - 1) < 0:
                lines.append(f"{len(files) - at:,} more are not listed. Go on with skip={at}, or narrow by path.")
                break
            lines.append(line)
        return "\n".join(lines)

    functions = (search_documents, read_document, list_documents)
    # A first search may have to wait for a sync or for the encoder's download.
    return [replace(as_tool(function), read_only=True, builtin=True, timeout=120) for function in functions]


def coverage(index: Index, calls: Sequence[Call], max_output: int) -> str:
    """What `read_document` showed of which files. Search results cover nothing whole, so they do not count."""
    read: dict[str, set[str]] = {}
    for call in calls:
        for source in call.sources if call.name == "read_document" and call.outcome == "ok" else ():
            read.setdefault(source.path, set()).add(source.text)
    parts: list[str] = []
    for path, texts in read.items():
        if (file := index.catalog.file(path)) and file.chunks:
            pages = _pages(index, path, _room(max_output))[1]
            seen = [number for number, page in pages.items() if page.text in texts]
            some = f"{_spans(seen)} of {max(pages)}" if seen else "the beginning"
            parts.append(f"all of {path}" if len(seen) == len(pages) else f"{some} of {path}")
    if not parts:
        return ""
    listed = any(call.name == "list_documents" for call in calls)
    return f"Read {'; '.join(parts)}" + (f" ({len(parts)} of {len(index.files()):,} files)." if listed else ".")


def _room(max_output: int) -> int:
    return max(1, int(max_output * SHARE))


def _pages(index: Index, path: str, room: int) -> tuple[str, dict[int, Page]]:
    """A file's own name and its pages by number. A file without pages is cut into parts that serve as such."""
    name, pages = index.file(path).path, index.read(path)
    if all(page.page for page in pages):
        return name, {page.page: page for page in pages if page.page}
    text, start = "\n\n".join(page.text for page in pages), 0
    parts: dict[int, Page] = {}
    while start < len(text):
        line_end = text.rfind("\n", start + room // 2, start + room) + 1
        end = line_end if line_end and start + room < len(text) else start + room
        parts[len(parts) + 1], start = Page(None, text[start:end]), end
    return name, parts


def _spans(numbers: Iterable[int]) -> str:
    """Such as "pages 1-3, 7"."""
    held = set(numbers)
    starts, ends = sorted(n for n in held if n - 1 not in held), sorted(n for n in held if n + 1 not in held)
    spans = (str(start) if start == end else f"{start}-{end}" for start, end in zip(starts, ends, strict=True))
    return f"page{'s' if len(held) > 1 else ''} {', '.join(spans)}"

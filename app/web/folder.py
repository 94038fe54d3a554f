"""The routes that read the index: search, the list of files, and a passage in its context."""

from functools import partial

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response

from ...agent.background import in_thread
from ...agent.markup import passage_html
from ...storage import AskdirError, Index
from ..context import CHANGED, context
from .pdf_page import picture
from .wire import JsonResponse, Refusal, parse

SHOWN_FILES = 300
CONTEXT_CHARACTERS = 4000


class Search(BaseModel):
    query: str
    k: int = Field(default=5, ge=1, le=100)
    path: str | None = None


class Filter(BaseModel):
    name: str = ""


class Passage(BaseModel):
    """A source of an answer. One with a `call` is a tool's result, and stands in no file."""

    path: str
    page: int | None = None
    text: str = Field(max_length=100_000)
    call: str | None = None


async def search(index: Index, request: Request) -> Response:
    asked = await parse(request, Search)
    try:
        hits = await in_thread(partial(index.search, asked.query, k=asked.k, path=asked.path))
    except AskdirError as error:
        raise Refusal(400, str(error)) from None
    return JsonResponse({"object": "list", "data": hits})


async def files(index: Index, request: Request) -> Response:
    name = (await parse(request, Filter)).name.casefold()
    every = await in_thread(index.files)
    matching = sorted((file for file in every if name in file.path.casefold()), key=lambda file: not file.reason)
    return JsonResponse(
        {
            "folder": index.folder.name,
            "indexed": sum(file.chunks > 0 for file in every),
            "skipped": sum(not file.chunks for file in every),
            "files": matching[:SHOWN_FILES],
            "more": len(matching[SHOWN_FILES:]),
        }
    )


async def passage(index: Index, request: Request) -> Response:
    return JsonResponse(await in_thread(_in_context, index, await parse(request, Passage)))


def _in_context(index: Index, source: Passage) -> dict[str, object]:
    if source.call:
        return {"html": passage_html(source.text)}
    found = context(index, source.path, source.page, source.text, around=CONTEXT_CHARACTERS)
    if found is None:
        return {"html": passage_html(source.text), "note": CHANGED}
    file, drawn = (index.folder / source.path).resolve(), None
    if source.page and source.path.lower().endswith(".pdf") and file.is_relative_to(index.folder):
        drawn = picture(file, source.page, source.text)
    return {"html": passage_html(found.text, found.span), "picture": drawn}

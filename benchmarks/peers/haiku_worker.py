"""haiku.rag through its Python API, in an environment of its own; `haiku_client.py` starts this script.

Arguments: FOLDER STORE EMBEDDER_URL. It ingests FOLDER unless STORE exists, and prints its version.
Then each line of input, `[query, limit]`, gets one line of output, `{passages, seconds}`.
"""

import asyncio
import json
import shutil
import sys
import time
from collections.abc import AsyncIterator
from functools import cache
from importlib.metadata import version
from pathlib import Path

import pypdfium2
from docling import document_converter
from haiku.rag.client import HaikuRAG
from haiku.rag.client.documents import DocumentImport
from haiku.rag.config import AppConfig

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DOCUMENTS_PER_WRITE = 500


def configure(embedder_url: str) -> AppConfig:
    """Its defaults, except for the model, that model's tokenizer, and no fetching of linked images."""
    model = {
        "provider": "openai",
        "name": MODEL,
        "vector_dim": 384,
        "base_url": embedder_url,
        "api_key": "none",
    }
    return AppConfig.model_validate(
        {
            "embeddings": {"model": model},
            "processing": {"chunking_tokenizer": MODEL, "conversion_options": {"fetch_remote_images": False}},
        }
    )


async def read(rag: HaikuRAG, folder: Path) -> AsyncIterator[DocumentImport]:
    """A PDF goes in as its pages' text, since docling's layout models take seconds a page on a CPU."""
    for file in sorted(path for path in folder.rglob("*") if path.is_file()):
        if file.suffix == ".pdf":
            pages = (page.get_textpage().get_text_bounded() for page in pypdfium2.PdfDocument(file))
            sources = {n: text.replace("\r\n", "\n") for n, text in enumerate(pages, 1) if text.strip()}
        else:
            sources = {None: file}
        for page, source in sources.items():
            document = await rag.convert(source)
            uri = json.dumps([file.relative_to(folder).as_posix(), page])
            yield DocumentImport(document, await rag.chunk(document), uri=uri)


async def ingest(folder: Path, store: Path, config: AppConfig) -> None:
    # For each document docling rebuilds the default options of every format, which is most of the time taken.
    document_converter._get_default_option = cache(document_converter._get_default_option)
    partial = store.with_name(f"{store.name}-partial")
    shutil.rmtree(partial, ignore_errors=True)
    async with HaikuRAG(partial, config=config, create=True) as rag:
        batch = []
        async for document in read(rag, folder):
            batch.append(document)
            if len(batch) == DOCUMENTS_PER_WRITE:
                await rag.import_documents(batch)
                batch = []
        await rag.import_documents(batch)
        # This compacts the tables and brings the keyword index up to date: its best state for searching.
        await rag.vacuum()
    partial.rename(store)


async def main(folder: Path, store: Path, embedder_url: str) -> None:
    config = configure(embedder_url)
    if not store.exists():
        await ingest(folder, store, config)
    async with HaikuRAG(store, config=config, read_only=True) as rag:
        print(json.dumps(version("haiku.rag-slim")), flush=True)
        for line in sys.stdin:
            query, limit = json.loads(line)
            start = time.perf_counter()
            results = await rag.search(query, limit=limit)
            seconds = time.perf_counter() - start
            passages = []
            for result in results:
                path, page = json.loads(result.document_uri)
                # It cuts headings out of the text, but shows them to its model.
                text = "\n".join([*(result.headings or []), result.content])
                passages.append({"path": path, "page": page, "text": text, "score": result.score})
            print(json.dumps({"passages": passages, "seconds": seconds}), flush=True)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]))

"""The plain stack of the LlamaIndex and Chroma tutorials, as functions and as a command.

Everything is at its default, except that the reader enters subfolders and the model is askdir's.
"""

import argparse
import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

import chromadb
from llama_index.core import SimpleDirectoryReader, StorageContext, VectorStoreIndex
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.storage.docstore import SimpleDocumentStore
from llama_index.core.tools import QueryEngineTool
from llama_index.vector_stores.chroma import ChromaVectorStore

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# The default overlap, 200 tokens, would have 256-token chunks embed each word five times.
SMALL_OVERLAP = 20


def ingest(
    folder: Path, store: Path, *, chunk_size: int | None = None, embedding: BaseEmbedding | None = None
) -> VectorStoreIndex:
    """Index `folder` into a new Chroma store."""
    return VectorStoreIndex.from_documents(
        SimpleDirectoryReader(folder, recursive=True).load_data(),
        storage_context=StorageContext.from_defaults(vector_store=_vector_store(store)),
        embed_model=embedding or _default_embedding(),
        transformations=[SentenceSplitter(chunk_size=chunk_size, chunk_overlap=SMALL_OVERLAP)] if chunk_size else None,
    )


def load(store: Path, *, embedding: BaseEmbedding | None = None) -> VectorStoreIndex:
    """Open a store that `ingest` or `sync` wrote."""
    return VectorStoreIndex.from_vector_store(_vector_store(store), embedding or _default_embedding())


def sync(folder: Path, store: Path, *, embedding: BaseEmbedding | None = None) -> int:
    """Index what is new or changed, after the "Document management" guide; return the chunks embedded."""
    pipeline = IngestionPipeline(
        transformations=[SentenceSplitter(), embedding or _default_embedding()],
        docstore=SimpleDocumentStore(),
        vector_store=_vector_store(store),
    )
    saved = store / "pipeline"
    if saved.exists():
        pipeline.load(str(saved))
    nodes = pipeline.run(documents=SimpleDirectoryReader(folder, recursive=True, filename_as_id=True).load_data())
    if nodes:
        pipeline.persist(str(saved))
    return len(nodes)


def agent(
    index: VectorStoreIndex, *, base_url: str, model: str, tools: Sequence[Callable[..., object]] = ()
) -> FunctionAgent:
    """The tutorials' agent, with the index as a query-engine tool beside `tools`."""
    from llama_index.llms.openai_like import OpenAILike

    llm = OpenAILike(model=model, api_base=base_url, api_key="none", is_chat_model=True, is_function_calling_model=True)
    documents = QueryEngineTool.from_defaults(
        index.as_query_engine(llm=llm),
        name="search_documents",
        description="Answers a question, in plain language, from the user's documents.",
    )
    return FunctionAgent(tools=[documents, *tools], llm=llm)


def ask(worker: FunctionAgent, question: str) -> str:
    async def run() -> str:
        return str(await worker.run(question))

    return asyncio.run(run())


def _vector_store(store: Path) -> ChromaVectorStore:
    return ChromaVectorStore(chromadb.PersistentClient(str(store)).get_or_create_collection("documents"))


def _default_embedding() -> BaseEmbedding:
    from llama_index.embeddings.huggingface import HuggingFaceEmbedding

    return HuggingFaceEmbedding(MODEL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["ingest", "sync", "search", "ask"])
    parser.add_argument("store", type=Path)
    parser.add_argument("subject", help="a folder to ingest or sync, or else a question")
    parser.add_argument("--chunk-size", type=int)
    parser.add_argument("--base-url")
    args = parser.parse_args()
    match args.command:
        case "ingest":
            ingest(Path(args.subject), args.store, chunk_size=args.chunk_size)
        case "sync":
            print(sync(Path(args.subject), args.store))
        case "search":
            print(*load(args.store).as_retriever(similarity_top_k=5).retrieve(args.subject), sep="\n")
        case "ask":
            print(ask(agent(load(args.store), base_url=args.base_url, model="scripted"), args.subject))


if __name__ == "__main__":
    main()

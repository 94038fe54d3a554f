"""BM25 over chunks, whole files and their names, on tantivy."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path, PurePosixPath

import tantivy
from tantivy import Occur, Query

from .records import Chunk
from .terms import expand, query_terms, tokens

WRITER_BYTES = 64_000_000


@lru_cache(maxsize=100_000)
def _masked(term: str) -> str:
    # tantivy keeps a deleted document's terms until its segment is merged, so it is given hashes, in no order.
    return hashlib.blake2b(term.encode(), digest_size=6).hexdigest()


@lru_cache(maxsize=100_000)
def _masked_token(token: str) -> str:
    return " ".join(map(_masked, expand(token)))


def _bag(text: str) -> str:
    return " ".join(map(_masked_token, tokens(text)))


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("id", fast=True, indexed=True)
    builder.add_integer_field("file", indexed=True)
    builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    return builder.build()


_SCHEMA = _schema()


def keyword_query(text: str) -> Query:
    """A query that any of the text's terms matches."""
    terms = map(_masked, dict.fromkeys(query_terms(text)))
    return Query.boolean_query(
        [(Occur.Should, Query.term_query(_SCHEMA, "terms", term, index_option="freq")) for term in terms]
    )


class Scorer:
    """One tantivy index, whose documents each have an id and belong to a file."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.index = tantivy.Index(_SCHEMA, str(directory))
        self.index.config_reader("manual")

    def best(self, query: Query, limit: int, **among: Sequence[int] | None) -> dict[int, float]:
        """The ids that match best, with their scores. `id=` or `file=` gives the only ones to consider."""
        for field, values in among.items():
            if values is not None:
                within = Query.const_score_query(Query.term_set_query(_SCHEMA, field, values), 0)
                query = Query.boolean_query([(Occur.Must, query), (Occur.Must, within)])
        searcher = self.index.searcher()
        hits = searcher.search(query, limit, count=False).hits
        ids = searcher.fast_field_values("id", [address for _, address in hits])
        return {int(id or 0): score for id, (score, _) in zip(ids, hits, strict=True)}


class Keywords:
    def __init__(self, directory: Path) -> None:
        self.chunks = Scorer(directory / "chunks")
        self.files = Scorer(directory / "files")
        self.names = Scorer(directory / "names")

    def update(self, gone: Iterable[int], new: Iterable[tuple[int, str, Iterable[tuple[int, Chunk]]]]) -> None:
        """Remove the files with the ids in `gone`, and add the `new` ones under their names."""
        parts = (self.chunks, self.files, self.names)
        writers = by_chunk, by_file, by_name = [part.index.writer(WRITER_BYTES, 1) for part in parts]
        for file in gone:
            for writer in writers:
                writer.delete_documents_by_term("file", file)
        for file, path, chunks in new:
            name = _bag(str(PurePosixPath(path).with_suffix("")))
            by_name.add_document(_document(file, file, name))
            whole = _document(file, file, name)
            for id, chunk in chunks:
                bag = _bag(chunk.in_context)
                by_chunk.add_document(_document(id, file, f"{name} {bag}"))
                whole.add_text("terms", bag)
            by_file.add_document(whole)
        for writer in writers:
            writer.commit()
            writer.wait_merging_threads()


def _document(id: int, file: int, bag: str) -> tantivy.Document:
    document = tantivy.Document()
    document.add_integer("id", id)
    document.add_integer("file", file)
    document.add_text("terms", bag)
    return document

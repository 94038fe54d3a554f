"""Text as the terms that keyword search matches."""

import re
import unicodedata
from functools import lru_cache

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from .function_words import FUNCTION_WORDS

# Scripts without spaces between words (Korean has them, but glues particles on): Thai, Lao, Burmese,
# Khmer, kana, Han and Hangul.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003134f"
)
# \w leaves out combining marks, which are part of the word in Hebrew, Arabic and Indic scripts.
_WORD = rf"(?:[^\W_{_UNSPACED}]|[\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff])+"
_TOKEN = re.compile(rf"[{_UNSPACED}]+|{_WORD}(?:(?:[-_.]|(?<=\d),(?=\d{{3}}\b)){_WORD})*")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_PARTS = re.compile(r"\d+|[^-_.\d]+")
_STEMMER = TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.ascii_fold()).filter(Filter.stemmer("english")).build()


def terms(text: str) -> list[str]:
    """Stemmed words without accents, identifiers whole and in parts, and pairs of unspaced characters."""
    return [term for token in tokens(text) for term in expand(token)]


def query_terms(query: str) -> list[str]:
    """The terms of a query, without its function words unless it has no others."""
    found = tokens(query)
    telling = [token for token in found if token not in FUNCTION_WORDS]
    return [term for token in telling or found for term in expand(token)]


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold().replace("\u2010", "-"))


@lru_cache(maxsize=100_000)
def expand(token: str) -> tuple[str, ...]:
    """The terms that one token stands for."""
    if _IS_UNSPACED.match(token):
        # One Han character is often a whole word; one letter of the other scripts seldom is.
        singles = [character for character in token if "\u3400" <= character <= "\u9fff" or len(token) == 1]
        return (*singles, *(token[at : at + 2] for at in range(len(token) - 1)))
    token = token.replace(",", "")
    parts = [stem for part in _PARTS.findall(token) for stem in _STEMMER.analyze(part)]
    if len(parts) < 2:
        return tuple(parts)
    # T-101, t_101 and T101 are one identifier, but 4.2.1 is not 42.1.
    return (re.sub(r"(?<!\d)[-_]|[-_](?!\d)", "", token), *parts)

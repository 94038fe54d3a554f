"""Tying each extracted value to the words that it came from. A value with no such words is dropped."""

import re
from decimal import Decimal

from ..checks.figures import find_figures, held, letters
from ..records import Json
from ..schemas import choices, leaves

QUOTE_CHARACTERS = 300
_SIGNS = {"EUR": "€", "USD": "$", "GBP": "£", "JPY": "¥円", "CNY": "¥元", "KRW": "₩원", "INR": "₹"}
_SENTENCE = re.compile(
    rf"\S.{{0,{QUOTE_CHARACTERS}}}?(?:[.!?](?= [A-Z])|[。！？]|$)|\S.{{0,{QUOTE_CHARACTERS}}}(?= )|\S+", re.M
)
_NUMERIC = re.compile(r"[\d\W]+(T[\d:.+Z-]+)?")


def ground(schema: Json, values: Json, offered: Json, text: str) -> tuple[Json, dict[str, str]]:
    """Each field's value, or None if the text does not give it; and the quotes.

    `offered` are the model's own quotes. One counts only if it is in the text, and can then stand for a value
    that is worded otherwise. A choice from an enum, or a yes or no, is a judgement, and is kept without one.
    """
    sentences = [sentence.strip() for sentence in _SENTENCE.findall(text)]
    kept: Json = {}
    quotes: dict[str, str] = {}
    for name, field in schema["properties"].items():
        value = values.get(name)
        if value is None or value == "":
            kept[name] = None
            continue
        claimed = _locate(offered.get(name), text)
        words = set(re.findall(r"[^\W_]{3,}", name.lower()))
        # The same figure may stand in several places; the one beside the field's name is the likeliest.
        likely = sorted(sentences, key=lambda sentence: -sum(word in sentence.lower() for word in words))
        candidates = [claimed, *likely] if claimed else likely
        stated = [leaf for leaf in leaves(value) if isinstance(leaf, str | int | float) and not isinstance(leaf, bool)]
        quote = next((one for one in candidates if any(_gives(one, leaf) for leaf in stated)), None)
        if not quote and claimed and (not _is_figure(value) or find_figures(claimed)):
            quote = claimed
        judged = isinstance(value, bool) or value == [] or bool(choices(field, schema))
        kept[name] = value if quote or judged else None
        if quote:
            quotes[name] = quote
    return kept, quotes


def _locate(quote: object, text: str) -> str | None:
    """The quote as the text spells it."""
    if not isinstance(quote, str) or not quote.strip():
        return None
    found = re.search(r"\s+".join(map(re.escape, quote.split())), text, re.IGNORECASE)
    return found[0] if found else None


def _is_figure(value: object) -> bool:
    return isinstance(value, int | float) or (isinstance(value, str) and bool(_NUMERIC.fullmatch(value)))


def _gives(sentence: str, value: str | int | float) -> bool:
    written = value if isinstance(value, str) else f"{abs(Decimal(str(value))):f}"
    if isinstance(value, str) and re.search(rf"(?<![a-z0-9]){re.escape(value.lower())}(?![a-z0-9])", sentence.lower()):
        return True
    if any(sign in sentence for sign in _SIGNS.get(written, "")):
        return True
    figures = find_figures(written)
    if not all(held(figure, [sentence], rounded=False) for figure in figures):
        return False
    if _is_figure(value):
        return bool(figures)
    present = set(map(letters, re.findall(r"\w+", sentence)))
    words = list(map(letters, re.findall(r"\w+", written)))
    return sum(word in present for word in words) * 2 > len(words)

"""The figures, dates, identifiers and quotations of a text, and whether other texts hold them."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

from . import dates, numerals
from .markers import CITATION, CODE
from .numerals import Amount

# Character for character, so that positions hold: full-width forms, dashes and special spaces.
_PLAIN = str.maketrans(
    "０１２３４５６７８９％．‐‑‒–−\u00a0\u2007\u2009\u202f",
    "0123456789%.-----    ",
)
_GAP = "\0"
# Markdown's 3\.7, and a line break inside JSON.
_ESCAPE = re.compile(r"\\(?=[^\w\s]|_)")
_ESCAPED_BREAK = re.compile(r"(?<=[\d.])\\n|\\n(?=[\dA-Z])")
_NUMBERING = re.compile(r"^[ \t>#*|]*\(?\d{1,3}[.)、](?!\d)|\b(?:step|source|passage) \d{1,3}\b", re.I | re.M)
_LIST_ITEM = re.compile(r"^(?:\d+[.)]|[-*•]) ", re.M)
_PAGE = re.compile(r"\b(?:pages?|pp?\.|slide) ?(\d+)\b|第 ?(\d+) ?页", re.I | re.A)
_ADDRESS = re.compile(r"https?://[\w\-./?=&%#~:+@]*[\w/]|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+", re.A)
_TOKEN = re.compile(r"[A-Za-z0-9]+(?:(?:[-_]|\.(?=\d))[A-Za-z0-9]+)*")
# Letters that belong to a number (5km, 30-day, mid-1990s, FY2023, EUR120), and make no identifier of it.
_WORDY = re.compile(
    r"(?:(?:FY|CY|USD|EUR|GBP|CHF|JPY|CNY|RMB|KRW|INR|Rs|No|[a-z]+-|[A-Z][a-z]+-)\.?)?"
    r"(?:\d{1,3}(?:\.\d{3})+|\d+(?:\.\d+)?(?:e-?\d+)?)(?:[-x]\d+(?:\.\d+)?)*[A-Za-z]*(?:-[A-Za-z]+|-\d+)*"
)
_QUOTATION = re.compile(r'(?<![\dA-Za-z])"([^"\n]+)"|[“„]([^“”„\n]+)[”“]|[«「『]([^«»「」『』\n]+)[»」』]')
_OMISSION = re.compile(r"\.\.\.|…|\[[^\]]*\]")
_HEDGE = re.compile(
    r"(?:\b(?:about|around|roughly|approx\w*\.?|nearly|almost|over|under|some|than|to|circa)|[~≈约近약]|超过)"
    r"[ *$€£¥]*(?:(?-i:[A-Z]{2,3})[ $]?)?$",
    re.I,
)
_MEASURE = re.compile("[个個天年岁元次人名位件项倍周]|小时|分钟|美元|欧元")
_HEADER_SCALE = re.compile(r"thousand|million|billion|百万|千|万|亿|백만|천|억", re.I)


@dataclass(frozen=True)
class Figure:
    """Something checkable in a text.

    Texts hold it when they give all the keys of one of its `readings`, or a number that rounds to its `amount`.
    """

    text: str
    start: int
    readings: tuple[tuple[Hashable, ...], ...] = ()
    amount: Amount | None = None
    hedged: bool = False
    quoted: tuple[str, ...] = ()


class Holdings:
    """What one text can vouch for."""

    def __init__(self, text: str) -> None:
        self.letters = letters(_ESCAPED_BREAK.sub(" ", text))
        self.keys: set[Hashable] = set()
        self.amounts: list[Amount] = []
        # A table says "in millions" once, perhaps pages earlier, and then gives bare numbers.
        self.scales = {numerals.SCALES[word.casefold()] for word in _HEADER_SCALE.findall(text)}
        for figure, gives in _scan(text):
            self.keys.update(gives)
            self.amounts += [figure.amount] if figure.amount else []
        for pattern in dates.POSSIBLE_DATES:
            self.keys.update(key for match in pattern.finditer(text) for key in _date_keys(match))
        words = re.findall(r"[a-z]+|\d+|[가-힣]+", text.casefold())
        self.keys.update(numerals.OTHER_WORDS[word] for word in words if word in numerals.OTHER_WORDS)
        # "ERR 4032" vouches for ERR_4032, and "INV-7_final.pdf" for INV-7.
        runs = ("".join(words[at : at + length]) for length in (2, 3, 4) for at in range(len(words)))
        self.keys.update(("id", run) for run in runs if not run.isalpha())
        quarters = (before for before, word in pairwise(words) if word == "quarter")
        self.keys.update(("id", f"q{numerals.OTHER_WORDS.get(ordinal)}") for ordinal in quarters)

    def rounds_to(self, figure: Figure) -> bool:
        wanted = figure.amount
        if wanted is None:
            return False
        value, tolerance = wanted.value, wanted.tolerance(hedged=figure.hedged)
        return any(abs(held - value) <= tolerance for amount in self.amounts for held in self._as(amount, wanted))

    def _as(self, amount: Amount, wanted: Amount) -> Iterator[Decimal]:
        """The values that an amount may stand for, in the terms of the wanted one."""
        yield amount.value
        if amount.percent != wanted.percent:
            yield amount.value / 100 if amount.percent else amount.value * 100
        elif amount.scale == 1 and (wanted.scale > 1 or wanted.digits >= 10**5):
            likely = (10**3, 10**6) if wanted.scale > 1 and amount.significant >= 3 else ()
            yield from (amount.value * scale for scale in self.scales or likely)


holdings = lru_cache(maxsize=1024)(Holdings)


def find_figures(text: str) -> list[Figure]:
    """What an answer's text claims that can be looked up, in order."""
    bare = _blank(_NUMBERING, _blank(CITATION, text))
    items = len(_LIST_ITEM.findall(text))
    found = [figure for figure, _ in _scan(bare) if _is_claim(figure, bare, items)]
    for match in _QUOTATION.finditer(_blank(CODE, text)):
        group = match.lastindex or 0
        quotation = text[match.start(group) : match.end(group)]
        if parts := tuple(letters(part) for part in _OMISSION.split(quotation) if letters(part)):
            found.append(Figure(quotation, match.start(group), quoted=parts))
    return sorted(found, key=lambda figure: figure.start)


def held(figure: Figure, texts: Iterable[str], *, rounded: bool = True) -> bool:
    """Whether the texts hold the figure, allowing for formatting and rounding."""
    known = [holdings(text) for text in texts]
    if figure.quoted:
        return any(all(part in one.letters for part in figure.quoted) for one in known)
    return any(all(any(key in one.keys for one in known) for key in reading) for reading in figure.readings) or (
        rounded and any(one.rounds_to(figure) for one in known)
    )


def unverified_figures(text: str, evidence: Sequence[str]) -> list[str]:
    """The text's figures that the evidence does not hold, as written, each once."""
    return list(dict.fromkeys(figure.text for figure in find_figures(text) if not held(figure, evidence)))


def unverified_spans(text: str, unverified: Iterable[str]) -> list[tuple[int, int]]:
    """Where an answer's unverified items stand in its text: sorted, and not overlapping."""
    wanted = set(unverified)
    spans: list[tuple[int, int]] = []
    for figure in find_figures(text) if wanted else ():
        start, end = figure.start, figure.start + len(figure.text)
        if figure.text in wanted:
            if spans and start < spans[-1][1]:
                start, end = spans[-1][0], max(end, spans.pop()[1])
            spans.append((start, end))
    return spans


def letters(text: str) -> str:
    """The text without case, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def _scan(text: str) -> Iterator[tuple[Figure, Iterable[Hashable]]]:
    """Each figure with the keys that it gives. A kind of figure is looked for in what the earlier ones left."""
    escapes = {match.start() for match in _ESCAPE.finditer(text)}
    places = [at for at in range(len(text)) if at not in escapes]
    rest = _blank(_ESCAPED_BREAK, _ESCAPE.sub("", text)).translate(_PLAIN)
    for pattern, read in _READERS:
        left = list(rest)
        for match in pattern.finditer(rest):
            if reading := read(match):
                readings, gives, amount = reading
                start, end = match.span()
                hedged = bool(amount and _HEDGE.search(rest[max(0, start - 24) : start]))
                written = text[places[start] : places[end - 1] + 1]
                yield Figure(written, places[start], tuple(readings), amount, hedged), gives
                left[start:end] = _GAP * (end - start)
        rest = "".join(left)


def _is_claim(figure: Figure, text: str, list_items: int) -> bool:
    """Whether a number in words states a figure, unlike "one of", "the two" or the count of the text's list."""
    if not figure.amount or any(map(str.isdigit, figure.text)):
        return True
    if figure.amount.value in (0, 1, list_items):
        return False
    before = text[max(0, figure.start - 6) : figure.start].casefold()
    if figure.text.isascii():
        return not before.endswith(("the ", "these ", "those "))
    return bool(_MEASURE.match(text, figure.start + len(figure.text))) and not before.endswith(("第", "这", "周"))


_Reading = tuple[list[tuple[Hashable, ...]], list[Hashable], Amount | None] | None


def _page(match: re.Match[str]) -> _Reading:
    key = ("page", match[1] or match[2])
    return [(key,)], [key], None


def _address(match: re.Match[str]) -> _Reading:
    key = ("id", letters(match[0].split("://")[-1]))
    return [(key,)], [key], None


def _date(match: re.Match[str]) -> _Reading:
    readings: list[tuple[Hashable, ...]] = []
    for year, month, day in dates.read_dates(match):
        # A text may give the year once and then only days.
        readings += [((year, month, day),), (("undated", month, day), year)]
    return (readings, list(_date_keys(match)), None) if readings else None


def _date_keys(match: re.Match[str]) -> Iterator[Hashable]:
    for date in dates.read_dates(match):
        year, month, day = date
        yield from dates.coarser(date)
        yield from (("day", day), year) if year else (("day", day), ("undated", month, day))
        if year is None and day:
            yield ("undated", month, None)


def _time(match: re.Match[str]) -> _Reading:
    keys: list[Hashable] = [("time", time) for time in dates.read_times(match)]
    return [(key,) for key in keys], keys, None


def _identifier(match: re.Match[str]) -> _Reading:
    token = match[0]
    numbers = re.findall(r"\d+", token)
    if _WORDY.fullmatch(token) or not (numbers or (token.isupper() and "_" in token)):
        return None
    # Only dots tell 4.2.1 from 42.1.
    key = ("id", ".".join(numbers) if re.fullmatch(r"[vV]?\d+(\.\d+)+", token) else letters(token))
    version = [(Decimal(token[1:]),)] if re.fullmatch(r"[vV]\d+(\.\d+)?", token) else []
    return [(key,), *version], [key, *map(Decimal, re.findall(r"\d+(?:\.\d+)?", token))], None


def _digits(match: re.Match[str]) -> _Reading:
    amount = numerals.read_digits(match)
    exact: list[Hashable] = [amount.value, *(other * amount.scale for other in amount.others)]
    readings: list[tuple[Hashable, ...]] = [(value,) for value in exact]
    gives = [*exact, amount.digits]
    if written := match["spaced"] or match["comma"]:
        # These may as well be the cells of a row.
        cells = tuple(map(Decimal, re.split("[ ,]", written)))
        readings.append(cells)
        gives += cells
    if match["ordinal"]:
        readings.append((("day", amount.digits),))
    if match["scale"] in ("m", "mm", "b", "K", "조"):
        # These may as well be metres, a subsection, kelvins or an article.
        readings.append((amount.digits,))
    return readings, gives, amount


def _spelled(match: re.Match[str]) -> _Reading:
    amount = (numerals.read_words if match.re is numerals.WORDS else numerals.read_characters)(match)
    return [(amount.value,)], [amount.value], amount


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: _GAP * len(match[0]), text)


_READERS = [
    (_ADDRESS, _address),
    (_PAGE, _page),
    *((pattern, _date) for pattern in dates.DATES),
    *((pattern, _time) for pattern in dates.TIMES),
    (_TOKEN, _identifier),
    (numerals.CHARACTERS, _spelled),
    (numerals.DIGITS, _digits),
    (numerals.WORDS, _spelled),
]

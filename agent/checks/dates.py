"""Dates and times of day, in the ways that people write them."""

import re
from collections.abc import Iterator

# Year, month and day. A part that the text leaves out is None.
Date = tuple[int | None, int | None, int | None]

_NAMES = (
    "january jan januar janvier enero",
    "february feb februar février febrero",
    "march mar märz marzo",
    "april apr avril abril",
    "may mai mayo",
    "june jun juni juin junio",
    "july jul juli juillet julio",
    "august aug août agosto",
    "september sep sept septembre septiembre",
    "october oct oktober octobre octubre",
    "november nov novembre noviembre",
    "december dec dezember décembre diciembre",
)
_MONTHS = {name: month for month, names in enumerate(_NAMES, 1) for name in names.split()}

# "may" and "march" in lower case are verbs, unless a year follows.
_MONTH = rf"\b(?!(?-i:may|march)\b(?![ ,]*\d{{4}}))(?P<name>{'|'.join(_MONTHS)})\b"
_DAY = r"(?P<day>[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?(?!\d)"
_YEAR = r"(?P<year>[12]\d{3})"
_NUMBERED_MONTH = r"(?P<month>1[0-2]|0?[1-9])"
_RANGE = r"(?: ?(?:-|to|and) ?)"
_OTHER_DAY = r"(?P<other>[12]\d|3[01]|0?[1-9])"
_START, _END = r"(?<![\d.,/])(?<![A-Za-z]-)", r"(?![.,/]?\d)"

# Each is tried on what the ones before it left.
DATES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?<!\d){_YEAR}(?P<mark>[-/.]) ?{_NUMBERED_MONTH}(?P=mark) ?{_DAY}(?:T(?=\d))?",
        rf"(?:{_START}{_YEAR} ?[年년] ?|(?<!\d)){_NUMBERED_MONTH} ?[月월](?: ?{_DAY} ?[日号일])?",
        rf"{_START}(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<year>[12]\d{{3}}){_END}",
        rf"{_START}(?P<first>\d\d?)/(?P<second>\d\d?)/(?P<year>\d\d){_END}",
        rf"{_START}(?:{_OTHER_DAY}{_RANGE})?{_DAY}(?:\.?\s|-|\s(?:day )?of\s| de ){_MONTH}"
        rf"(?:(?:\.?,?\s|-| de | of ){_YEAR}{_END})?",
        rf"{_MONTH}\.?\s{_DAY}(?:-{_OTHER_DAY})?(?:(?:\s?,\s?|\s){_YEAR})?{_END}",
        rf"{_MONTH}\.?(?:,?\s| of | de |-){_YEAR}{_END}",
        rf"{_START}{_YEAR}-(?P<month>0[1-9]|1[0-2])(?![\d-])",
    )
]
# These may as well be words or fractions. They vouch for a date, but are not checked as one.
POSSIBLE_DATES = [
    re.compile(_MONTH, re.IGNORECASE),
    re.compile(rf"{_START}(?P<first>\d\d?)[/.](?P<second>\d\d?)\.?(?![\d/])"),
    re.compile(rf"{_START}{_NUMBERED_MONTH}/{_YEAR}{_END}"),
]
TIMES = [
    re.compile(
        r"(?<![\d.,:])(?P<hour>[01]?\d|2[0-4])(?=:\d\d|(?:\.\d\d)? ?[ap]\.?m\b)"
        r"(?:[:.](?P<minute>[0-5]\d)(?::[0-5]\d(?:\.\d+)?)?)?(?!\d)(?: ?(?P<half>[ap])(?:m\b|\.m\.))?",
        re.IGNORECASE,
    ),
    re.compile(
        r"(?:(?P<half>上午|早上|下午|晚上|오전|오후) ?|(?<![\d.,]))(?P<hour>[01]?\d|2[0-4]) ?(?:[点时]|시(?![간즌]))"
        r"(?: ?(?P<minute>[0-5]?\d) ?[分분])?"
    ),
]
_AFTERNOON = ("p", "P", "下午", "晚上", "오후")


def read_dates(match: re.Match[str]) -> list[Date]:
    """The dates that a match may mean: two where day and month may be swapped, or for a range."""
    parts = {name: int(part) for name, part in match.groupdict().items() if part and part.isdecimal()}
    year = parts.get("year")
    if year is not None and year < 100:
        year += 2000 if year < 70 else 1900
    if "first" in parts:
        orders = ((parts["first"], parts["second"]), (parts["second"], parts["first"]))
        return [(year, month, day) for month, day in orders if 1 <= month <= 12 and 1 <= day <= 31]
    month = parts.get("month") or _MONTHS.get(match["name"].casefold())
    return [(year, month, parts[day]) for day in ("day", "other") if day in parts] or [(year, month, None)]


def coarser(date: Date) -> Iterator[Date]:
    """The date, and the same date with parts left out."""
    year, month, day = date
    yield from (date, (year, month, None), (None, month, day), (None, month, None))


def read_times(match: re.Match[str]) -> list[str]:
    """The times that a match may mean, on the 24-hour clock."""
    hour, minute = int(match["hour"]), (match["minute"] or "").zfill(2)
    if match["half"]:
        return [f"{hour % 12 + (12 if match['half'] in _AFTERNOON else 0)}:{minute}"]
    afternoon = [f"{hour + 12}:{minute}"] if 0 < hour < 12 and match["hour"][0] != "0" else []
    return [f"{hour}:{minute}", *afternoon]

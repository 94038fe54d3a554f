"""Dates as people write them: 2024-03-05, 5.3.2024, March 5, 2024, 2024年3月5日."""

import re
from collections.abc import Collection

from ...storage.quoting import literal
from .readings import Reading, stays_text

# English first; then German, French, Spanish, Italian, Portuguese, Dutch, the Scandinavian languages and Polish.
_MONTHS = (
    "january januar jänner janvier enero gennaio janeiro januari stycznia",
    "february februar février fevrier febrero febbraio fevereiro februari lutego",
    "march märz maerz mrz mars marzo março maart mrt marts marca",
    "april avril abril aprile kwietnia",
    "may mai mayo maggio maio mei maja",
    "june juni juin junio giugno junho czerwca",
    "july juli juillet julio luglio julho lipca",
    "august août aout agosto augustus augusti sierpnia",
    "september septembre septiembre settembre setembro września",
    "october oktober octobre octubre ottobre outubro października",
    "november novembre noviembre novembro listopada",
    "december dezember décembre decembre diciembre dicembre dezembro desember grudnia",
)
# Each name and each way to cut it short, with the English for strptime. "jui" could be June or July.
_IN_ENGLISH = {name[:end]: names[:3] for names in _MONTHS for name in names.split() for end in range(3, len(name) + 1)}
del _IN_ENGLISH["jui"]
_WORD = "[a-zÀ-ž]{3,12}"
_MONTH = rf"{_WORD}\.?"
_TIME = r"(?:,? |T)\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?"
_ZONE = r"(?:Z| UTC| ?[-+]\d\d(?::?\d\d)?)"
_DAY = r"\d\d?(?:st|nd|rd|th|er|\.)?"
_YEAR = r"(?:\d{4}|\d\d)"
# Each spelling, and its strptime formats once the punctuation is gone. Short years come first, since
# DuckDB's %Y takes "24" for the year 24.
_SPELLINGS = {
    r"\d{4}(?:[-/]|[.年년] ?)\d\d?(?:[-/]|[.月월] ?)\d\d?[.日일]?": ["%Y %m %d"],
    rf"{_DAY}(?:[- /]| de ){_MONTH}(?:[-/]|,? | de ){_YEAR}": ["%d %b %y", "%d %B %y", "%d %b %Y", "%d %B %Y"],
    rf"{_MONTH} {_DAY},? \d{{4}}": ["%b %d %Y", "%B %d %Y"],
}
_NUMERIC = rf"\d\d?[-/]\d\d?[-/]{_YEAR}|\d\d?\. ?\d\d?\. ?\d{{4}}|\d\d\.\d\d\.\d\d"
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
_CLOCK = rf"(?:{_TIME}(?: ?[ap]m)?)?"
_ISO = r"\d{4}-\d\d-\d\d"
_DATE = re.compile(rf"(?:{'|'.join([*_SPELLINGS, _NUMERIC])}){_CLOCK}{_ZONE}?", re.IGNORECASE | re.ASCII)
_EITHER = r"(?:0?[1-9]|1[0-2])[-/](?:0?[1-9]|1[0-2])[-/].*"
# A two-digit year that may be a birth in the last century or a deadline in this one. DuckDB takes the latter.
_ANY_CENTURY = r"\d\d?\D+(?:\d\d?[-/.])?(?:[45]\d|6[0-8])(?:[ ,T].*)?"


def is_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None and all(word in _IN_ENGLISH for word in _names(text))


def _names(text: str) -> list[str]:
    return [word for word in re.findall(_WORD, text.lower()) if word != "utc"]


def reading(cell: str, values: Collection[str]) -> Reading:
    """How to read a column whose values all look like dates."""
    timed = any(":" in value for value in values)
    kind = "TIMESTAMP" if timed else "DATE"

    def when(pattern: str, value: str) -> str:
        return f"WHEN regexp_full_match({cell}, {literal(pattern)}) THEN {value}"

    if all(re.fullmatch(_ISO + _TIME + _ZONE, value) for value in values):
        instant = f"make_timestamp(epoch_us(TRY_CAST({cell} AS TIMESTAMPTZ)))"
        return Reading(kind, f"CASE {when(_ISO + _TIME + _ZONE, instant)} END", "in UTC")

    iso = _ISO + (f"(?:{_TIME})?" if timed else "")
    branches, note = [when(iso, f"TRY_CAST({cell} AS {kind})")], ""
    others = [value for value in values if not re.fullmatch(iso, value)]
    if unsure := next((value for value in others if re.fullmatch(_ANY_CENTURY, value)), None):
        return stays_text(f"{unsure} is ambiguous, since its year may be in either century.")
    branches += [when(_ANY_CENTURY, "NULL")] if others else []
    spellings = dict(_SPELLINGS)
    if numeric := [value for value in others if re.match(rf"(?:{_NUMERIC})(?!\d)", value)]:
        order = _order(cell, numeric)
        if isinstance(order, Reading):
            return order
        spellings[_NUMERIC] = [f"{order} %y", f"{order} %Y"]
        note = f"written {'day' if order == '%d %m' else 'month'} first"

    words = rf"regexp_replace(lower({cell}), '(\d)(st|nd|rd|th|er|t)| de ', '\1 ', 'g')"
    words = rf"regexp_replace({words}, '([ap]m)$', ' \1')" if timed else words
    words = words if any(re.search("[a-zA-Z]", value) for value in others) else cell
    words = f"trim(regexp_replace({words}, '[-/., 年月日년월일]+', ' ', 'g'))"
    for name in sorted({name for value in others for name in _names(value)}):
        if name != _IN_ENGLISH[name] and not any(names.startswith(f"{name} ") for names in _MONTHS):
            words = f"trim(replace(' ' || {words}, {literal(f' {name} ')}, ' {_IN_ENGLISH[name]} '))"
    for spelling, days in spellings.items():
        pattern = f"(?i)(?:{spelling}){_CLOCK if timed else ''}"
        if any(re.fullmatch(pattern, value) for value in others):
            formats = ", ".join(literal(day + clock) for clock in _CLOCKS[: 5 if timed else 1] for day in days)
            branches.append(when(pattern, f"try_strptime({words}, [{formats}])::{kind}"))
    return Reading(kind, f"CASE {' '.join(branches)} END", note)


def _order(cell: str, values: list[str]) -> str | Reading:
    """Whether day or month comes first in dates such as 03/04/2024, or else why that cannot be told."""
    first, second, third = zip(*(re.findall(r"\d+", value)[:3] for value in values), strict=True)
    day_first, month_first = (max(map(int, part)) > 12 for part in (first, second))
    if day_first and month_first:
        return stays_text("some of its dates have the day first, and some the month.")
    if not month_first and len(third[0]) == 2 and int(max(third)) <= 31 and len(set(first)) < len(set(third)):
        return stays_text(f"{values[0]} is ambiguous, since the year may be first or last.")
    if month_first:
        return "%m %d"
    # Nobody writes the month first with dots.
    if day_first or all(re.match(r"\d+\.", value) for value in values):
        return "%d %m"
    return stays_text(
        f"its dates are ambiguous, since all of them, such as {values[0]}, fit both day-first and "
        "month-first. Read them with strptime() once you know which.",
        f"CASE WHEN regexp_full_match({cell}, {literal(f'{_EITHER}|{_ISO}.*')}) THEN {cell} END",
    )

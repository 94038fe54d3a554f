"""Numbers as people write them: 1.234,50 €, ($5), 12%."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from ...storage.quoting import literal
from .readings import Reading, stays_text

CURRENCY = (
    r"(?:US|AU?|CA?|NZ|HK|S|R)?\$|[€£¥₩₹₽₺₪฿₫￥元円원]|kr|zł|Kč"
    r"|USD|EUR|GBP|CHF|JPY|CNY|RMB|KRW|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|SGD|HKD"
)
_DOT_FOR_THOUSANDS = re.compile(r"[€₺₫]|R\$|kr|zł|Kč|EUR|SEK|NOK|DKK|PLN|CZK|HUF|BRL")
_MEASURE = r"%|(?<= )(?:[km]?g|t|[kcm]?m|m?l|m?s|min|h|kWh?|[kMGT]B|lbs?|pcs)|°[CF]"
_NUMBER = re.compile(
    rf"(?P<before>[-+(]? ?(?:(?P<currency>{CURRENCY}) ?[-(]? ?)?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)(?P<exponent>[eE][-+]\d{1,3}|(?<=\.\d)[eE]\d{1,3})?"
    rf"(?P<after>(?: ?[-)])? ?(?P<unit>{CURRENCY}|{_MEASURE})?[-)]?)",
    re.ASCII,
)
_TYPED, _PLAIN = "０１２３４５６７８９．，％（）－−–’\xa0\u202f\u2009", "0123456789.,%()---'   "
_FOLD = str.maketrans(_TYPED, _PLAIN)
_GROUPS = {".": ",' ", ",": ".' "}
_EITHER = r"[^.,]*|\D*[1-9]\d{0,2}[.,]\d{3}\D*"
# Postcodes and account numbers (leading zeros), telephone numbers, IP addresses, and more than a BIGINT holds.
_CODE = re.compile(r"0\d.*|\+\d[\d ]{7,}|[12]\d\d(\.[12]\d\d){3}|\d{19,}")
MAX_SCALE = 8


def _digits(mark: str, groups: str, fraction: str = "+") -> str:
    """A pattern for digits with this decimal mark, and one of `groups` between thousands or lakhs."""
    whole = r"0|[1-9]\d{0,17}"
    for group in groups:
        whole += rf"|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    return rf"(?:(?:{whole})(?:[{mark}]\d{fraction})?|[{mark}]\d{fraction})" if fraction else f"(?:{whole})"


_STYLES = {mark: re.compile(_digits(mark, groups)) for mark, groups in _GROUPS.items()}


@dataclass(frozen=True)
class Number:
    """A cell that spells a number. `marks` holds the decimal marks under which it can be read."""

    text: str
    before: str
    digits: str
    exponent: str
    after: str
    unit: str
    marks: str

    def value(self, mark: str) -> Decimal:
        digits = re.sub(rf"[^\d{mark}]", "", self.digits).replace(",", ".")
        sign = "-" if re.search(r"[-(]", self.before + self.after) else ""
        return Decimal(sign + digits + self.exponent)


@lru_cache(maxsize=1 << 14)
def parse(text: str) -> Number | None:
    found = _NUMBER.fullmatch(text.translate(_FOLD))
    if not found or _CODE.fullmatch(text) or (found["currency"] and found["unit"]):
        return None
    before, digits, after = found["before"], found["digits"], found["after"]
    signs = re.sub(r"[^-+()]", "", before + after)
    marks = "".join(mark for mark, style in _STYLES.items() if style.fullmatch(digits))
    if not marks or signs not in ("", "-", "+", "()"):
        return None
    unit = found["currency"] or found["unit"] or ""
    return Number(text, before, digits, found["exponent"] or "", after, unit, marks)


def decimal_marks(numbers: Iterable[Number]) -> set[str]:
    """The decimal marks that these numbers prove to be in use."""
    return {number.marks for number in numbers if len(number.marks) == 1}


def reading(cell: str, numbers: Collection[Number], nearby: set[str], separator: str | None) -> Reading:
    """How to read a column of numbers. `nearby` are the decimal marks proved by the table's other columns."""
    units = sorted({number.unit for number in numbers})
    unit = units[-1]
    if any(units[:-1]) or (unit == "%" and len(units) > 1):
        return stays_text(f"it mixes units ({', '.join(unit or 'none' for unit in units)}).")
    open_to_both = [n.text for n in numbers if len(n.marks) == 2 and re.search("[.,]", n.digits)]
    marks = decimal_marks(numbers)
    if separator is None and any("." in text for text in open_to_both):
        # A workbook's own numbers arrive with a decimal point, whatever its text cells use.
        marks.add(".")
    if len(marks) > 1:
        example = next(number.text for number in numbers if number.marks == ",")
        return stays_text(f"it mixes decimal points with decimal commas, as in {example}.")
    if open_to_both and not marks:
        marks = nearby or _usual_marks(open_to_both, unit, separator)
        if len(marks) > 1:
            return stays_text(
                f"{open_to_both[0]} is ambiguous, since no value shows whether the mark separates decimals "
                "or thousands. Save it without thousands separators, or as a workbook.",
                f"CASE WHEN regexp_full_match({cell}, {literal(_EITHER)}) THEN {cell} END",
            )
    return _conversion(cell, numbers, min(marks, default="."), unit)


def _usual_marks(texts: list[str], unit: str, separator: str | None) -> set[str]:
    """Programs that write decimal commas separate cells with semicolons, or else with tabs.

    In any file, 1.200 € is as likely a round sum as a price with three decimals.
    """
    dotted_money = _DOT_FOR_THOUSANDS.fullmatch(unit) and any("." in text for text in texts)
    if separator == ";" or dotted_money or (separator not in (",", None) and any("," in text for text in texts)):
        return {".", ","}
    return {"."}


def _conversion(cell: str, numbers: Collection[Number], mark: str, unit: str) -> Reading:
    scale = max(len(number.digits.partition(mark)[2]) for number in numbers)
    width = max(sum(map(str.isdigit, number.digits.partition(mark)[0])) for number in numbers)
    places = scale + 2 * (unit == "%")
    if scale > MAX_SCALE or any(number.exponent for number in numbers):
        kind, fraction = "DOUBLE", "+"
    else:
        kind = f"DECIMAL({18 if width + places <= 18 else 38},{places})" if places else "BIGINT"
        fraction = f"{{1,{scale}}}" if scale else ""
    groups = "".join(group for group in _GROUPS[mark] if any(group in n.digits for n in numbers))
    before, after = (
        "|".join(map(re.escape, sorted(affixes)))
        for affixes in ({n.before for n in numbers} | {"-"}, {n.after for n in numbers})
    )
    exponent = r"(?:[eE][-+]?\d{1,3})?" if kind == "DOUBLE" else ""
    pattern = f"(?:{before}){_digits(mark, groups, fraction)}{exponent}(?:{after})"

    if any(number.text != number.text.translate(_FOLD) for number in numbers):
        cell = f"translate({cell}, {literal(_TYPED)}, {literal(_PLAIN)})"
    text = cell
    if groups or any(number.before not in ("", "-") or number.after for number in numbers):
        unsigned = rf"[.,]?\d(?:[\d.,' ]*\d)?{exponent}"
        text = f"regexp_extract({cell}, {literal(unsigned)})"
        for group in groups:
            text = f"replace({text}, {literal(group)}, '')"
        text = rf"if(regexp_matches({cell}, '^\D*[-(]|-\D*$'), '-', '') || {text}"
    if mark == ",":
        text = f"replace({text}, ',', '.')"
    if unit == "%":
        text += " || 'e-2'"
    note = "percentages as fractions (12% is 0.12)" if unit == "%" else unit and f"in {unit}"
    sql = f"CASE WHEN regexp_full_match({cell}, {literal(pattern)}) THEN TRY_CAST({text} AS {kind}) END"
    return Reading(kind, sql, note)

"""Numbers in digits and in words, with their scale and their precision."""

import re
from dataclasses import dataclass
from decimal import Decimal

SCALES = {
    **dict.fromkeys(("thousand", "k", "千", "천"), 10**3),
    **dict.fromkeys(("million", "millionen", "mio", "mn", "mm", "m", "百万", "백만"), 10**6),
    **dict.fromkeys(("billion", "milliarden", "mrd", "bn", "b"), 10**9),
    **dict.fromkeys(("trillion", "tn", "万亿", "조"), 10**12),
    **dict.fromkeys(("万", "萬", "만"), 10**4),
    **dict.fromkeys(("千万", "천만"), 10**7),
    **dict.fromkeys(("亿", "億", "억"), 10**8),
    "lakh": 10**5,
    "crore": 10**7,
}
_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth"
_WORDS = {
    **{word: value for value, word in enumerate(f"{_UNITS} sixteen seventeen eighteen nineteen".split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
}
_CHARACTERS = {
    **{character: value for value, character in enumerate("零一二三四五六七八九")},
    "两": 2,
    "兩": 2,
    "十": 10,
    "百": 100,
    "千": 10**3,
    "万": 10**4,
    "萬": 10**4,
    "亿": 10**8,
    "億": 10**8,
    "백": 100,
    "천": 10**3,
    "만": 10**4,
    "억": 10**8,
    "조": 10**12,
}
# Words that vouch for a number, but are too common in other senses to be checked as one.
OTHER_WORDS = {
    **{word: value for value, word in enumerate(_ORDINALS.split(), 1)},
    **{f"{word}th": value for word, value in _WORDS.items() if 13 < value < 20},
    "twentieth": 20,
    "once": 1,
    "twice": 2,
    "double": 2,
    "both": 2,
    "dozen": 12,
    "half": 50,
    **{word: value for value, word in enumerate("한 두 세 네 다섯 여섯 일곱 여덟 아홉 열".split(), 1)},  # noqa: SIM905
}

_DIGITS = (
    r"(?P<grouped>[1-9]\d{0,2}(?:(?:,\d\d)*(?:,\d{3})+|(?:['’]\d{3})+)(?:\.\d+)?(?!,?\d))"
    r"|(?P<continental>[1-9]\d{0,2}(?:(?:\.\d{3})+,\d+|(?:\.\d{3}){2,})(?!\.?\d))"
    r"|(?P<spaced>(?<!\d )[1-9]\d{0,2}(?: \d{3})+(?:[.,]\d\d?)?(?![.,]?\d))"
    r"|(?P<comma>(?<!\d,)\d+,\d\d?(?![.,]?\d))"
    r"|(?P<plain>(?:\d+(?:\.\d+)?|(?<![\w.)\]])\.\d+)(?:e[-+]?\d\d?(?![\da-z]))?)"
)
_SCALE = "|".join(sorted(SCALES, key=len, reverse=True))
DIGITS = re.compile(
    rf"(?:{_DIGITS})(?:[*_]*(?:\s|-(?=[a-z]{{7}}))?(?P<scale>{_SCALE})(?![a-z米克瓦卡])"
    r"|\s?(?P<percent>%|per ?cent|퍼센트)|(?P<ordinal>st\b|nd\b|rd\b|th\b|[日号일]))?",
    re.IGNORECASE,
)
_WORD = rf"(?:{'|'.join(_WORDS)})\b"
_SMALL = rf"(?:{'|'.join(word for word, value in _WORDS.items() if 0 < value < 10)})\b"
_LARGE = r"(?:hundred|thousand|million|billion|trillion)\b"
_BELOW_100 = rf"(?:(?:{'|'.join(_TENS.split())})[- ]{_SMALL}|(?!{_LARGE}){_WORD})"
WORDS = re.compile(rf"\b(?:{_BELOW_100}|an?(?= {_LARGE}))(?:(?: {_LARGE})+(?: (?:and )?{_BELOW_100})?)*", re.IGNORECASE)
# Such as 三十五, 3万5000 and 1억 2000만.
CHARACTERS = re.compile(
    r"(?<![\d.,])(?:\d[\d,]{0,5}[千万萬亿億백천만억조]{1,2} ?)+\d[\d,]{0,4}(?![\d.])[千万萬亿億백천만억]{0,2}"
    r"|(?<![\d.])(?<!\d )[一二两兩三四五六七八九十][零一二两兩三四五六七八九十百千万萬亿億]{0,15}"
)


@dataclass(frozen=True)
class Amount:
    """A number as written: `digits` keeps its decimal places, and `others` are its less likely readings."""

    digits: Decimal
    scale: int = 1
    percent: bool = False
    others: tuple[Decimal, ...] = ()

    @property
    def value(self) -> Decimal:
        return self.digits * self.scale if self.scale > 1 else self.digits

    @property
    def significant(self) -> int:
        return len("".join(map(str, self.digits.as_tuple().digits)).rstrip("0"))

    def tolerance(self, *, hedged: bool) -> Decimal:
        """How far from this a number may lie, if this is that number rounded. `hedged` is "about 1,200"."""
        place = int(self.digits.as_tuple().exponent)
        last_nonzero = self.digits.adjusted() + 1 - max(1, self.significant)
        whole = place == 0 and self.scale == 1 and not self.percent
        year = whole and 1000 < self.digits < 2100 and last_nonzero < 2
        if place == 0 and not year and (hedged or self.significant >= 3):
            place = last_nonzero
        unit = Decimal(self.scale).scaleb(place)
        # "Over 1,200" may be 1,280 cut off. And 2 is too far from 2.4 to have come from it.
        cut = min(unit * Decimal("0.999"), self.value / 10) if hedged and not year else Decimal(0)
        return max(cut, min(unit / 2, self.value / 10) if whole or place > 0 else unit / 2)


def read_digits(match: re.Match[str]) -> Amount:
    others: tuple[Decimal, ...] = ()
    if written := match["grouped"]:
        digits = re.sub("[,'’]", "", written)
    elif written := match["continental"] or match["spaced"] or match["comma"]:
        digits = (written if match["spaced"] else written.replace(".", "")).replace(" ", "").replace(",", ".")
    else:
        digits = match["plain"]
        if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", digits):
            others = (Decimal(digits.replace(".", "")),)
    scale = SCALES.get((match["scale"] or "").casefold(), 1)
    return Amount(Decimal(digits), scale, bool(match["percent"]), others)


def read_words(match: re.Match[str]) -> Amount:
    values = [_WORDS[word] for word in re.split("[- ]", match[0].casefold()) if word in _WORDS]
    if len(values) > 1 and values[-1] == max(values) >= 1000:
        return Amount(Decimal(_combine(values[:-1])), values[-1])
    return Amount(Decimal(_combine(values)))


def read_characters(match: re.Match[str]) -> Amount:
    parts = re.findall(r"\d+|\S", match[0].replace(",", ""))
    if all(_CHARACTERS.get(part, 10) < 10 for part in parts):
        return Amount(Decimal("".join(str(_CHARACTERS[part]) for part in parts)))
    total = group = last = 0
    for part in parts:
        value = _CHARACTERS[part] if part in _CHARACTERS else int(part)
        if part not in _CHARACTERS or value < 10:
            last = value
        elif value < 10**4:
            group, last = group + (last or 1) * value, 0
        else:
            total, group, last = (total + (group + last) * value if group + last else total * value), 0, 0
    return Amount(Decimal(total + group + last))


def _combine(values: list[int]) -> int:
    total = group = 0
    for value in values:
        if value >= 1000:
            total, group = total + (group or 1) * value, 0
        else:
            group = (group or 1) * value if value == 100 else group + value
    return total + group

"""Takes out of a call what the user never said. The model fills every argument, known or not."""

import re
from typing import Any

from ..checks.figures import unverified_figures
from ..records import Json
from ..schemas import choices, leaves
from ..tools.definition import Tool
from .routing import IDENTIFIER, words

RELATIVE_DATE = re.compile(
    r"\b(?:today|tonight|tomorrow|yesterday|ago|(?:mon|tues|wednes|thurs|fri|satur|sun)day|"
    r"(?:last|this|next|past) (?:\w+ )?(?:day|week|month|quarter|year)s?)\b",
    re.IGNORECASE,
)
_MONTH = re.compile(
    r"\b(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|(?-i:May)|june?|july?|aug(?:ust)?|sep(?:t|tember)?|"
    r"oct(?:ober)?|nov(?:ember)?|dec(?:ember)?|q[1-4])\b",
    re.IGNORECASE,
)
_DATE = re.compile(r"(\d{4})-\d\d-\d\d")


def grounded(tool: Tool, arguments: Json, said: str) -> Json | None:
    """The arguments that have ground in what was `said`, or None if the call cannot do without the others."""
    properties: Json = tool.schema.get("properties", {})
    kept: Json = {}
    for name, value in arguments.items():
        schema: Json = properties[name] if isinstance(properties.get(name), dict) else {}
        required = name in tool.schema.get("required", ())
        given, listed = list(leaves(value)), choices(schema, tool.schema)
        if given and all(_has_ground(leaf, name, schema, listed, said, required) for leaf in given):
            kept[name] = value
        elif required or (_DATE.match(str(value)) and _MONTH.search(said)):
            # Without its dates, a question about March would be answered for all time.
            return None
    return kept


def is_said(text: str, said: str) -> bool:
    """Whether a text's figures, and at least half of its words, were said."""
    if date := _DATE.match(text):
        return date[1] in said or bool(RELATIVE_DATE.search(said))
    own = words(text)
    if not own:
        return bool(text.strip() and re.search(rf"(?<!\w){re.escape(text)}(?!\w)", said, re.IGNORECASE))
    if text.casefold() in said.casefold() and not re.search(r"\d", text):
        return True
    return not unverified_figures(text, [said]) and len(own & words(said)) * 2 >= len(own)


def _has_ground(value: object, name: str, schema: Json, listed: list[Any], said: str, required: bool) -> bool:
    if value is None or isinstance(value, bool):
        return required or (value is not None and bool(words(name) & words(said)))
    if isinstance(value, int | float):
        number = f"{abs(value):f}".rstrip("0").rstrip(".")
        return number in re.findall(r"\d+(?:\.\d+)?", said) or not unverified_figures(number, [said])
    text, is_id = str(value), not listed and re.search(r"(?:^|_)id$|[a-z]Id$", name)
    # A choice among given values, or a code such as USD, is the model's reading of other words.
    if required and (text in listed or re.fullmatch(r"[A-Z]{2,3}", text)) and not is_id:
        return True
    if is_id and not re.search(r"\d", text) and IDENTIFIER.search(schema.get("description", "A1")):
        return False
    return is_said(text, said)

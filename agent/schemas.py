"""JSON values and their schemas: parsing strictly, checking, and looking inside them."""

import json
import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NoReturn, cast

MAX_PROBLEMS = 5


def parse_arguments(text: str) -> dict[str, Any]:
    """One whole JSON object, with no repeated key and no NaN. Nothing is repaired: ValueError."""
    try:
        value = json.loads(text, object_pairs_hook=_unique, parse_constant=_refuse, parse_float=_finite)
    except RecursionError:
        raise ValueError("they are nested too deeply") from None
    if not isinstance(value, dict):
        raise ValueError("they are not an object")
    return cast(dict[str, Any], value)


def is_object(text: str) -> bool:
    try:
        parse_arguments(text)
    except ValueError:
        return False
    return True


def problems(schema: dict[str, Any], arguments: object) -> list[str]:
    """What is wrong with the arguments, in words that a model can act on."""
    from jsonschema import Draft202012Validator, FormatChecker
    from jsonschema.validators import validator_for
    from referencing import Registry

    formats = FormatChecker(["date"])
    formats.checks("date-time")(_begins_with_a_day)
    # Without a registry of its own, the validator would fetch any URL that a $ref names.
    kind: Any = validator_for(schema, default=Draft202012Validator)
    validator = kind(schema, registry=Registry[Any](), format_checker=formats)
    return [_described(error) for error in islice(validator.iter_errors(arguments), MAX_PROBLEMS)]


def closed(schema: dict[str, Any]) -> dict[str, Any]:
    """An object's schema, with no key allowed that it does not name unless it says otherwise."""
    if schema.keys() & {"allOf", "anyOf", "oneOf", "$ref"}:
        return schema
    return {"type": "object", "properties": dict[str, Any](), "additionalProperties": False} | schema


def leaves(value: object) -> Iterator[object]:
    """Each value, at any depth, that is neither an object nor a list."""
    if isinstance(value, dict | list):
        for inner in cast(dict[str, object], value).values() if isinstance(value, dict) else cast(list[object], value):
            yield from leaves(inner)
    else:
        yield value


def choices(field: Any, schema: dict[str, Any], depth: int = 5) -> list[Any]:
    """The values of a schema's field that is an enum, perhaps by reference, optional, or in a list."""
    if not isinstance(field, dict) or not depth:
        return []
    found = cast(dict[str, Any], field)
    defined: dict[str, Any] = schema.get("$defs", {}) | schema.get("definitions", {})
    inner = [defined.get(found.get("$ref", "").rpartition("/")[2]), found.get("items")]
    inner += [option for key in ("anyOf", "oneOf", "allOf") for option in found.get(key, ())]
    own: list[Any] = [found["const"]] if "const" in found else found.get("enum", [])
    return own + [option for one in inner for option in choices(one, schema, depth - 1)]


def _begins_with_a_day(value: object) -> bool:
    """Pydantic would read "5" or "20250502" as seconds since 1970. It checks the rest."""
    return not isinstance(value, str) or bool(re.match(r"\d{4}-\d\d-\d\d", value))


def _described(error: Any) -> str:
    place = ".".join(map(str, error.absolute_path))
    message: str = " and ".join(inner.message for inner in error.context[:3]) or error.message
    if len(message) > 400:
        message = f"{message[:100]} … {message[-300:]}"
    return f"{place}: {message}" if place else message


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(result := dict(pairs)) < len(pairs):
        raise ValueError("a key appears twice")
    return result


def _finite(text: str) -> float:
    return value if math.isfinite(value := float(text)) else _refuse(text)


def _refuse(text: str) -> NoReturn:
    raise ValueError(f"{text} is not a JSON number")

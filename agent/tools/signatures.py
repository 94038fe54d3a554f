"""A function's type hints and docstring, as a description and a JSON Schema."""

import inspect
import json
import re
from collections.abc import Callable, Collection
from typing import Annotated, Any, cast

from pydantic import BaseModel, Field, create_model
from pydantic.fields import FieldInfo

from ..records import Json
from ..schemas import closed

# Where the arguments begin: in Google's style, numpy's or Sphinx's.
_ARGUMENTS = re.compile(r"^(?:(?:Args|Arguments|Parameters):\s*$|Parameters\n-+$|(?=:param ))", re.MULTILINE)
_ENTRY = r"^(?P<indent> *)(?::param (?:[^:\n]* )?)?{name}(?: ?\(.*?\))?(?::| :.*|$)(?P<text>.*(?:\n(?P=indent) +.*)*)"


def summary(docstring: str) -> str:
    """The docstring up to its list of arguments."""
    return _ARGUMENTS.split(docstring, maxsplit=1)[0].strip()


def arguments_model(function: Callable[..., Any], docstring: str) -> type[BaseModel]:
    """A model of the function's named parameters."""
    section = "".join(_ARGUMENTS.split(docstring, maxsplit=1)[1:])
    fields: Json = {}
    for name, parameter in inspect.signature(function, eval_str=True).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.kind is parameter.POSITIONAL_ONLY:
            raise TypeError(f"{name} is positional-only")
        hint = Any if parameter.annotation is parameter.empty else parameter.annotation
        entry = re.search(_ENTRY.format(name=name), section, re.MULTILINE)
        described: Json = {"description": " ".join(entry["text"].split())} if entry else {}
        default = ... if parameter.default is parameter.empty else parameter.default
        # The alias carries the name, since `schema`, `json` or `_id` cannot be fields of a model.
        fields[f"field_{len(fields)}"] = (Annotated[hint, Field(alias=name, **described)], default)
    return create_model("Arguments", **fields)


def model_schema(model: type[BaseModel], *, without: Collection[str] = ()) -> Json:
    """The model's schema, as short and as plain as servers with partial support for JSON Schema need it."""
    schema = model.model_json_schema()
    definitions: Json = schema.pop("$defs", {})
    recursive: Json = {}

    def plain(node: Any, inside: tuple[str, ...]) -> Any:
        if isinstance(node, list):
            return [plain(item, inside) for item in cast(list[Any], node)]
        if not isinstance(node, dict):
            return node
        result = {key: value for key, value in cast(Json, node).items() if key not in ("title", "discriminator")}
        if name := result.get("$ref", "").removeprefix("#/$defs/"):
            if name in inside:
                recursive.update(definitions)
                return result
            del result["$ref"]
            return plain(definitions[name] | result, (*inside, name))
        for key in result.keys() & {"items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties"}:
            result[key] = plain(result[key], inside)
        if "properties" in result:
            result["properties"] = {key: plain(value, inside) for key, value in result["properties"].items()}
            return closed(result)
        return result

    schema = plain(schema if "$ref" not in schema else definitions[schema["$ref"].split("/")[-1]], ())
    schema.pop("description", None)
    schema["properties"] = {key: _optional(each) for key, each in schema["properties"].items() if key not in without}
    if required := [name for name in schema.pop("required", ()) if name not in without]:
        schema["required"] = required
    kept = {name: plain(each, tuple(definitions)) for name, each in dict(recursive).items()}
    return schema | ({"$defs": kept} if kept else {})


def python_values(model: type[BaseModel], arguments: Json) -> Json:
    """The arguments as the dates, enums and models that the function expects. Raises ValueError."""
    parsed = model.model_validate_json(json.dumps(arguments))
    fields: dict[str, FieldInfo] = model.model_fields
    return {field.alias or name: getattr(parsed, name) for name, field in fields.items()}


def _optional(schema: Json) -> Json:
    """An argument that defaults to None is advertised as one that may be left out."""
    if schema.get("default", ...) is not None:
        return schema
    others = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
    rest = {key: value for key, value in schema.items() if key not in ("default", "anyOf")}
    return (others[0] if len(others) == 1 else {"anyOf": others} if others else {}) | rest

"""Tools: marking functions as such, loading them from a file, and one form for all kinds of them."""

import functools
import inspect
import re
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast, overload

from ...storage import AskdirError
from ..records import Json
from ..schemas import closed

if TYPE_CHECKING:
    from llama_index.core.tools import BaseTool

Marked = TypeVar("Marked", bound=Callable[..., Any])
ToolLike: TypeAlias = "Tool | BaseTool | Callable[..., Any]"
TIMEOUT = 30.0
_MARK = "_askdir_tool"


class BadTool(AskdirError, ValueError):
    """A tool that cannot be offered to a model."""


@dataclass(frozen=True)
class Tool:
    """A function, sync or async, that takes the arguments of a JSON Schema by name.

    `convert` turns valid JSON arguments into the function's own, or raises ValueError.
    """

    name: str
    description: str
    schema: Json
    function: Callable[..., Any]
    read_only: bool = False
    timeout: float = TIMEOUT
    builtin: bool = False
    convert: Callable[[Json], Json] = field(default=dict, repr=False)

    def __post_init__(self) -> None:
        if not self.description.strip():
            raise BadTool(f"The tool {self.name} has no description. Say in a docstring what it does.")
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.name):
            raise BadTool(f"{self.name} cannot name a tool. Use up to 64 ASCII letters, digits, _ and -.")
        object.__setattr__(self, "schema", closed(self.schema))

    @property
    def spec(self) -> Json:
        """The tool as an entry of a request's `tools`."""
        function = {"name": self.name, "description": self.description, "parameters": self.schema}
        return {"type": "function", "function": function}


@overload
def tool(function: Marked, /) -> Marked: ...
@overload
def tool(
    *, read_only: bool = False, timeout: float = TIMEOUT, name: str | None = None
) -> Callable[[Marked], Marked]: ...
def tool(function: Any = None, /, *, read_only: bool = False, timeout: float = TIMEOUT, name: str | None = None) -> Any:
    """Mark a function as a tool. Unless it is `read_only`, each call needs approval. `timeout` is in seconds."""
    options = {"read_only": read_only, "timeout": timeout} | ({"name": name} if name else {})

    def mark(marked: Any) -> Any:
        if _is_llama_tool(marked):
            return replace(as_tool(marked), **options)

        # A wrapper takes the mark, so that the same function stays unmarked wherever else it is used.
        def call(*args: Any, **kwargs: Any) -> Any:
            return marked(*args, **kwargs)

        async def acall(*args: Any, **kwargs: Any) -> Any:
            return await marked(*args, **kwargs)

        wrapper = functools.wraps(marked)(acall if inspect.iscoroutinefunction(marked) else call)
        setattr(wrapper, _MARK, options)
        return wrapper

    return mark if function is None else mark(function)


def as_tool(given: ToolLike) -> Tool:
    """A plain, marked or async function, or a LlamaIndex tool, as a Tool."""
    from .signatures import arguments_model, model_schema, python_values, summary

    if isinstance(known := getattr(given, "guarded", given), Tool):
        return known
    if _is_llama_tool(given):
        from .llama import adopt

        return adopt(cast("BaseTool", given))
    if not callable(given):
        raise BadTool(f"{given!r} is not a tool. Pass a function or a LlamaIndex tool.")
    function = cast(Callable[..., Any], given)
    named: Any = getattr(function, "func", function)
    name = getattr(named, "__name__", type(named).__name__)
    docstring = inspect.getdoc(named) or ""
    try:
        model = arguments_model(function, docstring)
        # What a partial has bound is not the model's to override.
        schema = model_schema(model, without=getattr(function, "keywords", ()))
    except (TypeError, NameError, RuntimeError, ValueError) as error:
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise BadTool(f"The tool {name} has an argument that JSON cannot carry: {cause}. Change it.") from None
    options: Json = {"name": name} | marks(function)
    convert = functools.partial(python_values, model)
    return Tool(description=summary(docstring), schema=schema, function=function, convert=convert, **options)


def marks(function: object) -> Json:
    """The options that `@tool` put on a function."""
    return getattr(function, _MARK, {})


def load_tools(path: str | Path) -> list[Tool]:
    """Run a Python file, and return the functions in it that are marked `@tool`."""
    file = Path(path).resolve()
    if not file.is_file():
        raise AskdirError(f"The tools file {path} does not exist. Check the path.")
    module = ModuleType(f"askdir_tools_{file.stem}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    # The file's neighbours can be imported while it loads, but shadow no installed package.
    sys.path.append(str(file.parent))
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        place = f" at line {lines[-1]}" if lines else ""
        raise AskdirError(
            f"The tools file {path} failed{place}: {type(error).__name__}: {error}. Mend it, then retry."
        ) from None
    finally:
        sys.path.remove(str(file.parent))
    found = {
        id(value): as_tool(value)
        for value in vars(module).values()
        if isinstance(value, Tool) or (inspect.isroutine(value) and marks(value))
    }
    if not found:
        raise AskdirError(f"The tools file {path} has no tool. Mark its functions with @tool from askdir.agent.")
    return list(found.values())


def _is_llama_tool(given: object) -> bool:
    # Whoever made one has imported the module, so nobody else needs to pay for that.
    module = sys.modules.get("llama_index.core.tools")
    return module is not None and isinstance(given, module.BaseTool)

"""To and from LlamaIndex's tools. Ours keep their guards in whatever loop they are handed to."""

import inspect
import json
from dataclasses import dataclass, field
from typing import Any

from llama_index.core.tools import BaseTool, FunctionTool, QueryEngineTool, ToolMetadata, ToolOutput
from llama_index.core.tools.types import DefaultToolFnSchema

from ...storage import Index
from ..background import wait
from ..prompts import result_text
from ..records import Call, Json
from .definition import BadTool, Tool, marks
from .searching import PassageEngine
from .signatures import model_schema, python_values
from .toolbox import Toolbox


@dataclass
class _Metadata(ToolMetadata):
    schema: Json = field(default_factory=Json)

    def get_parameters_dict(self) -> Json:
        return dict(self.schema)

    @property
    def fn_schema_str(self) -> str:
        return json.dumps(self.schema, ensure_ascii=False)


class _Guarded:
    """The calls of a LlamaIndex tool, sent through a toolbox."""

    guarded: Tool
    toolbox: Toolbox

    def call(self, *args: Any, **kwargs: Any) -> ToolOutput:
        return wait(self.acall(*args, **kwargs))

    async def acall(self, *args: Any, **kwargs: Any) -> ToolOutput:
        arguments = dict(zip(self.guarded.schema.get("properties", ()), args, strict=False)) | kwargs
        return tool_output(await self.toolbox.acall(self.guarded.name, arguments))


class GuardedFunctionTool(_Guarded, FunctionTool):
    def __init__(self, tool: Tool, toolbox: Toolbox) -> None:
        async def function(**arguments: Any) -> str:
            return (await self.acall(**arguments)).content

        self.guarded, self.toolbox = tool, toolbox
        FunctionTool.__init__(self, async_fn=function, metadata=_metadata(tool))


class GuardedQueryEngineTool(_Guarded, QueryEngineTool):
    def __init__(self, tool: Tool, toolbox: Toolbox, index: Index) -> None:
        self.guarded, self.toolbox = tool, toolbox
        QueryEngineTool.__init__(self, PassageEngine(index=index), _metadata(tool))


def llama_tools(toolbox: Toolbox, index: Index) -> list[BaseTool]:
    return [
        GuardedQueryEngineTool(tool, toolbox, index)
        if tool.builtin and tool.name == "search_documents"
        else GuardedFunctionTool(tool, toolbox)
        for tool in toolbox.tools.values()
    ]


def tool_output(call: Call) -> ToolOutput:
    failed = call.outcome != "ok"
    return ToolOutput(call.name, result_text(call), raw_input=call.arguments, raw_output=call, is_error=failed)


def adopt(given: BaseTool) -> Tool:
    """Someone else's LlamaIndex tool, to be run behind our guards."""
    name, model = given.metadata.get_name(), given.metadata.fn_schema or DefaultToolFnSchema
    description = given.metadata.description
    real = given.real_fn if isinstance(given, FunctionTool) else None
    if isinstance(given, FunctionTool) and given.requires_context:
        raise BadTool(f"The tool {name} takes the workflow's Context, which no tool is given. Remove that argument.")
    if description.startswith(f"{name}("):
        # LlamaIndex puts the signature first, bound values and all, and there may be nothing after it.
        description = description.partition("\n")[2]
    bound: Json = getattr(given, "partial_params", {})

    def call(**arguments: Any) -> str:
        return given(**arguments).content

    async def acall(**arguments: Any) -> str:
        assert isinstance(given, FunctionTool)
        return (await given.acall(**arguments)).content

    def convert(arguments: Json) -> Json:
        return {key: value for key, value in python_values(model, bound | arguments).items() if key not in bound}

    function = acall if inspect.iscoroutinefunction(real) else call
    options: Json = marks(real) | {"name": name}
    schema = model_schema(model, without=bound)
    return Tool(description=description, schema=schema, function=function, convert=convert, **options)


def _metadata(tool: Tool) -> ToolMetadata:
    return _Metadata(description=tool.description, name=tool.name, fn_schema=None, schema=tool.schema)

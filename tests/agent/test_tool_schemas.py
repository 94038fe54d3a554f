import functools
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from llama_index.core.tools import FunctionTool, QueryEngineTool
from pydantic import BaseModel, Field

from askdir.agent import Tool, Toolbox, load_tools, tool
from askdir.agent.tools.calculator import calculate
from askdir.agent.tools.definition import as_tool
from askdir.agent.tools.searching import PassageEngine
from askdir.storage import AskdirError


class Tree(BaseModel):
    children: "list[Tree]" = []


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n    schema: The form,\n        in full.\n    n (int): How many.\n\nReturns:\n    Text.",
        ":param schema: The form,\n    in full.\n:param int n: How many.",
        "Parameters\n----------\nschema : str\n    The form,\n    in full.\nn : int\n    How many.",
    ],
)
def test_descriptions_come_from_the_docstring(section):
    def fill(schema: str, n: int = 2): ...

    fill.__doc__ = f"Fill it in.\n\n{section}"
    assert as_tool(fill).description == "Fill it in."
    assert as_tool(fill).schema == {
        "type": "object",
        "properties": {
            "schema": {"type": "string", "description": "The form, in full."},
            "n": {"type": "integer", "description": "How many.", "default": 2},
        },
        "required": ["schema"],
        "additionalProperties": False,
    }


def test_field_defaults_and_recursive_models():
    @tool(read_only=True)
    def depth(tree: Tree, start: int = Field(3, description="From where.", ge=1)):
        """Measure a tree."""
        return start + len(tree.children[0].children)

    toolbox = Toolbox([depth])
    assert toolbox.call("depth", {"tree": {"children": [{"children": [{}]}]}}).result == "4"
    assert toolbox.call("depth", {"tree": {"children": [{"x": 1}]}}).outcome == "invalid"
    assert toolbox.call("depth", {"tree": {}, "start": 0}).outcome == "invalid"


def silent(text: str): ...


def strange(lock: functools.partial):
    """Takes what JSON has not."""


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        ([silent], "silent has no description"),
        ([FunctionTool.from_defaults(silent)], "silent has no description"),
        ([strange], "JSON cannot carry"),
        ([calculate, calculate], "Two tools"),
        (["calculate"], "not a tool"),
    ],
)
def test_a_tool_that_cannot_be_offered_is_refused(tools, message):
    with pytest.raises(AskdirError, match=message):
        Toolbox(tools)


def test_bound_arguments_are_not_the_models_to_override():
    def lookup(key: str, tenant: str):
        """Look it up."""
        return f"{tenant}/{key}"

    for bound in (
        functools.partial(lookup, tenant="mine"),
        FunctionTool.from_defaults(lookup, partial_params={"tenant": "mine"}),
    ):
        toolbox = Toolbox([bound], approve=lambda call: True)
        assert "tenant" not in str(toolbox.schemas)
        assert toolbox.call("lookup", {"key": "k"}).result == "mine/k"
        assert toolbox.call("lookup", {"key": "k", "tenant": "theirs"}).outcome == "invalid"


def test_methods_async_functions_and_llama_index_tools(index):
    class Shop:
        @tool(read_only=True)
        async def stock(self, item: str):
            """Count an item."""
            return {item: 3}

    engine = QueryEngineTool.from_defaults(PassageEngine(index=index), name="other", description="Another index.")
    toolbox = Toolbox([Shop().stock, tool(read_only=True)(engine)])
    assert toolbox.call("stock", {"item": "ü"}).result == '{"ü":3}'
    assert "150 EUR" in toolbox.call("other", {"input": "hotel limit"}).result
    assert not as_tool(engine).read_only


def test_marking_leaves_the_function_itself_unmarked():
    assert as_tool(tool(read_only=True)(calculate)).read_only and not as_tool(calculate).read_only


def test_a_schema_cannot_make_the_validator_fetch_a_url(endpoint, monkeypatch):
    fetched = []
    monkeypatch.setattr("urllib.request.urlopen", fetched.append)
    remote = Tool("remote", "Has a $ref.", {"properties": {"a": {"$ref": endpoint.url}}}, print, read_only=True)
    assert Toolbox([remote]).call("remote", {"a": 1}).outcome == "invalid" and fetched == []


def test_a_tools_file_gives_only_its_marked_functions(tmp_path):
    (tmp_path / "neighbour_of_tools.py").write_text("WORD = 'hi'")
    (tmp_path / "agent.py").write_text(
        "from __future__ import annotations\nfrom datetime import date\nfrom shutil import rmtree\n"
        "from askdir.agent import tool\nfrom neighbour_of_tools import WORD\n"
        "def private():\n    'Not offered.'\n@tool(read_only=True)\ndef greet(day: date):\n    'Greet.'\n"
        "    return WORD + str(day.year)\n"
    )
    toolbox = Toolbox(load_tools(tmp_path / "agent.py"))
    assert list(toolbox.tools) == ["greet"] and toolbox.call("greet", {"day": "2024-01-02"}).result == "hi2024"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (None, "does not exist"),
        ("def f(:", "SyntaxError.*line 1"),
        ("x = 1\nimport missing_module", "line 2: ModuleNotFoundError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("def f(): 'Unmarked.'", "Mark its functions with @tool"),
    ],
)
def test_a_broken_tools_file_gets_one_line(tmp_path, code, message):
    if code:
        (tmp_path / "tools.py").write_text(code)
    with pytest.raises(AskdirError, match=message):
        load_tools(tmp_path / "tools.py")


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("0.1 + 0.2", "0.3"),
        ("19.99 × 3", "59.97"),
        ("2^100", str(2**100)),
        ("12345678901234567890.123456789012345 + 1", "12345678901234567891.123456789012345"),
        ("200 * 15%", "30.00"),
        ("-7 % 3", "2"),
        ("-7 // 2", "-4"),
        ("1/3", "0.3333333333333333333333333333"),
        ("1/3*3", "1"),
        ("round(2.675, 2)", "2.68"),
        ("max(1, 2.5) + sqrt(16)", "6.5"),
    ],
)
def test_calculate_is_exact(expression, result):
    assert calculate(expression) == result


@pytest.mark.parametrize(
    "expression",
    [
        *("9**9**9", "10**100", "1e999999999", "1/0", "0**-1", "1 % 0", "round(1, 10**50)", "sqrt(-1)"),
        *("__import__('os')", "(1).real", "'a' * 9", "1,200 + 1", "True + 1", "1 << 99", "0x10", "", "-" * 1999 + "x"),
    ],
    ids=lambda expression: expression[:20],
)
def test_calculate_refuses_python_and_huge_results(expression):
    with pytest.raises(AskdirError):
        calculate(expression)


@given(*[st.decimals(-(10**20), 10**20, places=6)] * 3)
def test_calculate_agrees_with_fractions(a, b, c):
    assert Fraction(calculate(f"{a} * {b} - {c}")) == Fraction(a) * Fraction(b) - Fraction(c)

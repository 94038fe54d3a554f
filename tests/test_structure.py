import ast
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from importlib.util import resolve_name
from itertools import chain
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
MAY_USE = {"storage": set(), "ingest": {"storage"}, "agent": {"storage"}, "app": {"storage", "ingest", "agent"}}
HEAVY = {"llama_index", "chromadb", "torch", "numpy", "pandas", "duckdb", "onnxruntime", "openai", "pydantic", "rich"}


def imported(file):
    package = ".".join(["askdir", *file.relative_to(ROOT).parts[:-1]])
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == "import_module":
            yield from (each.value for each in node.args if isinstance(each, ast.Constant))


def loaded_by(*arguments):
    script = (
        "import sys; from askdir.app.cli import main\n"
        "main(sys.argv[1:], standalone_mode=False); print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    return {name.split(".")[0] for name in done.stderr.split()}


@pytest.mark.parametrize("layer", MAY_USE)
def test_imports_run_one_way(layer):
    names = [name.split(".") for file in (ROOT / layer).rglob("*.py") for name in imported(file)]
    assert {name[1] for name in names if name[0] == "askdir"} - {layer} == MAY_USE[layer]


def test_the_dependencies_are_exactly_what_the_source_imports():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [project["optional-dependencies"][name] for name in ("ocr", "serve", "mcp", "cluster")]
    declared = {canonicalize_name(Requirement(line).name) for line in chain(project["dependencies"], *extras)}
    modules = {
        name.split(".")[0] for layer in MAY_USE for file in (ROOT / layer).rglob("*.py") for name in imported(file)
    }
    # IPython is there wherever a notebook is.
    modules -= {"askdir", "_typeshed", "IPython", *sys.stdlib_module_names}
    installed = packages_distributions()
    providers = {module: declared & set(map(canonicalize_name, installed[module])) for module in modules}
    assert [module for module in providers if not providers[module]] == []
    assert declared - set(chain(*providers.values())) == set()


def test_every_package_goes_into_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {file.parent.relative_to(ROOT).parts for layer in MAY_USE for file in (ROOT / layer).rglob("*.py")}
    assert {".".join(["askdir", *parts]) for parts in found} == set(listed)


def test_help_loads_nothing_heavy():
    assert loaded_by("--help") & HEAVY == set()


def test_a_search_loads_only_what_encodes_the_query(folder):
    assert loaded_by("search", folder({"a.txt": "Limit is 50."}), "limit") & HEAVY == {"numpy", "onnxruntime"}

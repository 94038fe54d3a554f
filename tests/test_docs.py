import re
import runpy
import shutil
from pathlib import Path

import pytest

from askdir.agent.testing import Endpoint, says

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.M | re.S)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    copy = tmp_path_factory.mktemp("checkout")
    for name in ("data", "examples"):
        shutil.copytree(ROOT / name, copy / name)
    return copy


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run(page, checkout, monkeypatch):
    script = checkout / f"{page.stem}_examples.py"
    script.write_text("\n".join(EXAMPLE.findall(page.read_text())) + "\nfinished = True\n")
    monkeypatch.chdir(checkout)
    with Endpoint(default=says("The hotel limit is 150 EUR per night [1].")) as endpoint:
        monkeypatch.setenv("ASKDIR_BASE_URL", endpoint.url)
        monkeypatch.setenv("ASKDIR_MODEL", "scripted")
        assert runpy.run_path(str(script), run_name="__main__")["finished"]


def test_links_lead_to_files():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_reference_is_current():
    generated = runpy.run_path(str(ROOT / "docs/make_reference.py"))["reference"]()
    assert (ROOT / "docs/reference.md").read_text() == generated, "Run: python docs/make_reference.py"

from pathlib import Path

import pytest

from askdir.agent import load_tools
from askdir.ingest import ingest

ROOT = Path(__file__).parent.parent.parent


@pytest.fixture(scope="package")
def sample(tmp_path_factory):
    return ingest(ROOT / "data", storage=str(tmp_path_factory.mktemp("sample")), progress=False)


@pytest.fixture(scope="package")
def sample_tools():
    return load_tools(ROOT / "examples" / "tools.py")

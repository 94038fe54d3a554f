import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
ASKDIR = str(Path(sys.executable).with_name("askdir"))


@pytest.fixture(scope="session", autouse=True)
def own_home(tmp_path_factory):
    """Keep tests away from the user's settings and indexes. Downloaded models stay shared."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("ASKDIR_")]:
            patch.delenv(name)
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data-home")))
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config-home")))
        yield


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_works():
    """A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def folder(tmp_path):
    """Write files into the test's folder, and return it: folder({"a.txt": "text", "b.bin": b"..."})."""

    def write(files):
        root = tmp_path / "docs"
        root.mkdir(exist_ok=True)
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return root

    return write


@pytest.fixture(scope="session")
def askdir():
    """Run the real command. With --json, the result's `.json` is what it printed."""

    def run(*arguments, **options):
        command = [ASKDIR, *map(str, arguments)]
        options.setdefault("input", "")
        done = subprocess.run(command, capture_output=True, text=True, timeout=280, **options)
        assert "Traceback" not in done.stderr, done.stderr
        done.json = json.loads(done.stdout) if "--json" in command and done.stdout else None
        return done

    return run


@pytest.fixture(scope="session")
def shared():
    """Public sample data that lies beside the checkout, since its licences keep it out of the project."""
    if not (ROOT.parent / "shared").is_dir():
        pytest.skip("the public sample data is not in ../shared")
    return ROOT.parent / "shared"


@pytest.fixture
def endpoint():
    from askdir.agent.testing import Endpoint

    with Endpoint() as scripted:
        yield scripted

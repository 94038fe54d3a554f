"""Reading a file's content as a test gives it."""

import tempfile
from pathlib import Path

import pytest

from askdir.ingest.readers import read
from askdir.storage import Unreadable


def document(name, content):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read(path)


def text(name, content):
    return "\n\n".join(page.text for page in document(name, content).pages)


def refusal(name, content):
    with pytest.raises(Unreadable) as caught:
        document(name, content)
    return str(caught.value)

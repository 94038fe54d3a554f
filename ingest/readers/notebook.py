"""Jupyter notebooks: Markdown cells, code, and the outputs that are text."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...storage import Document, Page
from . import markdown
from .text import TERMINAL_CODE, decode, without_embedded_files


def read(path: Path) -> Document:
    notebook = json.loads(decode(path.read_bytes()))
    # Before version 4 of the format, cells lay in worksheets and code was called input.
    cells = [cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"]]
    text = markdown.paragraphs(part for cell in cells for part in _cell(cell))
    return Document((Page(None, without_embedded_files(text)),))


def _cell(cell: dict[str, Any]) -> Iterator[str]:
    source = "".join(cell.get("source") or cell.get("input") or "")
    if cell["cell_type"] != "code":
        yield source
    elif source.strip():
        yield markdown.code(source)
    for output in cell.get("outputs", []):
        data = output.get("data", {})
        text = "".join(output.get("text") or data.get("text/markdown") or data.get("text/plain") or "")
        if "ename" in output:
            text = f"{output['ename']}: {output.get('evalue', '')}"
        if text.strip():
            yield markdown.code(re.sub(TERMINAL_CODE, "", text))

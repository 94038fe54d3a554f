"""Seconds that each reader takes as a file grows. A unit is a paragraph of 30 words, a slide, a mail or a row.

python benchmarks/large_files.py 100 10000 100000
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path

from timing import seconds

from askdir.ingest.readers import read

sys.path += [str(Path(__file__).parent.parent / "tests" / each) for each in ("readers", "tables")]
from documents import docx, mail, open_document, paragraph, pdf, put
from sheet_files import delimited, xlsx

WORDS = ["the", "office", "pays", "for", "travel", "and", "meals", "within", "thirty", "days", "of", "a", "café"]


def pages(texts):
    for start in range(0, len(texts), 20):
        lines = [half for text in texts[start : start + 20] for half in (text[:100], text[100:])]
        yield [put(30, 30 + 14 * at, line) for at, line in enumerate(lines)]


def rows(texts):
    return [["id", "note", "amount"], *([at, text[:30], at % 977 / 4] for at, text in enumerate(texts))]


def joined(form, texts):
    return "".join(form.replace("TEXT", text) for text in texts)


SLIDE = "<draw:page><draw:frame><draw:text-box><text:p>TEXT</text:p></draw:text-box></draw:frame></draw:page>"
WRITERS = {
    "md": lambda texts: joined("TEXT\n\n", texts),
    "html": lambda texts: joined("<p>TEXT</p>", texts),
    "ipynb": lambda texts: json.dumps({"cells": [{"cell_type": "markdown", "source": text} for text in texts]}),
    "eml": lambda texts: mail("Claims", joined("TEXT\n\n", texts)).as_bytes(),
    "mbox": lambda texts: joined("From ana\nSubject: Claims\nFrom: ana@example.com\n\nTEXT\n\n", texts),
    "docx": lambda texts: docx("".join(map(paragraph, texts))),
    "odt": lambda texts: open_document("text", joined("<text:p>TEXT</text:p>", texts)),
    "rtf": lambda texts: ("{\\rtf1 " + joined("TEXT\\par ", texts) + "}").encode("cp1252"),
    "odp": lambda texts: open_document("presentation", joined(SLIDE, texts)),
    "pdf": lambda texts: pdf(*pages(texts)),
    "csv": lambda texts: delimited(rows(texts)),
    "xlsx": lambda texts: xlsx({"Claims": rows(texts)}),
}


def measure(suffix, units):
    chance = random.Random(0)
    content = WRITERS[suffix]([f"Claim {at}: {' '.join(chance.choices(WORDS, k=28))}." for at in range(units)])
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, f"claims.{suffix}")
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return seconds(read, file)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("units", type=int, nargs="+")
    sizes = parser.parse_args().units
    print(f"| Format | {' | '.join(f'{size:,}' for size in sizes)} |\n|{'---|' * (len(sizes) + 1)}")
    for suffix in WRITERS:
        measure(suffix, 2)  # loads the reader
        print(f"| {suffix} | {' | '.join(f'{measure(suffix, size):.3f}' for size in sizes)} |", flush=True)

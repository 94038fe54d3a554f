"""Score the readers on a folder with `docs/` and `expect.jsonl`, and time them.

    python benchmarks/readers.py FOLDER [--no-ocr]

A line of expect.jsonl names a `path` and what a person sees in it: phrases (`contains`) and their `pages`,
cells that share a line (`rows`), `headings`, text that must be `absent` or occur `once`, or `refused`.
A folder without expect.jsonl is only timed.
"""

import argparse
import json
import re
import time
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path

from askdir.ingest.readers import read
from askdir.storage import Document, Unreadable

CJK = "\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"


def normal(text: str) -> str:
    """Punctuation and white space count as one separator, and as none next to Chinese, Japanese or Korean."""
    words = " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))
    return re.sub(rf" (?=[{CJK}])|(?<=[{CJK}]) ", "", words)


def pattern(phrase: str) -> str:
    phrase = normal(phrase)
    before = "" if re.match(f"[{CJK}]", phrase) else rf"(?<![^\W{CJK}])"
    after = "" if re.match(f"[{CJK}]", phrase[-1]) else rf"(?![^\W{CJK}])"
    return before + re.escape(phrase) + after


def checks(expected: dict, document: Document | Unreadable) -> list[tuple[str, str, bool]]:
    """Each expectation as its kind, its text and whether it holds."""
    if "refused" in expected:
        return [("locked refused", "", str(document).startswith("locked"))]
    pages = document.pages if isinstance(document, Document) else ()
    text = "\n".join(page.text for page in pages)
    lines = [normal(line) for line in text.splitlines()]
    headings = [normal(line) for line in text.splitlines() if line.startswith("#")]
    found = []
    for n, phrase in enumerate(expected["contains"]):
        wanted = [page.text for page in pages if page.page == expected["pages"][n]] if "pages" in expected else [text]
        holds = bool(re.search(pattern(phrase), normal("\n".join(wanted))))
        found.append(("OCR phrases" if expected.get("ocr") else "phrases", phrase, holds))
    for cells in expected.get("rows", []):
        row = ".*".join(f"(?:{'|'.join(map(pattern, cell.split('|')))})" for cell in cells)
        found.append(("rows", str(cells), any(re.search(row, line) for line in lines)))
    for phrase in expected.get("headings", []):
        found.append(("headings", phrase, any(re.search(pattern(phrase), line) for line in headings)))
    found += [("absent", phrase, phrase not in text) for phrase in expected.get("absent", [])]
    for phrase in expected.get("once", []):
        found.append(("once", phrase, len(re.findall(pattern(phrase), normal(text))) == 1))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--no-ocr", action="store_true", help="leave out the files that need OCR")
    options = parser.parse_args()
    docs, labels = options.folder / "docs", options.folder / "expect.jsonl"
    if labels.exists():
        files = [json.loads(line) for line in labels.read_text("utf-8").splitlines()]
    else:
        files = [{"path": path.relative_to(docs), "contains": []} for path in docs.rglob("*") if path.is_file()]
    totals, by_suffix = Counter(), defaultdict(Counter)
    for expected in files:
        if expected.get("ocr") and options.no_ocr:
            continue
        path, start = docs / expected["path"], time.process_time()
        try:
            document = read(path)
        except Unreadable as error:
            document = error
        row = by_suffix[path.suffix.lower() + (" (OCR)" if expected.get("ocr") else "")]
        row.update(files=1, seconds=time.process_time() - start, pages=len(getattr(document, "pages", ())))
        for kind, text, holds in checks(expected, document):
            totals.update({(kind, True): holds, (kind, False): 1})
            if kind.endswith("phrases"):
                row.update(found=holds, phrases=1)
            if not holds:
                reason = f" ({document})" if isinstance(document, Unreadable) else ""
                print(f"missed in {expected['path']}, {kind}: {text}{reason}")
    print("\n| Format | Files | Pages | Phrases | CPU seconds, imports included |\n|---|---|---|---|---|")
    for suffix, row in sorted(by_suffix.items()):
        phrases = f"{row['found']} of {row['phrases']}"
        print(f"| {suffix} | {row['files']} | {row['pages']} | {phrases} | {row['seconds']:.2f} |")
    print()
    for kind in sorted({kind for kind, _ in totals}):
        print(f"{kind}: {totals[kind, True]} of {totals[kind, False]}")


if __name__ == "__main__":
    main()

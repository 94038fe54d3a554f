import re
import runpy
import sys
from pathlib import Path

from askdir.ingest.readers import read

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "readers.py"


def test_what_a_person_sees_is_read_and_locked_files_are_refused(shared, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["readers.py", str(shared / "files"), "--no-ocr"])
    runpy.run_path(str(BENCHMARK), run_name="__main__")
    report = capsys.readouterr().out
    shares = {kind: int(a) / int(b) for kind, a, b in re.findall(r"(?m)^([\w ]+): (\d+) of (\d+)$", report)}
    assert shares["phrases"] >= 0.97, report
    assert shares["locked refused"] == shares["rows"] == shares["absent"] == shares["headings"] == 1, report


def test_the_rows_of_a_table_drawn_out_of_order_are_whole(shared):
    pages = read(shared / "files/docs/pdf/WARN-Report-for-7-1-2015-to-03-25-2016.pdf").pages
    row = r"(?m)^\| (?:\d\d/\d\d/\d{4} \| ){3}[^|]+ \| [^|]+ \| \d+ \| (?:Layoff|Closure)[^|]* \|$"
    assert sum(len(re.findall(row, page.text)) for page in pages) >= 0.95 * 633


def test_columns_are_still_in_order(shared):
    paper = read(shared / "files/docs/pdf/multicolumn.pdf").pages
    register = read(shared / "files/docs/pdf/federal-register-2020-17221.pdf").pages
    assert not any("|" in page.text for page in (*paper[:2], *register[:5]))
    order = ["AGENCY:", "ACTION:", "SUMMARY:", "DATES:", "ADDRESSES:", "FOR FURTHER INFORMATION CONTACT:"]
    places = [register[0].text.index(label) for label in order]
    assert places == sorted(places)

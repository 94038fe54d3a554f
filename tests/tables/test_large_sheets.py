"""A large file takes the streaming way where it can, and must give what the ordinary way gives."""

from decimal import Decimal

import pytest
from sheet_files import document, rows

from askdir.ingest.readers import delimited
from askdir.ingest.tables import streaming

HEADER = "day,item,zip,amount"
LINES = [f"0{n % 9 + 1}/01/2024,item {n % 7},{10000 + n},{n % 100}.50" for n in range(1500)]


def with_middle(*lines):
    return [HEADER, *LINES[:701], *lines, *LINES[701:]]


CASES = {
    "plain": ([HEADER, *LINES], True),
    "title and total": (["Report", "", HEADER, *LINES, "Total,,,75000", "", "Source: sales"], True),
    "a late day settles the order": (with_middle("25/01/2024,x,1,1"), True),
    "a late third decimal": (with_middle("01/01/2024,x,1,0.125"), True),
    "a late thousands comma": (with_middle('01/01/2024,x,1,"1,234.5"'), True),
    "a late gap": (with_middle("01/01/2024, x ,1,n/a", ",,,", "01/01/2024,y"), True),
    "a late leading zero": (with_middle("01/01/2024,x,00501,1"), False),
    "a late subtotal": (with_middle(",Subtotal,,34700"), False),
    "a late header": (with_middle(HEADER), False),
    "a late extra cell": (with_middle("01/01/2024,x,1,1,extra"), False),
    "a late stray quote": (with_middle('01/01/2024,"x,1,1'), False),
    "a second table": (with_middle("", "opened,city,staff,rent"), False),
    "a late subtotal with no label": (with_middle(",,,34700"), False),
    "a dated total": ([HEADER, *LINES, "09/01/2024,Total,,75000"], False),
    "a total in another language": ([HEADER, *LINES, "09/01/2024,Kokku,,75000"], False),
    "a total with no label": ([HEADER, *LINES, ",,,75000"], False),
}


@pytest.mark.parametrize("case", CASES)
def test_both_ways_agree(case, monkeypatch):
    lines, streams = CASES[case]
    text = "\n".join(lines) + "\n"
    ordinary = document(text).tables
    monkeypatch.setattr(streaming, "HEAD", 3000)
    monkeypatch.setattr(streaming, "TAIL", 1000)
    assert (delimited.read_regular(text, ",") is not None) == streams
    for one, other in zip(document(text).tables, ordinary, strict=True):
        assert (rows(one), one.notes) == (rows(other), other.notes)


def test_a_large_sheet_is_described_and_not_embedded():
    found = document("\n".join([HEADER, *LINES * 20]))
    assert rows(found.tables[0], "count(*), sum(amount)") == [(30_000, Decimal(1_500_000))]
    assert "30,000 rows" in found.pages[0].text
    assert "'item 6'" in found.pages[0].text
    assert len(found.pages[0].text) < 600

"""Seeded noise through the parsing. Raise ROUNDS for a longer run."""

import random
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st
from sheet_files import delimited as written
from sheet_files import rows, table

from askdir.ingest.readers import delimited
from askdir.storage import Unreadable

ROUNDS = 300
CELLS = [
    *["", "", "", "", " ", "a", "b", "name", "Total", "sum", "n/a", "-", "#", "true", "É", "合计", "x'y", "a\nb", '"'],
    *["0", "1", "2", "3", "007", "2024", "1.5", "1,5", "1.234", "1,234", "1.234,5", "(3)", "5%", "$4", "4 €", "1e+400"],
    *[
        "9" * 18,
        "." + "1" * 30,
        "٣",
        "²",
        "１",
        "2024-01-05",
        "01/02/2024",
        "31/02/2024",
        "5 Sept 2024",
        "1.2.2024 9:00",
    ],
    *["2024-01-05T10:00:00+01:00", "2024-13-45", "c0", "{0}", "\\", "select", "sep=;"],
]


def noise(chance):
    cells = chance.sample(CELLS, chance.randint(2, 12)) + [""] * chance.randint(0, 5)
    width, separator = chance.randint(1, 6), chance.choice(",;\t")
    widths = (chance.choice([width] * 5 + [0, 1, width + 2]) for _ in range(chance.randint(1, 12)))
    grid = [chance.choices(cells, k=k) for k in widths]
    return written(grid, separator) if chance.random() < 0.7 else "\n".join(map(separator.join, grid))


def test_noise_is_read_or_refused_and_never_crashes(tmp_path):
    loaded = 0
    for seed in range(ROUNDS):
        (tmp_path / "t.csv").write_text(noise(random.Random(seed)), encoding="utf-8-sig")
        try:
            tables = delimited.read(tmp_path / "t.csv").tables
        except Unreadable:
            continue
        for found in tables:
            assert rows(found, "count(*)") == [(found.rows,)], seed
            loaded += 1
    assert loaded > ROUNDS // 2


@settings(max_examples=60)
@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=8),
    st.sampled_from([("", "."), (",", "."), ("'", "."), ("", ","), (".", ","), ("\u202f", ",")]),
    st.sampled_from(["{}", "${}", "{} €", "CHF {}"]),
    st.sampled_from(["-{}", "({})", "{}-"]),
    st.sampled_from(",;\t"),
)
def test_any_spelling_of_money_reads_back_exactly(cents, marks, currency, minus, separator):
    def spelled(amount):
        text = currency.format(f"{abs(amount):,}".translate(str.maketrans(dict(zip(",.", marks, strict=True)))))
        return minus.format(text) if amount < 0 else text

    amounts = [Decimal(n).scaleb(-2) for n in cents]
    found = table(written([["item", "amount"], *(["x", spelled(amount)] for amount in amounts)], separator))
    assert rows(found, "amount") == [(amount,) for amount in amounts]

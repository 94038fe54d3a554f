from datetime import date, datetime
from decimal import Decimal as D

import pytest
from sheet_files import delimited, document, rows, table, xlsx


def column(values, separator=","):
    found = table(delimited([["key", "value"], *(["k", value] for value in values)], separator))
    return [value for _, value in rows(found)], " ".join(found.notes)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["1,234.50", "7"], ["1234.5", "7"]),
        (["1.234,50", "0,5", "1.000"], ["1234.5", "0.5", "1000"]),
        (["1\xa0234,50", "12"], ["1234.5", "12"]),
        (["1'234.50", "1,23,456"], ["1234.5", "123456"]),
        (["$1,200", "($45.10)", "-$3", "$ (2)"], ["1200", "-45.1", "-3", "-2"]),
        (["12,50 €", "3,00- €", "−1,5 €"], ["12.5", "-3", "-1.5"]),
        (["EUR 5", "6 EUR", "7"], ["5", "6", "7"]),
        (["12.5%", "-3 %"], ["0.125", "-0.03"]),
        (["１２.５", "+.5"], ["12.5", "0.5"]),
        (["12345678901234567.89"], ["12345678901234567.89"]),
    ],
)
def test_numbers_as_people_write_them(written, meant):
    assert column(written)[0] == [D(value) for value in meant]


@pytest.mark.parametrize(
    "written",
    [
        ["25/12/2024", "05/03/2024"],
        ["12/25/2024", "3/5/2024"],
        ["25.12.2024", "5.3.2024"],
        ["2024/12/25", "2024/3/5"],
        ["25 Dec 2024", "5th March 2024"],
        ["December 25, 2024", "Mar. 5, 2024"],
        ["25-Dec-24", "2024-03-05"],
        ["25/12/24", "05/03/24"],
        ["25. Dezember 2024", "5. MÄRZ 2024"],
        ["25 déc. 2024", "5 mars 2024"],
        ["25 de diciembre de 2024", "5 de março de 2024"],
        ["25-dic-24", "5 mrt 2024"],
        ["2024年12月25日", "2024년 3월 5일"],
    ],
)
def test_dates_as_people_write_them(written):
    assert column(written)[0] == [date(2024, 12, 25), date(2024, 3, 5)]


def test_month_names_that_the_sample_missed_are_read():
    written = ["1 Sept 2024"] * 3000
    written[1:4] = ["1er août 2024", "1 maja 2024", "1 out 2024"]
    assert column(written)[0][:4] == [date(2024, month, 1) for month in (9, 8, 5, 10)]


def test_times_keep_their_hour_and_offsets_become_utc():
    assert column(["12/25/2024 1:05 PM", "1/2/2024"])[0] == [datetime(2024, 12, 25, 13, 5), datetime(2024, 1, 2)]
    assert column(["2024-01-01T05:30:00+05:30", "2024-01-01T00:00:00Z"])[0] == [datetime(2024, 1, 1)] * 2


@pytest.mark.parametrize(
    "written", [["00501", "10001"], ["NA", "DE", "null"], ["+4930123456"], ["1" * 25], ["4.2.1", "12E3"]]
)
def test_codes_stay_as_they_are(written):
    assert column(written)[0] == written


@pytest.mark.parametrize(
    ("written", "separator", "reason"),
    [
        (["01/02/2024", "03/04/2024"], ",", "both day-first and month-first"),
        (["25/12/2024", "12/25/2024"], ",", "some the month"),
        (["24/01/05", "24/01/20"], ",", "year may be first or last"),
        (["2024-02-31", "2024-01-01"], ",", "'2024-02-31' is not a valid DATE"),
        (["1.234", "500"], ";", "1.234 is ambiguous"),
        (["1.200 €", "500 €"], ",", "1.200 € is ambiguous"),
        (["25/12/65", "13/01/72"], ",", "either century"),
        (["5-Mar-55"], ",", "either century"),
        (["5 jui 2024", "5 juin 2024"], ",", "'5 jui 2024'"),
        (["1.5", "2,5"], ",", "mixes decimal points with decimal commas"),
        (["$5", "€6"], ",", "mixes units"),
        (["5%", "0.2"], ",", "mixes units"),
        (["5", "6", "about 7"], ",", "'about 7'"),
    ],
)
def test_an_ambiguous_column_stays_text_and_says_why(written, separator, reason):
    values, notes = column(written, separator)
    assert values == written
    assert reason in notes


def test_another_column_settles_the_decimal_mark():
    assert rows(table("units;price\n1.234;9,50\n")) == [(1234, D("9.5"))]


def test_missing_numbers_are_null_and_noted():
    values, notes = column(["5", "n/a", "", "#DIV/0!"])
    assert values == [5, None, None, None]
    assert "'#DIV/0!', 'n/a'" in notes


def test_money_sums_exactly():
    for content in ("amount\n" + "0.10\n" * 1000, xlsx({"S": [["amount"], *[[0.1]] * 999, [0.3 - 0.2]]})):
        assert rows(table(content), "sum(amount)") == [(D(100),)]


def test_a_list_of_decimal_commas_is_one_column():
    assert rows(table("amount\n12,50\n3,25\n")) == [(D("12.5"),), (D("3.25"),)]


@pytest.mark.parametrize("date1904", [False, True])
def test_a_workbook_gives_values_and_shows_formats(date1904):
    sheet = [["day", "zip", "rate"], [date(2024, 3, 5), (501, "00000"), (0.025, "0.00%")]]
    found = document(xlsx({"S": sheet}, date1904=date1904))
    assert rows(found.tables[0]) == [(date(2024, 3, 5), "00501", D("0.025"))]
    assert "| 2024-03-05 | 00501 | 2.50% |" in found.pages[0].text


def test_currencies_that_only_formats_tell_apart_are_not_added():
    found = table(xlsx({"S": [["item", "price"], ["a", (5, '"€"0.00')], ["b", (6, '"$"0.00')]]}))
    assert rows(found, "price") == [("€5",), ("$6",)]


def test_a_workbooks_own_decimals_are_not_thousands():
    assert rows(table(xlsx({"S": [["kg", "price"], [1.234, "9,50"]]}))) == [(D("1.234"), D("9.5"))]

import json
import os
import re
import sqlite3
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Literal

import pytest
from pydantic import BaseModel, field_validator

from askdir.agent import extract
from askdir.agent.extraction.folder import extract_table
from askdir.agent.testing import Endpoint, calls, fails, says
from askdir.ingest import ingest
from askdir.storage import AskdirError

TAXI = "TAXI 14.50 EUR 03/11 Berlin Hbf -> office"
RIGHT = {"amount": 14.5, "currency": "EUR", "vendor": "TAXI", "category": "travel"}
INVOICE = {
    "type": "object",
    "properties": {"vendor": {"type": "string"}, "total": {"type": "number", "description": "The amount due"}},
    "required": ["vendor", "total"],
}


class Expense(BaseModel):
    amount: float
    currency: str
    vendor: str
    category: Literal["travel", "meals", "software"]


def test_one_pinned_function_gives_a_model(endpoint):
    endpoint.script(calls("record", RIGHT))
    assert extract(TAXI, Expense, base_url=endpoint.url) == Expense(**RIGHT)
    (request,) = endpoint.requests
    assert [tool["function"]["name"] for tool in request["tools"]] == ["record"]
    assert request["tool_choice"] == {"type": "function", "function": {"name": "record"}}


@pytest.mark.parametrize(
    ("wrong", "told"),
    [
        (calls("record", RIGHT | {"category": "taxi"}), "category"),
        (calls("record", RIGHT | {"tip": 1}), "tip"),
        (calls("record", {"amount": 14.5}), "currency"),
        (calls("record", '{"amount": 14'), "Invalid"),
        (calls("refund", RIGHT), "one call of record"),
        (says("It was a taxi."), "one call of record"),
    ],
)
def test_a_bad_reply_is_repaired(endpoint, wrong, told):
    endpoint.script(wrong, calls("record", RIGHT))
    assert extract(TAXI, Expense, base_url=endpoint.url).category == "travel"
    assert told in endpoint.requests[1]["messages"][-1]["content"]


def test_repairs_are_bounded_and_heed_the_models_validators(endpoint):
    class Small(Expense):
        @field_validator("amount")
        @classmethod
        def under_ten(cls, amount):
            assert amount < 10, "too dear"
            return amount

    endpoint.script(*[calls("record", RIGHT)] * 3)
    with pytest.raises(AskdirError, match=r"3 tries.*too dear"):
        extract(TAXI, Small, base_url=endpoint.url)
    assert len(endpoint.requests) == 3


def test_what_the_text_does_not_give_is_null(endpoint):
    class Receipt(Expense):
        tip: float
        day: date
        driver: str

    invented = {"tip": 2, "day": "2023-11-03", "driver": "John Doe", "vendor": None, "quotes": {"driver": "by John"}}
    endpoint.script(calls("record", RIGHT | invented))
    found = extract(TAXI, Receipt, base_url=endpoint.url)
    assert isinstance(found, Receipt)
    assert found.model_dump() == RIGHT | dict.fromkeys(["tip", "day", "driver", "vendor"])


def test_values_may_be_spelled_otherwise_than_in_the_text(endpoint):
    values = {"total": 1234.5, "currency": "EUR", "due": "2024-03-05", "country": "Germany"}
    schema = {"properties": {name: {} for name in values}}
    endpoint.script(calls("record", values | {"quotes": {"country": "in  DE"}}))
    assert extract("Pay 1.234,50 € by 5 March 2024.\nMade in DE", schema, base_url=endpoint.url) == values


@pytest.mark.parametrize("schema", [{"amount": "number"}, {"properties": {"a": {"type": "money"}}}, []])
def test_a_bad_schema_costs_no_request(endpoint, schema):
    with pytest.raises(AskdirError, match="The schema"):
        extract(TAXI, schema, base_url=endpoint.url)
    assert endpoint.requests == []


def test_the_embedded_model_extracts():
    found = extract(TAXI, Expense)
    assert (found.amount, found.currency, found.category) == (14.5, "EUR", "travel")
    assert found.vendor


def clerk(request):
    text = request["messages"][1]["content"]
    vendor, total = re.search(r"from (\w+)", text), re.search(r"due: ([\d.]+)", text)
    if "garbled" in text:
        return says("I cannot.")
    return calls("record", {"vendor": vendor and vendor[1], "total": total and float(total[1])})


@pytest.fixture
def model():
    with Endpoint(default=clerk) as endpoint:
        yield endpoint


def invoices(count):
    return {f"in/{n}.txt": f"Invoice from Firm{n}\nAmount due: {n}.10" for n in range(1, count + 1)}


def test_documents_become_a_table_that_joins_with_the_ledger(folder, model):
    root = folder(invoices(2) | {"in/bad.txt": "garbled", "in/x.docx": "?", "paid.csv": "vendor,paid\nFirm1,1.10\n"})
    index = ingest(root, base_url=model.url, progress=False)
    report = extract_table(index, INVOICE, "invoices", glob="in/*")
    assert (report.extracted, [failure.path for failure in report.failed]) == (2, ["in/bad.txt", "in/x.docx"])
    unpaid = index.sql("SELECT source, total, total_quote FROM invoices ANTI JOIN paid USING (vendor)")
    assert unpaid.rows == [("in/2.txt", Decimal("2.10"), "Amount due: 2.10")]
    assert any("2 of 4 files are not covered" in note for note in unpaid.notes)
    for name, problem in (("paid", "the table of paid.csv"), ("my table", "Try my_table")):
        with pytest.raises(AskdirError, match=problem):
            extract_table(index, INVOICE, name)


def test_only_new_content_is_paid_for_and_sync_pays_nothing(folder, model):
    root = folder(invoices(3))
    index = ingest(root, base_url=model.url, progress=False)
    extract_table(index, INVOICE, "invoices")
    assert index.sql("SELECT count(*) FROM invoices").rows == [(3,)]
    (root / "in/1.txt").rename(root / "moved.txt")
    (root / "in/2.txt").unlink()
    folder({"in/3.txt": "Invoice from Other\nAmount due: 9"})
    ingest(root, base_url=model.url, progress=False)
    assert len(model.requests) == 3
    kept = [*index.storage.glob("extract*.sqlite*"), *index.storage.glob("extracted/*/*")]
    assert not any(b"Firm2" in file.read_bytes() for file in kept)
    assert index.sql("SELECT source, vendor FROM invoices").rows == [("moved.txt", "Firm1")]
    assert "1 of 2 files is not covered" in index.tables()[0].notes[-1]
    report = extract_table(index, INVOICE, "invoices")
    assert (report.extracted, report.reused, len(model.requests)) == (1, 1, 4)


def test_an_open_index_sees_tables_that_are_filled_or_defined_anew(folder, model):
    root = folder(invoices(3))
    watcher, writer = (ingest(root, base_url=model.url, progress=False) for _ in range(2))
    assert watcher.tables() == []
    for glob, rows in (("in/1.txt", 1), ("in/*", 3), ("in/2.txt", 1)):
        extract_table(writer, INVOICE, "invoices", glob=glob)
        assert watcher.sql("SELECT count(*) FROM invoices").rows == [(rows,)]


def test_a_run_that_meets_its_budget_is_resumed(folder, model):
    root = folder(invoices(12))
    index = ingest(root, base_url=model.url, max_tokens=50, max_conversation_tokens=1500, progress=False)
    first = extract_table(index, INVOICE, "invoices")
    assert "max_conversation_tokens" in first.stopped
    assert 0 < first.extracted == 12 - len(first.failed) < 12
    assert first.usage.tokens <= 1500
    second = extract_table(ingest(root, base_url=model.url, progress=False), INVOICE, "invoices")
    assert (second.reused, second.failed, len(model.requests)) == (first.extracted, [], 12)


def test_a_wrong_key_stops_the_run(folder):
    with Endpoint(default=fails(401)) as endpoint:
        report = extract_table(ingest(folder(invoices(30)), base_url=endpoint.url, progress=False), INVOICE, "t")
    assert "key" in report.stopped
    assert len(report.failed) == 30
    assert len(endpoint.requests) <= 10


def test_a_long_document_is_read_through_retrieval(folder, model):
    filler = "".join(f"Clause {n}. The parties shall meet and keep minutes of the meeting.\n\n" for n in range(60))
    root = folder(
        {"long.txt": f"Invoice from Acme\n\n{filler}{filler.upper()}Total amount due: 77.70\n\n{filler[:900]}"}
    )
    index = ingest(root, base_url=model.url, context_window=4000, progress=False)
    extract_table(index, INVOICE, "invoices")
    assert index.sql("SELECT vendor, total FROM invoices").rows == [("Acme", Decimal("77.70"))]
    assert len(model.requests[0]["messages"][1]["content"]) < 4200


def test_results_outlive_the_rest_of_the_index(folder, model, tmp_path):
    root = folder(invoices(2))
    index = ingest(root, base_url=model.url, progress=False)
    extract_table(index, INVOICE, "invoices")
    rebuilt = ingest(root, base_url=model.url, storage=tmp_path / "rebuilt", progress=False)
    saved = rebuilt.storage / "extractions.sqlite"
    saved.write_bytes((index.storage / saved.name).read_bytes())
    assert rebuilt.sql("SELECT sum(total) FROM invoices").rows == [(Decimal("3.20"),)]
    sqlite3.connect(saved).execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(AskdirError, match="newer askdir"):
        rebuilt.tables()


def test_the_command(folder, model, askdir, tmp_path):
    root = folder(invoices(2))
    ingest(root, progress=False)
    (tmp_path / "schema.json").write_text(json.dumps(INVOICE))
    options = ("--schema", tmp_path / "schema.json", "--base-url", model.url, "--json")
    report = askdir("extract", root, "--table", "invoices", *options).json
    assert [report[key] for key in ("table", "extracted", "reused", "failed")] == ["invoices", 2, 0, []]
    assert askdir("extract", "--text", "A bill from Acme", *options).json == {"vendor": "Acme", "total": None}
    assert askdir("extract", root, *options).returncode == 2


@pytest.mark.parametrize(("owner", "name", "closed"), [(Path, "open", "in/1.txt"), (os, "scandir", "in")])
def test_results_outlive_a_time_in_which_their_files_cannot_be_opened(folder, model, monkeypatch, owner, name, closed):
    root = folder(invoices(2))
    index = ingest(root, base_url=model.url, progress=False)
    extract_table(index, INVOICE, "invoices")
    (root / "in/1.txt").touch()
    real = getattr(owner, name)

    # Permissions would not stop root.
    def refuse(path, *arguments, **options):
        if str(path) == str(index.folder / closed):
            raise PermissionError(13, "Permission denied")
        return real(path, *arguments, **options)

    monkeypatch.setattr(owner, name, refuse)
    for _ in range(2):
        assert ingest(root, progress=False).sql("SELECT 1 FROM invoices WHERE vendor = 'Firm1'").rows == []
    monkeypatch.undo()
    assert ingest(root, progress=False).sql("SELECT count(*) FROM invoices").rows == [(2,)]

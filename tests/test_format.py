"""format-1.zip holds a folder and all that format version 1 stored for it. It is never made again."""

import shutil
from pathlib import Path

import pytest

from askdir.agent import replay
from askdir.agent.runlog import list_runs
from askdir.ingest import sync
from askdir.storage import Index


@pytest.fixture
def index(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    index = Index(tmp_path / "docs")
    shutil.copytree(tmp_path / "stored", index.storage)
    return index


def assert_whole(index):
    assert "150 EUR" in index.search("cost of lodging")[0].text
    assert index.read("invoice.txt")[0].text.startswith("Invoice from Quillon Paper")
    assert index.files()[0].reason.startswith("damaged")
    assert str(index.sql("SELECT sum(amount) FROM ledger").rows[0][0]) == "3.35"
    assert index.sql("SELECT vendor, total::DOUBLE FROM invoices").rows == [("Quillon Paper", 84.5)]


def test_the_index_and_the_extracted_table_open_and_sync(index):
    assert_whole(index)
    assert sync(index).unchanged == 3
    assert_whole(index)


def test_vectors_of_an_earlier_encoding_are_all_replaced_once(index):
    report = sync(index)
    assert report.embedded == report.chunks > 0
    assert sync(index).embedded == 0


def test_the_extracted_table_outlives_the_catalog(index):
    (index.storage / "catalog.sqlite").unlink()
    assert sync(index).added == 3
    assert_whole(index)


def test_the_run_log_opens_and_replays(index):
    (run,) = [run for run in list_runs(index.storage) if run.question == "What may two hotel nights cost?"]
    assert (run.status, run.requests, run.calls) == ("answered", 2, 1)
    assert [change for change in replay(index, run.run_id).changed if change.cited] == []

import asyncio
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askdir.ingest import ingest
from askdir.storage import AskdirError

FILES = {
    "policy/travel.md": "# Hotels\nThe limit is 150 EUR a night.",
    "policy/leave.md": "Staff get thirty days of holiday.",
    "t1.txt": "Ticket T-101 reports ERR_4032 in release 4.2.1.",
    "t2.txt": "Ticket T-110 reports ERR_4023 in release 4.1.2.",
    "fr.txt": "Réunion à Besançon.",
    "zh.txt": "上海办公室每周五下午三点关门。",
    "ja.txt": "東京の会議室は予約が必要です。",
    "ko.txt": "서울 사무소의 주차장은 지하에 있습니다.",
    "odd.txt": "<script>alert(1)</script> \x1b]0;title escape" + " and more words" * 30,
}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    root = tmp_path_factory.mktemp("search")
    (root / "policy").mkdir()
    for name, text in FILES.items():
        (root / name).write_text(text)
    return ingest(root)


@pytest.mark.parametrize(
    ("query", "path"),
    [
        ("how much may lodging cost", "policy/travel.md"),
        ("vacation", "policy/leave.md"),
        ("T-101", "t1.txt"),
        ("t110", "t2.txt"),
        ("err_4023", "t2.txt"),
        ("4.2.1", "t1.txt"),
        ("4.1.2", "t2.txt"),
        ("besancon", "fr.txt"),
        ("办公室几点关门", "zh.txt"),
        ("予約", "ja.txt"),
        ("주차장이 어디", "ko.txt"),
    ],
)
def test_meaning_identifiers_and_scripts_match(index, query, path):
    assert index.search(query)[0].path == path


@settings(max_examples=60)
@given(st.lists(st.sampled_from(['"', ":", "AND ", "*", "(", "'", "\0", "\ud800", "-", "limit "]) | st.text()))
def test_any_query_is_safe(index, parts):
    scores = [hit.score for hit in index.search("".join(parts), k=3)]
    assert len(scores) <= 3
    assert scores == sorted(scores, reverse=True)
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("path", ["policy", "Policy/", "./policy", "*.md", "policy/*", "/policy"])
def test_a_search_and_the_list_of_files_are_narrowed_alike(index, path):
    assert [file.path for file in index.files(path)] == ["policy/leave.md", "policy/travel.md"]
    assert {hit.path for hit in index.search("ticket", path=path)} == {"policy/travel.md", "policy/leave.md"}


def test_only_indexed_paths_can_be_read_or_searched(index):
    assert index.read(str(index.folder / "t1.txt")) == index.read("T1.txt")
    for path in ("../search/t1.txt", str(Path(__file__)), "pol"):
        with pytest.raises(AskdirError, match="not in the index"):
            index.read(path)
        with pytest.raises(AskdirError, match="No indexed file matches"):
            index.search("limit", path=path)
        with pytest.raises(AskdirError, match="No indexed file matches"):
            index.files(path)


def test_the_retriever_gives_the_same_hits(index):
    retriever = index.as_retriever(k=2)
    expected = [(hit.path, hit.text) for hit in index.search("hotel limit", k=2)]
    for nodes in (retriever.retrieve("hotel limit"), asyncio.run(retriever.aretrieve("hotel limit"))):
        assert [(node.metadata["path"], node.text) for node in nodes] == expected


def test_the_commands_print_json_and_no_control_characters(index, askdir):
    hit = askdir("search", index.folder, "hotel limit", "-k", 1, "--json").json[0]
    assert (hit["path"], hit["page"]) == ("policy/travel.md", None)
    read = askdir("read", index.folder, "t1.txt", "--json").json
    assert read["pages"][0]["text"].strip() == FILES["t1.txt"]
    assert "\x1b" not in askdir("read", index.folder, "odd.txt").stdout


def test_hits_show_as_a_table_of_text(index):
    hits = index.search("script alert", k=1)
    assert "&lt;script&gt;" in hits._repr_html_()
    assert list(hits.to_pandas()["path"]) == ["odd.txt"]

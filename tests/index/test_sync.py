import gc
import os
import shutil
import stat
import tempfile
import threading
from pathlib import Path
from unittest.mock import Mock

import chromadb
import psutil
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from askdir.ingest import examining, ingest, sync, watch
from askdir.ingest.parsing import Parsers
from askdir.storage import AskdirError, Index


def on_disk(index):
    return b"".join(file.read_bytes() for file in index.storage.rglob("*") if file.is_file()).lower()


def sections(count, word="item"):
    return "".join(f"# {word}\n{number}\n" for number in range(count))


def test_a_second_run_encodes_nothing(folder, askdir):
    root = folder({"a.txt": "Limit is 50."})
    first, second = (askdir("ingest", root, "--json").json for _ in range(2))
    nothing = {"added": 0, "updated": 0, "removed": 0, "unchanged": 0, "embedded": 0, "chunks": 1, "skipped": []}
    assert first == nothing | {"added": 1, "embedded": 1}
    assert second == nothing | {"unchanged": 1}
    assert os.listdir(root) == ["a.txt"]


def test_deleting_the_last_file_empties_the_index(folder):
    root = folder({"a.txt": "Code is K7."})
    assert ingest(root).search("K7")[0].text == "Code is K7."
    (root / "a.txt").unlink()
    assert ingest(root).search("K7") == []


@pytest.mark.parametrize("others", [1, 600])
def test_deleted_text_leaves_the_disk(folder, others):
    root = folder({"zebracorn.md": "The quagglewort is blue.", "b.csv": "a,b\nsnarfblat,1\n", "c.md": sections(others)})
    index = ingest(root)
    assert b"quagglewort" in on_disk(index)
    (root / "zebracorn.md").unlink()
    (root / "b.csv").unlink()
    assert sync(index).removed == 2
    assert not [word for word in (b"quagglewort", b"zebracorn", b"snarfblat") if word in on_disk(index)]
    assert {hit.path for hit in index.search("quagglewort")} == {"c.md"}


def test_an_edit_that_keeps_size_and_time_is_seen(folder, monkeypatch):
    monkeypatch.setattr(examining, "SETTLED_NS", -(10**12))
    file = folder({"a.txt": "Limit is 50."}) / "a.txt"
    index, before = ingest(file.parent), file.stat()
    file.write_text("Limit is 70.")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert sync(index).updated == 1
    assert index.search("limit")[0].text == "Limit is 70."


def test_a_rename_a_touch_and_a_copy_encode_nothing(folder):
    root = folder({"a.txt": "Limit is 50.", "b.txt": "Code is K7."})
    index = ingest(root)
    (root / "a.txt").rename(root / "c.txt")
    (root / "b.txt").touch()
    shutil.copy(root / "b.txt", root / "d.txt")
    report = sync(index)
    assert (report.added, report.removed, report.unchanged, report.embedded) == (2, 1, 1, 0)
    assert index.search("limit")[0].path == "c.txt"


def test_an_insertion_at_the_top_encodes_few_chunks(folder):
    text = "".join(f"Shipment {number} left the depot on time and was signed for. " for number in range(250))
    index = ingest(folder({"log.txt": text}))
    folder({"log.txt": "A new first sentence stands here, and it is fairly long. " * 3 + text})
    report = sync(index)
    assert 0 < report.embedded <= 4 < report.chunks / 3


def test_a_damaged_file_is_listed_and_its_old_text_is_not_served(folder):
    index = ingest(folder({"a.txt": "Limit is 50.", "b.docx": b"PK\x03\x04 broken", "c.md": "Code is K7."}))
    folder({"c.md": bytes(range(256)) * 4})
    report = sync(index)
    assert [file.path for file in report.skipped] == ["b.docx", "c.md"]
    assert report.skipped[0].reason.startswith("damaged")
    assert [hit.path for hit in index.search("K7")] == ["a.txt"]
    with pytest.raises(AskdirError, match=r"b\.docx is not indexed: damaged"):
        index.read("b.docx")


def test_a_failure_is_tried_again_only_when_the_readers_change(folder, monkeypatch):
    index, tried = ingest(folder({"b.docx": b"PK\x03\x04 broken"})), []
    read = Parsers.read
    monkeypatch.setattr(Parsers, "read", lambda self, file: tried.append(file) or read(self, file))
    assert len(sync(index).skipped) == 1
    assert not tried
    monkeypatch.setattr(examining, "fingerprint", lambda suffix: "newer")
    sync(index)
    assert tried


def test_a_search_after_an_interrupted_sync_does_not_hide_the_work_that_is_left(folder, monkeypatch):
    monkeypatch.setattr(examining, "SETTLED_NS", -(10**12))
    index = ingest(folder({"a.txt": "Limit is 50."}))
    folder({"b.txt": "Code is K7."})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(index.catalog, "put_vectors", Mock(side_effect=KeyboardInterrupt))
        sync(index)
    index.search("limit")
    assert sync(index).embedded == 1
    assert index.search("K7")[0].path == "b.txt"


def test_a_damaged_catalog_can_be_forgotten(folder, askdir):
    index = ingest(folder({"a.txt": "Limit is 50."}))
    (index.storage / "catalog.sqlite").write_bytes(b"junk" * 100)
    assert askdir("forget", index.folder, "--yes").returncode == 0
    assert not index.storage.exists()


def test_six_thousand_chunks_are_all_stored(folder):
    index = ingest(folder({"a.md": sections(6000)}))
    assert index.search("5999")[0].text.endswith("5999")
    with chromadb.PersistentClient(next(index.storage.glob("*/vectors"))) as chroma:
        assert chroma.list_collections()[0].count() == index.catalog.chunk_count() == 6000


def test_a_missing_or_unmounted_folder_is_no_mass_deletion(folder, askdir):
    root = folder({"a.txt": "Limit is 50."})
    index = ingest(root)
    root.rename(root.with_name("away"))
    missing = askdir("ingest", root)
    root.mkdir()
    empty = askdir("ingest", root)
    assert (missing.returncode, empty.returncode) == (1, 1)
    assert "does not exist" in missing.stderr
    assert "is empty" in empty.stderr
    assert index.search("limit")[0].path == "a.txt"


def test_another_embedding_model_encodes_from_the_catalog_and_is_remembered(folder, monkeypatch):
    root = folder({"a.txt": "The hotel limit is 50.", "b.csv": "item,cost\nbolt,3\n"})
    fast = ingest(root).search("lodging cap")
    monkeypatch.setattr(Parsers, "read", lambda *_: pytest.fail("a file was read again"))
    with pytest.raises(AskdirError, match="could not be loaded"):
        ingest(root, embedding_model=str(root / "no-model"))
    assert Index(root).search("lodging cap") == fast
    index = ingest(root, device="cpu")
    assert index.catalog.get("model") == "sentence-transformers/all-MiniLM-L6-v2"
    assert index.search("lodging cap")[0].path == "a.txt"
    assert index.sql("select cost from b").rows == [(3,)]
    assert sync(Index(root)).embedded == 0


def test_watching_follows_edits(folder):
    index, stop = ingest(folder({"a.txt": "Limit is 50."})), threading.Event()
    reports = watch(index, stop=stop)
    folder({"b.txt": "Code is K7."})
    assert next(reports).added == 1
    folder({"b.txt": "Code is K8."})
    assert next(reports).updated == 1
    stop.set()
    assert list(reports) == []
    assert index.search("code")[0].text == "Code is K8."


def test_the_index_is_private_and_forget_asks_first(folder, askdir):
    root = folder({"a.txt": "Limit is 50."})
    index = ingest(root)
    assert stat.S_IMODE(index.storage.stat().st_mode) == 0o700
    assert askdir("forget", root, input="n\n").returncode == 1
    assert index.storage.exists()
    assert askdir("forget", root, input="y\n").returncode == 0
    assert not index.storage.exists()
    assert index.files() == []
    assert ingest(root).search("limit")[0].path == "a.txt"


def test_an_index_that_is_dropped_closes_its_files(folder):
    gc.collect()
    before = psutil.Process().num_fds()
    for number in range(6):
        assert ingest(folder({f"{number}/a.txt": "Limit is 50."}) / str(number)).search("limit")
    gc.collect()
    assert psutil.Process().num_fds() < before + 12


def test_a_newer_format_is_refused(folder, askdir):
    index = ingest(folder({"a.txt": "Limit is 50."}))
    index.catalog.db.execute("PRAGMA user_version = 99")
    assert "Upgrade askdir" in askdir("ingest", index.folder).stderr


NAMES = st.sampled_from(["a.txt", "b.md", "sub/c.txt"])
TEXTS = st.lists(st.sampled_from(["# Rules\n", "Limit is 50.\n", "Code is K7.\n", "# Notes\n", "\0\1\2"]), max_size=4)


class ChangingFolder(RuleBasedStateMachine):
    @initialize()
    def begin(self):
        self.scratch = tempfile.TemporaryDirectory()
        self.root = Path(self.scratch.name, "docs")
        (self.root / "sub").mkdir(parents=True)
        (self.root / "kept.txt").write_text("The hotel is near.")

    @rule(name=NAMES, text=TEXTS)
    def edit(self, name, text):
        (self.root / name).write_text("".join(text))

    @rule(old=NAMES, new=NAMES)
    def rename(self, old, new):
        if (self.root / old).exists():
            (self.root / old).replace(self.root / new)

    @rule(name=NAMES)
    def delete(self, name):
        (self.root / name).unlink(missing_ok=True)

    @rule()
    def sync(self):
        ingest(self.root, progress=False)

    def teardown(self):
        if hasattr(self, "root"):
            kept, fresh = ingest(self.root), ingest(self.root, storage=Path(self.scratch.name, "fresh"))
            assert kept.files() == fresh.files()
            assert kept.search("limit code rules", k=20) == fresh.search("limit code rules", k=20)
            self.scratch.cleanup()


TestChangingFolder = ChangingFolder.TestCase
TestChangingFolder.settings = settings(max_examples=8, stateful_step_count=14)

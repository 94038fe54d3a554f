import json
import os
import resource
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from askdir.ingest import ingest, parsing, sync, syncing, workers
from askdir.storage import Index, Unreadable

ROOT = Path(__file__).parents[2]
ASKDIR = Path(sys.executable).with_name("askdir")


def sections(count, word):
    return "".join(f"# {word}\n{number}\n" for number in range(count))


def test_killed_ingests_recover():
    command = [sys.executable, ROOT / "benchmarks/kills.py", "--kills", "4"]
    assert subprocess.check_output(command, text=True, timeout=280).startswith("4 kills")


@pytest.mark.parametrize("most_bytes", [150_000, 450_000])
def test_a_disk_that_takes_no_more_gives_one_line_and_loses_nothing(folder, askdir, most_bytes):
    root = folder({"a.md": sections(300, "item")})
    done = askdir("ingest", root, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes,) * 2))
    assert done.returncode == 1
    assert "free some space" in done.stderr
    assert len(done.stderr.splitlines()) == 1
    roomy = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**8,) * 2)  # noqa: E731
    assert len(askdir("search", root, "item", "-k", 400, "--json", preexec_fn=roomy).json) == 300


def test_two_ingests_take_turns_and_an_open_index_sees_their_work(folder):
    index = ingest(folder({"a.md": sections(60, "item")}))
    assert index.search("anything")
    folder({"b.md": sections(60, "part") + "# Pets\nDogs are welcome."})
    runs = [subprocess.Popen([ASKDIR, "ingest", index.folder, "--json"], stdout=subprocess.PIPE) for _ in range(2)]
    assert sorted(json.loads(run.communicate(timeout=200)[0])["embedded"] for run in runs) == [0, 61]
    assert index.search("puppy")[0].text.endswith("Dogs are welcome.")


def test_cutting_a_large_file_ends_when_the_sync_does(folder, monkeypatch):
    cutting, ended = threading.Event(), threading.Event()

    def endless(pages, encoder):
        if "small" in pages[0].text:
            cutting.wait(60)
            raise KeyboardInterrupt
        try:
            while not ended.wait(0.001):
                cutting.set()
                yield None
        finally:
            ended.set()

    monkeypatch.setattr(syncing, "chunk", endless)
    monkeypatch.setattr(workers, "cores", lambda: 2)
    with pytest.raises(KeyboardInterrupt):
        ingest(folder({"a.txt": "A large file.", "b.txt": "A small file."}))
    stopped = ended.wait(20)
    ended.set()
    assert stopped


def test_a_hung_parser_costs_only_its_file(tmp_path, monkeypatch):
    monkeypatch.setattr(parsing, "SECONDS", 2)
    os.mkfifo(tmp_path / "hangs.txt")
    (tmp_path / "a.txt").write_text("Limit is 50.")
    parsers = parsing.Parsers()
    with pytest.raises(Unreadable, match="took over 2 s"):
        parsers.read(tmp_path / "hangs.txt")
    monkeypatch.undo()
    assert "Limit" in parsers.read(tmp_path / "a.txt").pages[0].text
    parsers.close()


def test_a_crashing_parser_costs_only_its_file(folder, tmp_path, monkeypatch):
    # Workers load this at their start, and die when they open the one file.
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "sys.addaudithook(lambda event, args: event == 'open' and 'crash.txt' in str(args[0]) and os._exit(139))\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    report = sync(Index(folder({"a.txt": "Limit is 50.", "crash.txt": "x", "z.txt": "Code is K7."})))
    assert report.added == 2
    assert [(file.path, file.reason[:19]) for file in report.skipped] == [("crash.txt", "damaged: it crashed")]


def test_a_failed_download_gives_one_line_and_keeps_the_index(folder, askdir, tmp_path):
    index = ingest(folder({"a.txt": "Limit is 50."}))
    folder({"a.txt": "Limit is 70."})
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as empty_hub:
        threading.Thread(target=empty_hub.serve_forever).start()
        hub = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_ENDPOINT": f"http://127.0.0.1:{empty_hub.server_port}"}
        try:
            done = askdir("ingest", index.folder, env=os.environ | hub)
        finally:
            empty_hub.shutdown()
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("Error: Could not download")
    assert index.search("limit")[0].text == "Limit is 50."


def test_nothing_comes_from_the_working_directory(folder, askdir):
    trap = "open('ran', 'w')"
    root = folder({"a.txt": "Limit is 50.", "pickle.py": trap, ".env": "CHROMA_SERVER_HTTP_PORT=no-number"})
    assert askdir("search", ".", "limit", "--json", cwd=root).json[0]["path"] == "a.txt"
    assert not (root / "ran").exists()

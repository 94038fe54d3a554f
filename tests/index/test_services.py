"""Ingest with a real Dask scheduler, two workers and a Chroma server, all on loopback."""

import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from askdir.ingest import ingest
from askdir.storage import AskdirError, Index, forget, load_settings
from askdir.storage.vector_server import connect

FILES = {f"{file}.md": "".join(f"# Depot {file}\nCrate {number}\n" for number in range(100)) for file in range(5)}
FILES |= {"ledger.csv": "item,cost\nbolt,3\n", "broken.docx": b"PK\x03\x04 broken"}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def start(tmp_path):
    started = []

    def start(program, *arguments, port=None):
        command = [Path(sys.executable).with_name(program), *map(str, arguments)]
        started.append(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        wait_until(lambda: port is None or listens(port))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def assert_equals_local(index, tmp_path):
    local = ingest(index.folder, storage=tmp_path / "local")
    assert index.files() == local.files()
    assert index.search("box 17 of warehouse 3") == local.search("box 17 of warehouse 3")
    assert index.sql("select cost from ledger").rows == [(3,)]


def test_a_cluster_that_loses_a_worker_gives_the_local_result(folder, start, tmp_path):
    from distributed import Client

    port = free_port()
    address, where = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
    start("dask", "scheduler", "--port", port, "--no-dashboard", *where, port=port)
    workers = [start("dask", "worker", address, "--nthreads", 1, "--no-nanny", "--no-dashboard", *where) for _ in "ab"]
    with Client(address, set_as_default=False) as dask, ThreadPoolExecutor() as pool:
        dask.wait_for_workers(2, timeout=120)
        running = pool.submit(ingest, folder(FILES), cluster=address)
        wait_until(lambda: all(dask.processing().values()))
        workers[0].kill()
        assert not running.done()
        assert_equals_local(running.result(), tmp_path)


def test_a_chroma_server_that_restarts_gives_the_local_result(folder, start, tmp_path):
    port = free_port()
    url, command = (
        f"http://127.0.0.1:{port}",
        ["chroma", "run", "--path", "chroma", "--host", "127.0.0.1", "--port", port],
    )
    server, root = start(*command, port=port), folder(FILES)
    chroma = connect(url)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(ingest, root, chroma_url=url)
        wait_until(lambda: running.done() or chroma.count_collections())
        server.terminate()
        server.wait()
        assert not running.done()
        start(*command, port=port)
        index = running.result()
    (collection,) = chroma.list_collections()
    assert collection.count() == index.catalog.chunk_count()
    assert set(collection.get()["documents"]) == {None}
    assert_equals_local(Index(root), tmp_path)
    forget(root, settings=load_settings())
    assert chroma.count_collections() == 0


def test_services_that_are_not_there_are_named(folder, monkeypatch):
    monkeypatch.setattr("askdir.ingest.cluster.CONNECT_SECONDS", 1)
    root = folder({"a.txt": "Limit is 50."})
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(AskdirError, match="No Chroma server answers"):
            ingest(root, chroma_url=f"http://{place}")
        with pytest.raises(AskdirError, match="No Dask scheduler answers"):
            ingest(root, cluster=f"tcp://{place}")
    assert ingest(root).search("limit")[0].path == "a.txt"

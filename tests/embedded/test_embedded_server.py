"""The server and its model files. The smallest SmolLM2 stands in for the default one, which takes the same path."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

from askdir.agent.embedded import convert, serve, weights
from askdir.storage import AskdirError, Settings

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
HELLO = {
    "messages": [{"role": "user", "content": "What is the capital of France?"}],
    "max_tokens": 12,
    "temperature": 0,
}


def chat(server, key):
    headers = {"Authorization": f"Bearer {key}"}
    return httpx.post(f"{server.url}/chat/completions", json=HELLO, headers=headers, timeout=120, trust_env=False)


def test_the_server_is_on_loopback_and_answers_only_with_its_key(capfd):
    settings = Settings(model=str(weights.locate(SMALL)))
    capfd.readouterr()
    server = serve(settings)
    assert server.url.startswith("http://127.0.0.1:")
    assert chat(server, "wrong").status_code == 401
    assert "Paris" in chat(server, server.key).json()["choices"][0]["message"]["content"]
    assert server.key not in repr(server) + str(server.process.args)
    assert serve(settings) is server
    assert capfd.readouterr() == ("", "")
    server.stop()


def test_a_server_that_died_is_started_again():
    serve(Settings(model=SMALL)).stop()
    server = serve(Settings(model=SMALL))
    assert chat(server, server.key).status_code == 200
    server.stop()


def test_the_server_ends_when_its_parent_is_killed():
    program = (
        "from askdir.agent.embedded import serve; from askdir.storage import Settings; "
        f"print(serve(Settings(model={SMALL!r})).url, flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        health = parent.stdout.readline().decode().strip() + "/health"
        assert httpx.get(health, trust_env=False).status_code == 200
        parent.send_signal(signal.SIGKILL)
    with pytest.raises(httpx.TransportError):
        for _ in range(300):
            httpx.get(health, trust_env=False)
            time.sleep(0.1)


@pytest.mark.parametrize(
    ("content", "message"), [(b"<html>", "is not a GGUF file"), (b"GGUF\3\0\0\0" + b"\1" * 40, "could not load")]
)
def test_a_bad_file_is_refused_in_one_line(tmp_path, content, message):
    (tmp_path / "bad.gguf").write_bytes(content)
    with pytest.raises(AskdirError, match=message) as refusal:
        serve(Settings(model=str(tmp_path / "bad.gguf")))
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("model", ["gpt-4o", "missing.gguf", "models/missing.gguf", "/no/such/file.gguf", "."])
def test_a_name_that_is_no_model_points_to_the_endpoint_setting(model):
    with pytest.raises(AskdirError, match=r"neither a GGUF file nor a hub name.*--base-url"):
        weights.locate(model)


@pytest.mark.parametrize(
    "model",
    [
        "acme/tiny-GGUF",
        "acme/tiny-GGUF:q4_k_m",
        "acme/tiny-GGUF/tiny-Q4_K_M.gguf",
        "hf.co/acme/tiny-GGUF:Q4_K_M",
        "https://huggingface.co/acme/tiny-GGUF/resolve/main/tiny-Q4_K_M.gguf?download=true",
    ],
)
def test_a_hub_name_finds_its_downloaded_file_without_the_network(model, tmp_path, monkeypatch):
    repo, commit = tmp_path / "models--acme--tiny-GGUF", "a" * 40
    (repo / "snapshots" / commit).mkdir(parents=True)
    (repo / "refs").mkdir()
    (repo / "refs" / "main").write_text(commit)
    for name in ("tiny-Q8_0.gguf", "tiny-Q4_K_M.gguf"):
        (repo / "snapshots" / commit / name).touch()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert weights.locate(model) == repo / "snapshots" / commit / "tiny-Q4_K_M.gguf"


@pytest.mark.parametrize(("model", "said"), [(SMALL, "(0.3 GB, once)"), ("acme/tiny-GGUF", "")])
def test_a_failed_download_is_one_line(model, said, tmp_path):
    program = (
        "import sys; from askdir.agent.embedded.weights import locate, AskdirError\n"
        f"try: locate({model!r})\nexcept AskdirError as error: print(error)"
    )
    empty = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", program], env=os.environ | empty, capture_output=True, text=True)
    (line,) = done.stdout.splitlines()
    assert model in line and "connection" in line
    assert said in done.stderr


def test_conversion_happens_once_and_a_broken_one_leaves_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path)

    def fill_the_disk(sources, target):
        Path(target).write_bytes(b"GGUF")
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(AskdirError, match="No space left"):
        patch.setattr(convert, "convert", fill_the_disk)
        weights.locate(SMALL)
    assert [file for file in (tmp_path / "models").iterdir() if file.suffix != ".lock"] == []
    capsys.readouterr()
    assert weights.locate(SMALL) == weights.locate(SMALL)
    assert capsys.readouterr().err.count("Converting Hugging") == 1

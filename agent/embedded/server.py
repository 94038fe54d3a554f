"""One llama.cpp server for each model that this process uses, on loopback, behind a key of its own."""

import atexit
import json
import secrets
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock

from ...storage import AskdirError, Settings
from ...storage.processes import cores
from .weights import DEFAULT, locate

# Memory for the window is taken at the start (0.8 GB), and a CPU needs minutes to read this much.
WINDOW = 4096
HERE = Path(__file__).parent


@dataclass(frozen=True)
class Server:
    """A running server, with what an OpenAI client needs to reach it."""

    url: str
    key: str = field(repr=False)
    model: str
    context_window: int
    process: subprocess.Popen[str] = field(repr=False)

    def stop(self) -> None:
        self.process.kill()
        self.process.communicate()


_servers: dict[tuple[str, int], Server] = {}
_starting = Lock()


def serve(settings: Settings) -> Server:
    """The server for these settings, started if it is not running. It ends when this process does."""
    model = settings.model if settings.model and settings.model != "auto" else DEFAULT
    window = WINDOW if settings.context_window == Settings.context_window else settings.context_window
    with _starting:
        server = _servers.get((model, window))
        if server is None or server.process.poll() is not None:
            server = _servers[model, window] = _start(model, window)
            atexit.register(server.stop)
        return server


def _start(model: str, window: int) -> Server:
    file, key = locate(model), secrets.token_urlsafe(32)
    # On a larger machine, half of the cores are usually hyperthreads or efficiency cores, which only hold it up.
    threads = min(cores(), max(4, cores() // 2), 16)
    orders = {"file": str(file), "template": _template(file), "context_window": window, "key": key, "threads": threads}
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [sys.executable, "-P", HERE / "process.py"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            # Ctrl-C at the terminal stops an answer, not the model.
            start_new_session=True,
        )
        assert process.stdin and process.stdout
        # The key goes through a pipe, since other users can read a command line.
        print(json.dumps(orders), file=process.stdin, flush=True)
        if address := process.stdout.readline().strip():
            return Server(f"{address}/v1", key, model, window, process)
        process.communicate()
        log.seek(0)
        errors = [line for line in log.read().decode(errors="replace").splitlines() if "error" in line.lower()]
    cause = errors[0].rpartition("error loading model: ")[2] if errors else f"exit code {process.returncode}"
    raise AskdirError(f"llama.cpp could not load {file}: {cause}. Replace the file, or choose another --model.")


def _template(file: Path) -> str:
    """Ours, for a ChatML model whose own chat template ignores tools; else nothing, which keeps its own."""
    # gguf.GGUFReader would take seconds, as it parses the whole vocabulary.
    with file.open("rb") as stream:
        head = stream.read(32 << 20)
    if not head.startswith(b"GGUF"):
        raise AskdirError(f"{file} is not a GGUF file. Choose another --model.")
    field = head.partition(b"tokenizer.chat_template\x08\0\0\0")[2]
    own = field[8 : 8 + int.from_bytes(field[:8], "little")]
    if b"tools" in own or (own and b"<|im_start|>" not in own):
        return ""
    return (HERE / "template.jinja").read_text(encoding="utf-8")

"""Wall-clock time of calls and of whole processes, and the machine that they ran on."""

import os
import platform
import re
import subprocess
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


def seconds(function: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def run(*command: object, offline: bool = True) -> tuple[float, str]:
    """The seconds that a command took, and what it printed."""
    start = time.perf_counter()
    done = _finish(command, offline=offline)
    taken = time.perf_counter() - start
    if done.returncode:
        raise SystemExit(f"{' '.join(done.args)} failed:\n{done.stderr}")
    return taken, done.stdout


def until_first_request(*command: object) -> float:
    """The seconds until a command, given `--base-url`, sends that loopback endpoint a request."""
    arrivals: list[float] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            arrivals.append(time.perf_counter())
            # No client retries a 400, so the process ends at once.
            self.send_error(400)

        def log_message(self, format: str, *args: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        start = time.perf_counter()
        done = _finish((*command, "--base-url", f"http://127.0.0.1:{server.server_port}/v1"), offline=True)
        server.shutdown()
    if not arrivals:
        raise SystemExit(f"{' '.join(done.args)} made no request:\n{done.stderr}")
    return arrivals[0] - start


def hardware() -> str:
    about = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", about.read_text()) if about.exists() else None
    processor = named[1] if named else platform.processor()
    return f"{processor}, {os.cpu_count()} cores, {platform.system()} on {platform.machine()}"


def _finish(command: tuple[object, ...], *, offline: bool) -> subprocess.CompletedProcess[str]:
    # Offline, no system is charged for asking the hub whether its model has changed.
    environment = os.environ | ({"HF_HUB_OFFLINE": "1"} if offline else {})
    # Without cached bytecode each start would compile its imports, which costs the plain stack most.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    return subprocess.run(
        [str(part) for part in command], stdin=subprocess.DEVNULL, capture_output=True, text=True, env=environment
    )

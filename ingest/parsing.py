"""Reading files in worker processes, so that a parser's crash or hang costs only its file."""

import contextlib
import faulthandler
import os
import pickle
import subprocess
import sys
import time
from pathlib import Path
from queue import Empty, SimpleQueue

from ..storage import Document, Unreadable

SECONDS = 120
# Enough for OCR, which takes seconds for a scanned page of 40 kB.
SECONDS_PER_MB = 300
MOST_SECONDS = 3600


class Parsers:
    """Worker processes, started as threads ask for them."""

    def __init__(self) -> None:
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
        self._started: list[subprocess.Popen[bytes]] = []
        self._closed = False

    def read(self, file: Path) -> Document:
        limit = min(SECONDS + SECONDS_PER_MB * file.stat().st_size / 2**20, MOST_SECONDS)
        # A worker can be killed from outside, so a file is blamed only for a second death.
        for take in (self._take, self._start):
            worker, began = take(), time.monotonic()
            assert worker.stdin and worker.stdout
            try:
                pickle.dump((file, limit), worker.stdin)
                worker.stdin.flush()
                result: Document | Exception = pickle.load(worker.stdout)
            except (EOFError, OSError, pickle.UnpicklingError):
                _end(worker)
                if time.monotonic() - began >= limit:
                    raise Unreadable(
                        f"too large: reading it took over {limit:.0f} s. Split it or save it anew."
                    ) from None
                continue
            self._idle.put(worker)
            if isinstance(result, Exception):
                raise result
            return result
        raise Unreadable("damaged: it crashed its reader. Open it and save it anew.")

    def close(self) -> None:
        self._closed = True
        for worker in self._started:
            _end(worker)

    def _take(self) -> subprocess.Popen[bytes]:
        try:
            return self._idle.get_nowait()
        except Empty:
            return self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        if self._closed:
            raise InterruptedError
        # multiprocessing would run the user's script again in each worker. -P keeps the working directory
        # off the import path, and a session of its own keeps Ctrl-C from looking like a crash.
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
        pipe = subprocess.PIPE
        worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True)
        self._started.append(worker)
        return worker


def _end(worker: subprocess.Popen[bytes]) -> None:
    worker.kill()
    worker.wait()
    for pipe in filter(None, (worker.stdin, worker.stdout)):
        with contextlib.suppress(OSError):
            pipe.close()


def serve() -> None:
    """A worker's life: read each file that is asked for, until its parent goes."""
    from .readers import read

    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not mix with the results
    while True:
        file, limit = pickle.load(sys.stdin.buffer)
        # This watchdog needs no GIL and no parent, so it also ends a native loop in an orphan.
        faulthandler.dump_traceback_later(limit, exit=True)
        try:
            result = read(file)
        except (Unreadable, OSError) as error:
            result = error
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(result, results)
        results.flush()

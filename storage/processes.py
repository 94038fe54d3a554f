"""Calls in worker processes, for native code that may crash, or ignore every request to stop."""

import contextlib
import faulthandler
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

from .errors import AskdirError

Result = TypeVar("Result")


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Crashed(Exception):
    """The worker died during a call."""


class TooSlow(Exception):
    """The call was stopped at its time limit."""


class Processes:
    """Workers that import `module`, started as threads need them. They end when this process does."""

    def __init__(self, module: str) -> None:
        # multiprocessing would run the user's script again in each worker. -P keeps the working directory, which
        # may be the documents' folder, off the import path.
        self._command = [sys.executable, "-P", "-c", f"import {module}; from {__name__} import serve; serve()"]
        self._idle: list[subprocess.Popen[bytes]] = []
        self._all: set[subprocess.Popen[bytes]] = set()
        self._closed = False

    def call(self, function: Callable[..., Result], *arguments: object, seconds: float) -> Result:
        """The function's result. An AskdirError or OSError that it raises is raised here."""
        worker, began = self._take(), time.monotonic()
        assert worker.stdin and worker.stdout
        try:
            pickle.dump((function, arguments, seconds), worker.stdin)
            worker.stdin.flush()
            result, error = pickle.load(worker.stdout)
        except BaseException as failure:
            self._end(worker)
            if not isinstance(failure, EOFError | OSError | pickle.UnpicklingError):
                raise
            raise (TooSlow if time.monotonic() - began >= seconds else Crashed) from None
        self._idle.append(worker)
        if error:
            raise error
        return result

    def start_early(self, count: int = 1) -> None:
        """Let workers load while the caller does something else."""
        self._idle += [self._take() for _ in range(count)]

    def close(self) -> None:
        self._closed = True
        for worker in list(self._all):
            self._end(worker)

    def _take(self) -> subprocess.Popen[bytes]:
        if self._closed:
            raise InterruptedError
        with contextlib.suppress(IndexError):
            while (worker := self._idle.pop()).poll() is not None:
                self._end(worker)
            return worker
        # In a session of its own, Ctrl-C at the terminal does not look like a crash.
        worker = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._all.add(worker)
        return worker

    def _end(self, worker: subprocess.Popen[bytes]) -> None:
        self._all.discard(worker)
        worker.kill()
        worker.wait()
        for pipe in filter(None, (worker.stdin, worker.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()


def serve() -> None:
    """A worker's life: make each call that is asked for, until its input ends."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not mix with the replies
    while True:
        function, arguments, seconds = pickle.load(sys.stdin.buffer)
        # This watchdog needs no GIL and no parent, so it also ends a native loop in an orphan.
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            reply: Any = function(*arguments), None
        except (AskdirError, OSError) as error:
            reply = None, error
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(reply, replies)
        replies.flush()

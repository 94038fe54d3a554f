"""Between sync and async code: one background loop, and threads that never hold up the exit."""

import asyncio
import contextvars
import os
import queue
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from concurrent.futures import Future
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")
STOP_SECONDS = 5

_loops: list[asyncio.AbstractEventLoop] = []
_lock = threading.Lock()
_waiting = contextvars.ContextVar["queue.SimpleQueue[Any] | None"]("waiting", default=None)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_loops.clear)


@dataclass(frozen=True)
class _Errand:
    function: Callable[[], Any]
    future: Future[Any]

    def run(self, caught: type[BaseException]) -> None:
        if self.future.set_running_or_notify_cancel():
            try:
                self.future.set_result(self.function())
            except caught as error:
                # An asyncio future refuses StopIteration, and SystemExit would end its loop.
                plain = isinstance(error, Exception) and not isinstance(error, StopIteration)
                self.future.set_exception(error if plain else RuntimeError(repr(error)))


def submit(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    """Start a coroutine on the background loop."""
    with _lock:
        if not _loops:
            _loops.append(asyncio.new_event_loop())
            threading.Thread(target=_loops[0].run_forever, name="askdir-loop", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(coroutine, _loops[0])


def wait(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine to its end from sync code, also where an event loop is running."""

    async def once() -> AsyncGenerator[T]:
        yield await coroutine

    return list(iterate(once()))[-1]


def iterate(items: AsyncGenerator[T]) -> Generator[T]:
    """Follow an async generator from sync code. Closing this one, or Ctrl-C, cancels it."""
    if threading.current_thread().name == "askdir-loop":
        raise RuntimeError("A sync askdir call inside an async tool would wait for itself. Await its twin.")
    inbox = queue.SimpleQueue[Any]()
    ended = threading.Event()

    async def pump() -> None:
        _waiting.set(inbox)
        try:
            async with aclosing(items):
                async for item in items:
                    inbox.put(item)
        finally:
            ended.set()
            inbox.put(ended)

    future = submit(pump())
    try:
        while (item := inbox.get()) is not ended:
            if isinstance(item, _Errand):
                item.run(Exception)
            else:
                yield item
        future.result()
    finally:
        future.cancel()
        ended.wait(STOP_SECONDS)


async def in_caller(function: Callable[..., T], *args: Any) -> T:
    """Run a function in the thread that waits for this work, which is the one that can prompt the user."""
    if (inbox := _waiting.get()) is None:
        return function(*args)
    inbox.put(errand := _Errand(lambda: function(*args), Future()))
    return await asyncio.wrap_future(errand.future)


async def in_thread(function: Callable[..., T], *args: Any) -> T:
    """Run a blocking function in a daemon thread. Python joins an executor's threads at exit, stuck or not."""
    context = contextvars.copy_context()
    errand = _Errand(lambda: context.run(function, *args), Future())
    threading.Thread(target=errand.run, args=(BaseException,), daemon=True).start()
    return await asyncio.wrap_future(errand.future)

"""One limit on requests a minute for each endpoint, shared by all agents, threads and loops of the process."""

import asyncio
import threading
import time
from collections import defaultdict, deque
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager

WINDOW = 60.0


class _Window:
    """A request counts from when it leaves until a minute after it is known to have arrived.

    Counting a minute from when it leaves would let a slow one share the endpoint's minute with too many.
    """

    def __init__(self) -> None:
        self.under_way: set[object] = set()
        self.arrived = deque[float]()

    def enter(self, request: object, rpm: int) -> float:
        """Count the request and return 0, or else return the seconds to wait."""
        with _lock:
            now = time.monotonic()
            while self.arrived and self.arrived[0] + WINDOW <= now:
                self.arrived.popleft()
            if rpm and len(self.under_way) + len(self.arrived) >= rpm:
                return (self.arrived[0] if self.arrived else now) + WINDOW - now + 0.001
            self.under_way.add(request)
            return 0

    def leave(self, request: object) -> None:
        with _lock:
            if request in self.under_way:
                self.under_way.remove(request)
                self.arrived.append(time.monotonic())


_windows = defaultdict[str, _Window](_Window)
_lock = threading.Lock()


@asynccontextmanager
async def turn(endpoint: str, rpm: int, notify: Callable[[str], None]) -> AsyncGenerator[Callable[[], None]]:
    """Wait until one more request fits. Call what this yields as soon as the endpoint has begun to answer."""
    with _lock:
        window = _windows[endpoint]
    request = object()
    while pause := window.enter(request, rpm):
        if pause > 2:
            notify(f"Waiting {pause:.0f} s: rpm allows {rpm} requests a minute.")
        await asyncio.sleep(pause)
    try:
        yield lambda: window.leave(request)
    finally:
        window.leave(request)

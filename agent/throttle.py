"""One limit on requests a minute for each endpoint, shared by all agents, threads and loops of the process."""

import asyncio
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable

# A second more than a minute, since requests do not all take equally long to arrive.
WINDOW = 61.0

_sent: defaultdict[str, deque[float]] = defaultdict(deque)
_lock = threading.Lock()


async def take_turn(endpoint: str, rpm: int, notify: Callable[[str], None]) -> None:
    """Wait until one more request fits into the window, and count it."""
    told = False
    while (pause := _pause(endpoint, rpm)) > 0:
        if pause > 1 and not told:
            told = True
            notify(f"Waiting {pause:.0f} s: rpm allows {rpm} requests a minute.")
        await asyncio.sleep(pause)


def _pause(endpoint: str, rpm: int) -> float:
    with _lock:
        sent, now = _sent[endpoint], time.monotonic()
        while sent and sent[0] <= now - WINDOW:
            sent.popleft()
        if rpm and len(sent) >= rpm:
            return max(sent[-rpm] + WINDOW - now, 0.001)
        sent.append(now)
        return 0

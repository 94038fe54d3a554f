"""Reading files in worker processes, so that a parser's crash or hang costs only its file."""

from pathlib import Path

from ..storage import Document, Unreadable
from ..storage.processes import Crashed, Processes, TooSlow
from . import readers

SECONDS = 120
# Enough for OCR, which takes seconds for a scanned page of 40 kB.
SECONDS_PER_MB = 300
MOST_SECONDS = 3600


class Parsers(Processes):
    def __init__(self) -> None:
        super().__init__(readers.__name__)

    def read(self, file: Path) -> Document:
        limit = min(SECONDS + SECONDS_PER_MB * file.stat().st_size / 2**20, MOST_SECONDS)
        # A worker can be killed from outside, so a file is blamed only for a second death.
        for _ in range(2):
            try:
                return self.call(readers.read, file, seconds=limit)
            except TooSlow:
                raise Unreadable(f"too large: reading it took over {limit:.0f} s. Split it or save it anew.") from None
            except Crashed:
                continue
        raise Unreadable("damaged: it crashed its reader. Open it and save it anew.")

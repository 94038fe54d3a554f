"""Following a folder as it changes."""

import threading
from collections.abc import Iterator
from pathlib import Path

from ..storage import Index
from .syncing import Report, sync

# Network drives send no events, so the folder is also looked at this often.
RESCAN_MILLISECONDS = 30_000
FIRST_MILLISECONDS = 300


def watch(index: Index, *, stop: threading.Event | None = None) -> Iterator[Report]:
    """Sync whenever the folder changes, until `stop` is set, and give a report of each sync that changed anything."""
    import watchfiles

    def concerns_us(_: watchfiles.Change, path: str) -> bool:
        return not Path(path).is_relative_to(index.storage)

    events = watchfiles.watch(  # pyright: ignore[reportUnknownMemberType]
        index.folder,
        watch_filter=concerns_us,
        stop_event=stop,
        rust_timeout=FIRST_MILLISECONDS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    skipped = None
    # The first turn always syncs: the folder may have changed before the watcher was ready.
    quiet = RESCAN_MILLISECONDS
    for changes in events:
        quiet += FIRST_MILLISECONDS
        if changes or quiet >= RESCAN_MILLISECONDS:
            quiet, report = 0, sync(index, progress=False)
            if report.added or report.updated or report.removed or skipped not in (None, report.skipped):
                yield report
            skipped = report.skipped

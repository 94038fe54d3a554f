"""A folder becomes pages, tables and chunks, and stays in sync with its index."""

from .syncing import Report, Skipped, ingest, sync
from .watching import watch

__all__ = ["Report", "Skipped", "ingest", "sync", "watch"]

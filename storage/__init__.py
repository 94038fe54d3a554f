"""The index of a folder: its catalog, vectors, keywords and tables."""

from .errors import AskdirError, Unreadable
from .index import Index, forget
from .records import Column, Document, File, Hit, Page, StoredTable, Table
from .rows import Rows
from .settings import Settings, load_settings

__all__ = [
    "AskdirError",
    "Column",
    "Document",
    "File",
    "Hit",
    "Index",
    "Page",
    "Rows",
    "Settings",
    "StoredTable",
    "Table",
    "Unreadable",
    "forget",
    "load_settings",
]

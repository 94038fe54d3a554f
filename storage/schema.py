"""The catalog's tables, and opening its file."""

import sqlite3
from pathlib import Path

from .errors import AskdirError
from .layout import FORMAT_VERSION

# Ids are never reused and rows never change their content, so `changes` only needs to say which ids came or went.
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS files (
    id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT NOT NULL UNIQUE, digest TEXT NOT NULL,
    pages INTEGER NOT NULL, chunks INTEGER NOT NULL, reason TEXT, stamp TEXT NOT NULL, reader TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    key BLOB NOT NULL, page INTEGER, heading TEXT NOT NULL, header TEXT NOT NULL, text TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS chunks_by_file ON chunks (file);
CREATE INDEX IF NOT EXISTS chunks_by_key ON chunks (key);
CREATE TABLE IF NOT EXISTS vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key BLOB NOT NULL UNIQUE, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS tables (
    file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE, sheet TEXT, rows INTEGER NOT NULL,
    columns TEXT NOT NULL, notes TEXT NOT NULL, parquet TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS tables_by_file ON tables (file);
CREATE TABLE IF NOT EXISTS released (key BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS changes (kind TEXT, id INTEGER, PRIMARY KEY (kind, id)) WITHOUT ROWID;
CREATE TRIGGER IF NOT EXISTS file_came AFTER INSERT ON files
    BEGIN INSERT INTO changes VALUES ('file', new.id); END;
CREATE TRIGGER IF NOT EXISTS file_went AFTER DELETE ON files
    BEGIN INSERT INTO changes VALUES ('old file', old.id); END;
CREATE TRIGGER IF NOT EXISTS vector_came AFTER INSERT ON vectors
    BEGIN INSERT INTO changes VALUES ('vector', new.id); END;
CREATE TRIGGER IF NOT EXISTS vector_went AFTER DELETE ON vectors
    BEGIN INSERT INTO changes VALUES ('old vector', old.id); END;
CREATE TRIGGER IF NOT EXISTS chunk_went AFTER DELETE ON chunks
    BEGIN INSERT OR IGNORE INTO released VALUES (old.key); END;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


def connect(file: Path) -> sqlite3.Connection:
    """Open the catalog, or create it, in a directory that only this user can enter."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not file.exists():
        file.touch(mode=0o600)
    db = sqlite3.connect(file, timeout=600)
    version = db.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise AskdirError(
            f"The index in {file.parent} has format {version}, and this askdir reads up to {FORMAT_VERSION}. "
            "Upgrade askdir."
        )
    if version == 0:
        db.executescript(_SCHEMA)
    # With a rollback journal and secure_delete, deleted text is overwritten when its transaction ends.
    db.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA cache_size = -65536;")
    return db

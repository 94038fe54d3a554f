"""A large CSV file: askdir's ingest and sum beside DuckDB's own load and query.

python benchmarks/tables.py [--rows 1000000] [--repeats 5]
"""

import argparse
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

import duckdb
from timing import hardware, run, seconds

from askdir.ingest import ingest, sync
from askdir.ingest.readers import read

ASKDIR = Path(sys.executable).with_name("askdir")
SUM = "SELECT sum(amount) FROM ledger"
LEDGER = """
    SELECT range + 1 AS id, DATE '2020-01-01' + (hash(range) % 1500)::INT AS date,
        'Employee ' || hash(range * 3) % 400 AS employee,
        ['travel', 'hotel', 'meals', 'software', 'equipment'][1 + (hash(range * 5) % 5)::INT] AS category,
        'Vendor ' || hash(range * 7) % 5000 AS vendor, (hash(range * 11) % 200000 / 100)::DECIMAL(9, 2) AS amount,
        ['approved', 'pending', 'rejected'][1 + range % 3] AS status
    FROM range({rows})
"""
# What is compared: a label, askdir's measure and DuckDB's.
PAIRS = [
    ("Ingest, whole process", "ingest process", "load process"),
    ("Sync of the new file, warm process", "sync", "load to file"),
    ("Reading and typing alone", "read", "load to memory"),
    ("Sum, whole process", "sql process", "query process"),
    ("Sum, warm, beside DuckDB on the CSV", "sql", "query csv"),
    ("Sum, warm, beside DuckDB on its own table", "sql", "query table"),
]


def duckdb_process(database, query):
    return run(
        sys.executable, "-c", f"import duckdb; print(duckdb.connect({str(database)!r}).execute({query!r}).fetchall())"
    )


def load(database, query):
    with duckdb.connect(database) as connection:
        connection.execute(query)


def measure(file, scratch, exact):
    """One round of every measure."""
    create = f"CREATE TABLE ledger AS FROM read_csv('{file}')"
    times = {}
    times["load process"], _ = duckdb_process(scratch / "one.duckdb", create)
    times["ingest process"], _ = run(ASKDIR, "ingest", file.parent, "--storage", scratch / "cold")
    times["query process"], _ = duckdb_process(scratch / "one.duckdb", SUM)
    times["sql process"], _ = run(ASKDIR, "sql", file.parent, SUM, "--json", "--no-sync", "--storage", scratch / "cold")
    times["load to file"] = seconds(load, scratch / "two.duckdb", create)
    times["load to memory"] = seconds(load, ":memory:", create)
    times["read"] = seconds(read, file)

    folder = scratch / "folder"
    folder.mkdir()
    (folder / "note.txt").write_text("The ledger follows.")
    index = ingest(folder, storage=scratch / "warm", progress=False)
    shutil.copy(file, folder)
    times["sync"] = seconds(lambda: sync(index, progress=False))
    if index.sql(SUM).rows != exact:
        raise SystemExit("The sum is wrong.")
    times["sql"] = median(seconds(index.sql, SUM) for _ in range(9))
    with duckdb.connect(scratch / "two.duckdb") as connection:
        times["query table"] = median(seconds(lambda: connection.execute(SUM).fetchall()) for _ in range(9))
        times["query csv"] = seconds(lambda: connection.execute(f"SELECT sum(amount) FROM '{file}'").fetchall())
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    rounds = defaultdict(list)
    with tempfile.TemporaryDirectory() as root:
        file = Path(root, "ledger.csv")
        ledger = LEDGER.format(rows=options.rows)
        duckdb.execute(f"COPY ({ledger}) TO '{file}'")
        exact = duckdb.execute(f"SELECT sum(amount) FROM ({ledger})").fetchall()
        print(f"{options.rows:,} rows, {file.stat().st_size / 1e6:.0f} MB; DuckDB {duckdb.__version__}; {hardware()}")
        for _ in range(options.repeats):
            with tempfile.TemporaryDirectory() as scratch:
                for name, taken in measure(file, Path(scratch), exact).items():
                    rounds[name].append(taken)
    print(f"\n| Median of {options.repeats} | askdir | DuckDB | Ratio |\n|---|---|---|---|")
    for label, *names in PAIRS:
        ours, theirs = (median(rounds[name]) for name in names)
        print(f"| {label} | {ours:.3f} s | {theirs:.3f} s | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main()

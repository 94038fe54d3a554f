"""The folder's tables, and SQL over them."""

import math
from decimal import Decimal
from typing import Any

import click

from ...storage.shortening import some
from ..options import folder_options, json_option, open_index
from ..terminal import plain, print_json, print_table

SHOWN_ROWS = 1000


@click.command("tables")
@folder_options
@click.argument("name", required=False)
@json_option
def tables_command(name: str | None, as_json: bool, **options: Any) -> None:
    """List the tables that SQL can query, or describe the table NAME."""
    from ...storage.tables import describe, find_table, list_tables

    index = open_index(options)
    tables = [find_table(index, name)] if name else list_tables(index)
    if as_json:
        keys = ("name", "path", "sheet", "rows", "columns", "notes")
        print_json([{key: getattr(table, key) for key in keys} for table in tables])
    elif name:
        click.echo(plain(describe(tables[0])))
    elif tables:
        rows = ((t.name, t.origin, f"{t.rows:,}", ", ".join(c.name for c in t.columns)) for t in tables)
        print_table(["table", "from", "rows", "columns"], rows)
        if noted := [table.name for table in tables if table.notes]:
            hint = f"There are notes on {some(noted, 5)}. See them with: askdir tables DIR NAME"
            click.echo(plain(hint), err=True)
    else:
        click.echo("The folder holds no CSV file or workbook with a table.", err=True)


@click.command("sql")
@folder_options
@click.argument("sql")
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV in which a spreadsheet runs no formula.")
def sql_command(sql: str, as_json: bool, as_csv: bool, **options: Any) -> None:
    """Run one read-only DuckDB query over the folder's tables."""
    from ...storage.sql import run_sql
    from ...storage.sql_process import engines

    if as_json and as_csv:
        raise click.UsageError("Give --json or --csv, not both.")
    engines.start_early()
    result = run_sql(open_index(options), sql, first=None if as_json or as_csv else SHOWN_ROWS)
    if as_json:
        rows = [[_json_value(value) for value in row] for row in result.rows]
        print_json({"columns": result.columns, "rows": rows, "notes": result.notes})
        return
    if as_csv:
        click.echo(plain(result.to_csv()), nl=False)
    else:
        print_table(result.columns, result.rows)
    for note in result.notes:
        click.echo(plain(note), err=True)


def _json_value(value: object) -> object:
    """A number stays a number, unless JSON or its readers' floats would change it."""
    if isinstance(value, Decimal) and Decimal(repr(float(value))) == value:
        return float(value)
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value

"""Turning a text, or every document of a folder, into the fields of a schema."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ...storage.progress import progress_bar
from ..agent_options import BUDGET_SETTINGS, ENDPOINT_SETTINGS
from ..memory import long_lived
from ..options import INDEX_SETTINGS, config_option, json_option, open_index, setting_options, settings_from
from ..terminal import plain, print_json

SHOWN_FAILURES = 20


@click.command("extract")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
@click.option("--schema", metavar="FILE", required=True, type=Path, help="A JSON Schema of the fields.")
@click.option("--table", metavar="NAME", help="The table that gets a row for each document of DIR.")
@click.option("--glob", metavar="PATTERN", default="*", help="Only these documents, such as 'invoices/*.pdf'.")
@click.option("--text", help="Extract from this text (- for standard input), and print the fields as JSON.")
@click.option("--no-sync", is_flag=True, help="Use the index as it is, without syncing it.")
@setting_options(*INDEX_SETTINGS, *ENDPOINT_SETTINGS, *BUDGET_SETTINGS)
@config_option
@json_option
def extract_command(
    schema: Path, table: str | None, glob: str, text: str | None, as_json: bool, **options: Any
) -> None:
    """Turn each document of DIR into a row of a table, or one --text into JSON."""
    if (text is None) == (table is None) or (table is not None and options["folder"] is None):
        raise click.UsageError("Give DIR with --table NAME, or else --text.")
    with long_lived():
        from ...agent.extraction.folder import extract_table
        from ...agent.extraction.text import extract, load_schema

    fields = load_schema(schema)
    if table is None:
        given: str = sys.stdin.read() if text == "-" else text or ""
        print_json(extract(given, fields, config=options["config"], **asdict(settings_from(options))))
        return

    index = open_index(options)
    with progress_bar("Extracting", None, "documents") as bar:

        def advance(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        report = extract_table(index, fields, table, glob=glob, progress=advance)
    if as_json:
        print_json(report)
    else:
        counts = f"{report.extracted:,} extracted, {report.reused:,} reused, {len(report.failed):,} failed"
        click.echo(f"{report.table}: {counts}. {report.usage}.")
        own = [failure for failure in report.failed if not report.stopped or report.stopped not in failure.reason]
        for failure in own[:SHOWN_FAILURES]:
            click.echo(plain(f"  {failure.path}: {failure.reason}"))
        if own[SHOWN_FAILURES:]:
            click.echo(f"  and {len(own) - SHOWN_FAILURES:,} more, which --json lists.")
    if report.stopped:
        raise click.ClickException(plain(report.stopped))
    if not report.extracted + report.reused:
        raise click.ClickException("No document could be extracted.")

"""The commands that keep and read a folder's index: ingest, search, read and forget."""

import contextlib
import textwrap
from typing import TYPE_CHECKING, Any

import click

from ...storage import forget
from ...storage.layout import location
from ..memory import return_large_blocks
from ..options import (
    INDEX_SETTINGS,
    config_option,
    folder_argument,
    folder_options,
    json_option,
    open_index,
    setting_options,
    settings_from,
)
from ..terminal import place, plain, print_json

if TYPE_CHECKING:
    from ...ingest import Report


@click.command("ingest")
@folder_argument
@click.option("--watch", "keep_watching", is_flag=True, help="Go on syncing as files change, until Ctrl-C.")
@click.option("--cluster", metavar="ADDRESS", help="Read and encode on this Dask scheduler's workers.")
@setting_options(*INDEX_SETTINGS)
@config_option
@json_option
def ingest_command(keep_watching: bool, cluster: str | None, as_json: bool, **options: Any) -> None:
    """Index a folder, or bring its index up to date."""
    from ...ingest import sync, watch

    show = print_json if as_json else _print_report
    index = open_index(options | {"no_sync": True})
    show(sync(index, cluster=cluster))
    if keep_watching:
        return_large_blocks()
        click.echo("Watching for changes. Ctrl-C stops.", err=True)
        with contextlib.suppress(KeyboardInterrupt):
            for report in watch(index):
                show(report)


def _print_report(report: "Report") -> None:
    for file in report.skipped:
        click.echo(f"{click.style('Skipped', fg='yellow')} {plain(file.path)}: {plain(file.reason)}")
    click.echo(
        f"Files: {report.added:,} added, {report.updated:,} updated, {report.removed:,} removed, "
        f"{report.unchanged:,} unchanged, {len(report.skipped):,} skipped. "
        f"Chunks: {report.embedded:,} encoded, {report.chunks:,} in all."
    )


@click.command("search")
@folder_options
@click.argument("query")
@click.option("-k", type=click.IntRange(min=1), default=5, show_default=True, help="How many passages.")
@click.option("--path", help="Search only this file, subfolder or glob.")
@json_option
def search_command(query: str, k: int, path: str | None, as_json: bool, **options: Any) -> None:
    """Find the passages that best match a query."""
    hits = open_index(options).search(query, k=k, path=path)
    if as_json:
        print_json(hits)
        return
    for rank, hit in enumerate(hits, 1):
        title = click.style(f"{rank}. {place(hit.path, hit.page)}", bold=True)
        click.echo(title + click.style(f"  {plain(hit.heading)}  ({hit.score:.2f})", dim=True))
        click.echo(textwrap.indent(plain(hit.text), "   ") + "\n")
    if not hits:
        click.echo("No passages found.")


@click.command("read")
@folder_options
@click.argument("path")
@json_option
def read_command(path: str, as_json: bool, **options: Any) -> None:
    """Show what was read from one file."""
    pages = open_index(options).read(path)
    if as_json:
        print_json({"path": path, "pages": pages})
        return
    for page in pages:
        if page.page:
            click.secho(f"--- page {page.page} ---", dim=True)
        click.echo(plain(page.text).rstrip())


@click.command("forget")
@folder_argument
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@setting_options("storage")
@config_option
def forget_command(yes: bool, **options: Any) -> None:
    """Remove all that is stored for a folder, logs included."""
    settings, name = settings_from(options), plain(str(options["folder"]))
    if not location(options["folder"], settings).exists():
        click.echo(f"Nothing is stored for {name}.")
        return
    if not yes:
        click.confirm(f"Remove the index, extracted tables and run logs of {name}? Its files stay.", abort=True)
    forget(options["folder"], settings=settings)
    click.echo(f"Forgot {name}.")

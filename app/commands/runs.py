"""`askdir log` and `askdir replay`."""

from textwrap import indent, shorten
from typing import Any

import click

from ..agent_options import tools_from, tools_option, tools_to_stderr
from ..memory import long_lived
from ..options import folder_options, json_option, open_index
from ..terminal import plain, print_json


@click.command("log")
@folder_options
@click.argument("run_id", required=False)
@click.option("-n", "--limit", type=click.IntRange(min=1), default=20, show_default=True, help="Runs to list.")
@json_option
def log_command(run_id: str | None, limit: int, as_json: bool, **options: Any) -> None:
    """List the runs, or show one. RUN_ID may be a part of an id, or "last"."""
    from ...agent.runlog import list_runs, read_run

    # The log does not depend on what the folder holds today.
    storage = open_index(options | {"no_sync": True}).storage
    if run_id:
        events = read_run(storage, run_id)
        if as_json:
            print_json({"run_id": events[0]["run_id"], "events": events})
        else:
            _print_run(events)
    elif as_json:
        print_json(list_runs(storage, limit=limit))
    elif runs := list_runs(storage, limit=limit):
        # Not a table, which would fold an id that is meant to be copied.
        for run in runs:
            cost = "" if run.cost_usd is None else f"  ${run.cost_usd:.4f}"
            spent = f"{run.calls:>2} calls {run.tokens:>8,} tokens{cost}"
            click.echo(plain(f"{run.run_id}  {run.status:<12} {spent}  {' '.join(run.question.split())[:70]}"))
    else:
        click.echo("No question has been asked of this folder yet.")


@click.command("replay")
@folder_options
@click.argument("run_id")
@tools_option
@click.option("--check", is_flag=True, help="Exit with 1 if anything has changed.")
@json_option
def replay_command(run_id: str, check: bool, as_json: bool, **options: Any) -> None:
    """Repeat a run's retrieval and read-only calls with no model, and report what has changed."""
    with long_lived():
        from ...agent import replay

    with tools_to_stderr():
        tools = tools_from(options)
        result = replay(open_index(options), run_id, tools=tools)
    if as_json:
        print_json(result)
    else:
        for change in result.changed:
            verb = "New" if change.before is None else "No longer found" if change.after is None else "Changed"
            click.secho(plain(f"{verb}: {change.what}{' (cited)' if change.cited else ''}"), bold=True)
            for line in change.diff()[:10]:
                click.secho(f"  {plain(line)[:200]}", fg="green" if line[0] == "+" else "red")
        for call in result.skipped:
            click.echo(plain(f"Not repeated, since {call['reason']}: {call['call']}"))
        stale = "The answer may be stale." if any(c.cited for c in result.changed) else "Nothing that was cited has."
        click.echo(f"{len(result.changed)} changed. {stale}" if result.changed else "Nothing has changed.")
    if check and result.changed:
        raise SystemExit(1)


def _print_run(events: list[dict[str, Any]]) -> None:
    from ...agent.records import Source, Usage, written

    def entry(head: str, text: object = None) -> None:
        click.secho(plain(head), bold=True)
        if text:
            click.echo(indent(plain(str(text)), "  "))

    for event in events:
        match event["event"]:
            case "start":
                entry(f"Run {event['run_id']}, {event['time']}", event["question"])
            case "retrieval":
                passages = (Source(**passage) for passage in event["passages"])
                entry("Retrieved", "\n".join(f"[{p.n}] {p.label}: {shorten(p.text, 90)}" for p in passages))
            case "compaction":
                entry(f"Compacted from {event['before']:,} to {event['after']:,} tokens")
            case "reply":
                said = event["error"] or event["reply"]["text"]
                entry(
                    f"{'Failed' if event['error'] else 'Reply'}: {Usage(**event['usage'])}, {event['seconds']} s", said
                )
            case "call":
                approval = {True: ", approved", False: ", not approved", None: ""}[event["approved"]]
                head = f"Round {event['round']}: {written(event['name'], event['arguments'])}"
                entry(f"{head}: {event['outcome']}{approval}, {event['seconds']} s", event["result"])
            case "end":
                sources = (f"[{source['n']}] {Source(**source).label}" for source in event.get("sources", ()))
                flags = [f"Unverified: {'; '.join(event['unverified'])}"] if event.get("unverified") else []
                entry(
                    f"End: {event['status']}",
                    "\n".join([event.get("text") or event.get("reason", ""), *flags, *sources]),
                )
            case _:
                pass

"""`askdir doctor`."""

from typing import Any

import click

from ..agent_options import ENDPOINT_SETTINGS
from ..options import config_option, json_option, setting_options, settings_from
from ..terminal import plain, print_json


@click.command("doctor")
@setting_options(*ENDPOINT_SETTINGS)
@config_option
@json_option
def doctor_command(as_json: bool, **options: Any) -> None:
    """Try the endpoint, and name the setting that mends each failure."""
    from ...agent.background import iterate
    from ...agent.model.doctor import Finding, examine

    findings: list[Finding] = []
    for finding in iterate(examine(settings_from(options))):
        findings.append(finding)
        if not as_json:
            mark = click.style("ok  ", fg="green") if finding.ok else click.style("FAIL", fg="red")
            click.echo(f"{mark} {finding.check:<15}{finding.seconds:5.1f} s  {plain(finding.detail)}")
            if finding.fix:
                click.echo(f"     {finding.fix}")
    healthy = all(finding.ok for finding in findings)
    if as_json:
        print_json({"ok": healthy, "checks": findings})
    if not healthy:
        raise SystemExit(1)

"""Write docs/reference.md from the code: python docs/make_reference.py"""

import inspect
import re
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path

import click

from askdir.app.cli import main
from askdir.storage import Settings

SETTINGS = {setting.name: setting for setting in fields(Settings)}
OPENING = """# Reference

Generated from the code by `python docs/make_reference.py`.

Exit codes: 0 done (skipped files and `not_found` included), 1 failed or stopped at a limit, 2 wrong usage.
For shell completion, see [ways in](ways-in.md).
"""
ABOUT_SETTINGS = """## Settings

A setting comes from an argument (`--max-rounds`, `max_rounds=`), else from a variable (`ASKDIR_MAX_ROUNDS`), else from
a TOML file (`max_rounds = 4`). That file is `askdir/config.toml` in your config directory (`~/.config` on Linux), or
the one that `--config` names. Nothing is read from the document folder or the working directory.

| Setting | Default | Meaning |
|---|---|---|"""


def command_section(name, command, root):
    context = click.Context(command, parent=root, info_name=name)
    usage = " ".join(command.collect_usage_pieces(context)[1:])
    lines = [f"### askdir {name} {usage}".strip(), "", inspect.cleandoc(command.help).replace("\b\n", ""), ""]
    options = [option for option in command.params if isinstance(option, click.Option)]
    for option in options:
        if option.name not in SETTINGS:
            flags, about = option.get_help_record(context)
            lines.append(f"- `{flags}`: {' '.join(about.split())}")
    if settings := [f"`{option.opts[0]}`" for option in options if option.name in SETTINGS]:
        lines.append(f"- Settings: {', '.join(settings)}")
    return "\n".join(lines) + "\n"


def entry(name, thing, indent=""):
    if is_dataclass(thing) and thing is not Settings:
        shape = f"({', '.join(field.name for field in fields(thing))})"
    elif inspect.isfunction(thing) or ("__init__" in vars(thing) and thing is not Settings):
        kept = [each for each in inspect.signature(thing).parameters.values() if each.name != "self"]
        shape = str(inspect.Signature([each.replace(annotation=each.empty) for each in kept]))
    else:
        shape = ""
    about = " ".join(inspect.cleandoc(thing.__doc__ or "").split("\n\n")[0].split())
    about = "" if about.startswith(f"{name}(") else about
    return f"{indent}- `{name}{re.sub(r'<function.*? at 0x[0-9a-fA-F]+>', '...', shape)}`" + (
        f": {about}" if about else ""
    )


def module_section(name):
    module, lines = import_module(name), [f"### {name}", ""]
    for public in module.__all__:
        thing = getattr(module, public)
        if inspect.isfunction(thing) or inspect.isclass(thing):
            lines.append(entry(public, thing))
        if inspect.isclass(thing):
            methods = [(key, value) for key, value in vars(thing).items() if inspect.isfunction(value)]
            lines += [entry(key, value, "  ") for key, value in methods if not key.startswith("_") and value.__doc__]
    return "\n".join(lines) + "\n"


def reference():
    root = click.Context(main, info_name="askdir")
    commands = [command_section(name, main.get_command(root, name), root) for name in main.list_commands(root)]
    settings = [
        f"| `{name}` | {'' if setting.default is None else setting.default} | {setting.metadata['about']} |"
        for name, setting in SETTINGS.items()
    ]
    modules = [module_section(f"askdir.{name}") for name in ("ingest", "storage", "agent")]
    return "\n".join([OPENING, "## Commands\n", *commands, ABOUT_SETTINGS, *settings, "\n## Python\n", *modules])


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), encoding="utf-8")

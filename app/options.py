"""The options that commands share, and the index that they open."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import click

from ..storage import Settings, load_settings

if TYPE_CHECKING:
    from ..storage import Index

Command = TypeVar("Command", bound=Callable[..., Any])
INDEX_SETTINGS = ("storage", "embedding_model", "device", "chroma_url")
_NOT_NEGATIVE: dict[Any, Any] = {int: click.IntRange(min=0), float: click.FloatRange(min=0)}

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
folder_argument = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
config_option = click.option("--config", metavar="FILE", help="A TOML file of settings.")


def setting_options(*names: str) -> Callable[[Command], Command]:
    """Add an option for each named setting."""
    known = {setting.name: setting for setting in fields(Settings)}

    def decorate(command: Command) -> Command:
        for name in reversed(names):
            setting = known[name]
            default = "" if setting.default is None else f"  [default: {setting.default}]"
            kind = (get_args(setting.type) or (setting.type,))[0]
            flag = "--" + name.replace("_", "-")
            command = click.option(flag, type=_NOT_NEGATIVE.get(kind, kind), help=setting.metadata["about"] + default)(
                command
            )
        return command

    return decorate


def folder_options(command: Command) -> Command:
    """Add DIR and the options of its index. The command hands them on, as `**options`, to `open_index`."""
    no_sync = click.option("--no-sync", is_flag=True, help="Use the index as it is, without syncing it.")
    return folder_argument(no_sync(setting_options(*INDEX_SETTINGS)(config_option(command))))


def settings_from(options: dict[str, Any]) -> Settings:
    """The settings, with those among a command's options on top."""
    given = {setting.name: options.get(setting.name) for setting in fields(Settings)}
    return load_settings(options.get("config"), **given)


def open_index(options: dict[str, Any]) -> "Index":
    """The folder's index, synced unless --no-sync was given. `index.settings` holds all the settings."""
    from ..ingest import sync
    from ..storage import Index

    index = Index(options["folder"], settings=settings_from(options))
    if not options.get("no_sync"):
        sync(index)
    return index

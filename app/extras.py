"""Imports that only an optional extra provides."""

import contextlib
from collections.abc import Generator

from ..storage import AskdirError


@contextlib.contextmanager
def needs_extra(name: str) -> Generator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise AskdirError(f'askdir {name} needs the package {error.name}. Run: pip install "askdir[{name}]"') from None

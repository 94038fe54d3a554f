"""The errors that users are meant to read."""

from collections.abc import Generator
from contextlib import contextmanager


class AskdirError(Exception):
    """Something that the user can mend. The message is one line: the thing, the cause and the way out."""


class Unreadable(AskdirError):
    """A file that cannot be indexed. The message is the reason, without the file's name.

    It starts with its kind: locked, damaged, unsupported, too large, needs OCR or empty.
    """


def first_line(error: BaseException) -> str:
    """A library's error as a cause that fits into one of our sentences."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")


@contextmanager
def needs_extra(extra: str, feature: str) -> Generator[None]:
    """Put around the imports that only an extra provides."""
    try:
        yield
    except ImportError as error:
        raise AskdirError(f'{feature} needs the package {error.name}. Run: pip install "askdir[{extra}]"') from None

"""The files of a folder, less those that are left out."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from ..storage import AskdirError, Unreadable

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MOST_BYTES = 512 * 2**20
MOST_DEPTH = 100
IGNORE_FILES = (".gitignore", ".askdirignore")

_CLUTTER = re.compile(r"\..*|~\$.*|thumbs\.db|desktop\.ini|__pycache__|__macosx", re.I | re.S)
CREDENTIALS = re.compile(
    r""".*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|env|tfstate|tfvars)
      | id_(rsa|dsa|ecdsa|ed25519)(_[^.]*)? | _?netrc | kubeconfig | htpasswd | pgpass(\.conf)?
      | (.*[-_.])?(credentials?|secrets?|access_?keys)(\.(json|ya?ml|toml|ini|cfg|conf|xml|csv|properties))?
      | (.*[-_. ])?passwords\.(csv|json)
      | (credentials|secrets|passwords)\.txt | (client_secret.*|service[-_]account.*|token)\.json""",
    re.I | re.X | re.S,
)


@dataclass(frozen=True)
class Entry:
    """A file at `location`, known as `path`. `stamp` changes when it does; `reason` says why it is not to be read."""

    path: str
    location: str
    stamp: str = ""
    changed_ns: int = 0
    reason: str | None = None


@dataclass(frozen=True)
class _Rules:
    """One ignore file, which lies in the subfolder `prefix`. `asked` are left-out names that it brings back."""

    prefix: str
    patterns: "GitIgnoreSpec"
    asked: list[str]


def walk(folder: Path, *, leave_out: Path) -> list[Entry]:
    """Every file below the folder, but for those below `leave_out`."""
    entries = list(_walk(str(folder), "", [], str(leave_out)))
    readable = {entry.location: entry for entry in entries if entry.reason is None}
    # A link is followed only to a file that is read anyway, so that it cannot bring in what is left out.
    return [
        replace(readable[entry.location], path=entry.path) if entry.location in readable and entry.reason else entry
        for entry in entries
    ]


def stamp(status: os.stat_result) -> str:
    # ctime moves even when an editor restores the modification time.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def denied(error: OSError) -> str:
    return f"locked: it cannot be opened ({error.strerror}). Check its permissions."


def _walk(directory: str, prefix: str, rules: Sequence[_Rules], leave_out: str) -> Iterator[Entry]:
    with os.scandir(directory) as listing:
        found = {item.name: item for item in listing}
    rules = [
        *rules,
        *(_rules(found[name], prefix) for name in IGNORE_FILES if name in found and found[name].is_file()),
    ]
    for name, item in sorted(found.items()):
        path = prefix + os.fsencode(name).decode(errors="backslashreplace")
        try:
            is_folder = item.is_dir(follow_symlinks=False)
            ignored, wanted = _verdict(path + "/" * is_folder, rules)
            if ignored or item.path == leave_out or (_CLUTTER.fullmatch(name) and not wanted):
                continue
            if not is_folder:
                yield _file(item, path, wanted=wanted)
            elif prefix.count("/") < MOST_DEPTH:
                yield from _walk(item.path, path + "/", rules, leave_out)
            else:
                yield Entry(path, item.path, reason=f"too large: it lies more than {MOST_DEPTH} folders deep.")
        except FileNotFoundError:
            continue
        except OSError as error:
            yield Entry(path, item.path, reason=denied(error))


def _file(item: os.DirEntry[str], path: str, *, wanted: bool) -> Entry:
    if item.is_symlink():
        reason = "left out: a link that does not lead to an indexed file of this folder."
        return Entry(path, os.path.realpath(item.path), reason=reason)
    status, reason = item.stat(), None
    if CREDENTIALS.fullmatch(item.name) and not wanted:
        reason = f"left out: its name suggests keys or credentials. To index it, add !{item.name} to .askdirignore."
    elif not stat.S_ISREG(status.st_mode):
        reason = "unsupported: not a regular file."
    elif status.st_size > MOST_BYTES:
        reason = f"too large: {status.st_size / 2**20:,.0f} MB, and the limit is {MOST_BYTES // 2**20} MB. Split it."
    return Entry(path, item.path, stamp(status), status.st_ctime_ns, reason)


def _rules(file: os.DirEntry[str], prefix: str) -> _Rules:
    from pathspec import GitIgnoreSpec

    from .readers.text import decode

    def is_valid(line: str) -> bool:
        try:
            GitIgnoreSpec.from_lines([line])
        except (ValueError, re.error):
            return False
        return True

    try:
        text = decode(Path(file.path).read_bytes())
    except Unreadable:
        # Going on without it would index what it names.
        raise AskdirError(f"{file.path} is not text. Save it as UTF-8, or delete it.") from None
    # Like git, pass over a line that is no pattern.
    lines = [line for line in text.splitlines() if line and is_valid(line)]
    names = [line[1:].rstrip("/ ").rpartition("/")[2] for line in lines if line.startswith("!")]
    # `!*.json` or `!docs/` does not ask for the keys and hidden files that happen to match.
    asked = [name for name in names if _CLUTTER.fullmatch(name) or CREDENTIALS.fullmatch(name)]
    return _Rules(prefix, GitIgnoreSpec.from_lines(lines), asked if file.name == ".askdirignore" else [])


def _verdict(path: str, rules: Sequence[_Rules]) -> tuple[bool, bool]:
    """Whether the path is ignored, and whether .askdirignore asks for it with `!`. The nearest rule wins."""
    for rule in reversed(rules):
        ignored = rule.patterns.check_file(path.removeprefix(rule.prefix)).include
        if ignored is not None:
            name = path.rstrip("/").rpartition("/")[2]
            return ignored, any(fnmatchcase(name, pattern) for pattern in rule.asked)
    return False, False

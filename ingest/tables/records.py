"""Lines of delimited text become records of cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

MAX_CELL = 1_000_000
_DECIMAL_COMMA = re.compile(r"-?[\d.]+(,\d+)?\s*")


class Record(NamedTuple):
    """`end` counts the lines read so far. `mended` says that its quotes were broken."""

    cells: list[str]
    end: int
    mended: bool = False


def records(lines: Sequence[str], separator: str) -> Iterator[Record]:
    """The records of lines that have lost their line ends. A stray quote spoils no line but its own."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    done = 0
    while done < len(lines):
        start, rest = done, (lines[n] + "\n" for n in range(done, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                done = start + reader.line_num
                yield Record(cells, done)
        except csv.Error:
            # The line at which it failed may open a sound record. Those that it swallowed before cannot.
            for line in lines[done : max(done + 1, start + reader.line_num - 1)]:
                done += 1
                unclosed = line.count('"') % 2 == 1
                quoting = csv.QUOTE_NONE if unclosed else csv.QUOTE_MINIMAL
                alone = csv.reader([line], delimiter=separator, skipinitialspace=True, quoting=quoting)
                yield Record(next(alone, list[str]()), done, unclosed)


def find_separator(text: str, usual: str) -> str:
    """The separator that gives the most neighbouring rows of one width."""
    lines = [line for line in text[:100_000].split("\n") if line.strip()]
    if len(lines) > 1 and "," not in lines[0] and all(_DECIMAL_COMMA.fullmatch(line) for line in lines[1:]):
        return ";"

    def evenness(separator: str) -> tuple[int, bool]:
        widths = [len(record.cells) for record in islice(records(lines, separator), 200)]
        return sum(a == b > 1 for a, b in pairwise(widths)), widths[0] > 1

    # At a tie the comma loses, since it is the one that also occurs inside cells.
    scores = {separator: evenness(separator) for separator in "\t;|," if any(separator in s for s in lines)}
    best = max(scores, key=scores.__getitem__, default=usual)
    return best if best in scores and any(scores[best]) and (best == usual or _splits(lines, best)) else usual


def _splits(lines: list[str], separator: str) -> bool:
    """Whether the separator is more than a mark inside a few cells."""
    return sum(separator in line for line in lines) * 4 >= len(lines) or separator in lines[0]

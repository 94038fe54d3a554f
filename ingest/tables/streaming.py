"""The fast way through a large delimited file: plan from its two ends, and let DuckDB read the rest.

It serves files that hold one regular table. Anything else is noticed, and goes the ordinary way.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from ...storage import Table
from ...storage.quoting import literal
from .columns import choose
from .layout import Region, find_regions
from .loading import load, read_csv
from .records import records
from .sheets import Plan, description, plan, rows_of, sample, with_surroundings
from .totals import LABEL, may_be_total

HEAD, TAIL = 50_000, 10_000


def read_regular(text: str, separator: str) -> tuple[str, list[Table]] | None:
    """The file's text and table, or None unless it is large and regular. Lines end in a bare newline."""
    if len(text) < 8 * HEAD:
        return None
    head = text[: text.rfind("\n", 0, HEAD) + 1]
    tail = text[text.find("\n", len(text) - TAIL) + 1 :]
    if not head or len(tail) > TAIL or f'{separator} "' in head:
        return None
    lines = (head + tail).split("\n")
    ends = list(records(lines, separator))
    regions = find_regions(rows_of(record.cells for record in ends))
    if len(regions) != 1 or not regions[0].header or not regions[0].body:
        return None
    region, planned = regions[0], plan(regions[0])
    kept = planned.rows
    outside = region.body[len(kept) :] + region.below
    if len(kept) < 20 or kept != region.body[: len(kept)] or any(r.number < kept[-1].number for r in outside):
        return None
    start, stop = ends[kept[0].number - 2].end, ends[kept[-1].number - 1].end
    before, after = (sum(len(line) + 1 for line in part) for part in (lines[:start], lines[stop:]))
    if before > len(head) or after > len(tail) or may_be_total(region, kept):
        return None
    if any(record.mended for record in ends[: head.count("\n")] if record.end < head.count("\n") - 50):
        return None

    seen = sample(planned)
    with TemporaryDirectory(prefix="askdir-") as scratch:
        file = Path(scratch, "rows.csv")
        file.write_bytes(text[before : len(text) - max(after - 1, 0)].encode(errors="replace"))
        try:
            rows = _checked_rows(file, separator, region, planned)
            table = load(rows, planned.names, seen, separator, Path(scratch))
        except duckdb.InvalidInputException:
            return None
    # Words among the figures may be the header of another table.
    expected = choose(planned.names, [list(filter(None, cells)) for cells in zip(*seen, strict=True)], separator)
    if any(c.type == "VARCHAR" != reading.type for c, reading in zip(table.columns, expected, strict=True)):
        return None
    # The ends were planned as if they met, so the numbers of the last rows are put right.
    skipped = table.rows - len(kept)
    moved = [replace(row, number=row.number + skipped) for row in region.body[len(kept) :]]
    notes = plan(replace(region, body=kept + moved)).notes
    table = replace(table, notes=(*notes, *table.notes))
    return with_surroundings(region, description(table)), [table]


def _checked_rows(file: Path, separator: str, region: Region, planned: Plan) -> str:
    """SQL for the table's cells, which fails at a row that may be a subtotal or a second header."""
    width = len(region.kinds)
    # Trimming every cell would cost more than all the rest.
    trim = "if({0} < '!' OR suffix({0}, ' ') OR suffix({0}, '\t'), nullif(trim({0}, ' \t\n'), ''), {0}) AS {0}"
    trimmed = ", ".join(trim.format(f"c{n}") for n in range(width))
    used = [f"c{n}" for n in planned.columns]
    worded = [f"c{n}" for n in planned.columns if region.kinds[n] == "text"]
    labels = [f"regexp_full_match({cell}, {literal(LABEL)})" for cell in worded]
    named = next(n for n, cell in enumerate(region.header[0].cells) if cell)
    odd = [f"c{n} IS NOT NULL" for n in range(width) if n not in planned.columns]
    odd.append(f"c{named} = {literal(region.header[0].cells[named])}")
    if labels and "number" in region.kinds:
        gaps = " OR ".join(f"{cell} IS NULL" for cell in used) if len(worded) > 1 else "true"
        odd.append(f"if({gaps}, {' OR '.join(labels)}, false)")
    named_by = [f"c{n}" for n in planned.columns if region.kinds[n] in ("text", "date")]
    if len(named_by) > 1 and "number" in region.kinds:
        odd.append(f"(coalesce({', '.join(named_by)}) IS NULL AND coalesce({', '.join(used)}) IS NOT NULL)")
    cells = ", ".join(f"{cell} AS c{position}" for position, cell in enumerate(used))
    return (
        f"(SELECT {cells} FROM (SELECT {trimmed} FROM {read_csv(file, width, separator, padded=True)}) "
        f"WHERE if({' OR '.join(odd)}, error('irregular'), coalesce({', '.join(used)}) IS NOT NULL))"
    )

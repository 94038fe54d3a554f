"""A reading: how the text of one column becomes typed values."""

import re
from dataclasses import dataclass

# In a column of numbers or dates these mean "no value". In a column of text they are text: NA is Namibia.
MISSING = re.compile(r"[-–—−.?]+|n/?a|n\.a\.|nan|nat|null|none|nil|tb[acd]|\\n|#(n/a|[a-z/0]+[!?])", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    """`sql` gives the value of a cell, or NULL if the cell is of a form that the sample did not show.

    Without `sql` the column is plain text, which every cell fits. `note` describes the values; `warning` is
    what someone who queries the column must know; `missing` are its spellings of "no value".
    """

    type: str = "VARCHAR"
    sql: str = ""
    note: str = ""
    warning: str = ""
    missing: tuple[str, ...] = ()


def stays_text(reason: str, sql: str = "") -> Reading:
    return Reading(sql=sql, warning=f"is kept as text: {reason}")

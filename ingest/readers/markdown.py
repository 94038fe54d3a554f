"""The light Markdown in which readers write tables and headings."""

from collections.abc import Iterable, Sequence


def heading(level: int, text: str) -> str:
    text = " ".join(text.split())
    return f"{'#' * min(max(level, 1), 6)} {text}" if text else ""


def table(rows: Iterable[Sequence[str]], header: int = 1) -> str:
    """One line a row, with a rule under the first `header` rows. Empty rows and row ends are left out."""
    lines: list[str] = []
    for row in rows:
        cells = [" ".join(cell.split()).replace("|", "\\|") for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            lines.append(f"| {' | '.join(cells)} |")
            if len(lines) == header:
                lines.append("|" + " --- |" * len(cells))
    return "\n".join(lines)


def paragraphs(parts: Iterable[str]) -> str:
    return "\n\n".join(part for part in parts if part.strip())

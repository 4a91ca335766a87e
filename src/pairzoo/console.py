"""Output for people. Results go to stdout; notes and progress go to stderr."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from tqdm import tqdm


def note(message: str) -> None:
    tqdm.write("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def progress(items: Iterable[Any] | None = None, **options: Any) -> Any:
    """A tqdm bar, redrawn seldom when stderr is a log file."""
    interval = 0.1 if sys.stderr.isatty() else 30
    return tqdm(items, file=sys.stderr, mininterval=interval, maxinterval=60, leave=False, **options)


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot steer the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned plain text, with columns of numbers to the right."""
    body = list(rows)
    numeric = [any(isinstance(row[column], int | float) for row in body) for column in range(len(header))]
    lines = [[_cell(value) for value in row] for row in [header, *body]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(
        "  ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(line, widths, numeric, strict=True)
        ).rstrip()
        for line in lines
    )


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else printable(str(value))

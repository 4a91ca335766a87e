"""Output for people. Results go to stdout; notes and progress go to stderr."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

_SILENT = ContextVar("silent", default=False)


@contextmanager
def silenced() -> Iterator[None]:
    """No notes and no progress from this thread."""
    token = _SILENT.set(True)
    try:
        yield
    finally:
        _SILENT.reset(token)


def note(message: str) -> None:
    if _SILENT.get():
        return
    text = "\n".join(map(printable, message.split("\n")))
    (tqdm.write if sys.stderr.isatty() else print)(text, file=sys.stderr)


def progress(items: Iterable[Any] | None = None, **options: Any) -> Any:
    """A tqdm bar on a terminal; in a log file, a line every half minute."""
    if _SILENT.get():
        return tqdm(items, disable=True)
    if sys.stderr.isatty():
        return tqdm(items, file=sys.stderr, leave=False, **options)
    return _LogLines(items, file=sys.stderr, leave=False, delay=30, mininterval=30, maxinterval=60, **options)


class _LogLines(tqdm):
    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg is None and self.n:
            print(self, file=sys.stderr, flush=True)
        return False


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot steer the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned plain text, with columns of numbers to the right."""
    body = list(rows)
    numeric = [any(isinstance(row[column], int | float) for row in body) for column in range(len(header))]
    lines = [[cell(value) for value in row] for row in [header, *body]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(
        "  ".join(
            text.rjust(width) if right else text.ljust(width)
            for text, width, right in zip(line, widths, numeric, strict=True)
        ).rstrip()
        for line in lines
    )


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "" if value is None else printable(str(value))

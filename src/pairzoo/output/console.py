"""Prints notes and progress bars, and formats plain-text tables.

Notes and progress go to stderr, so that stdout holds only results.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_SILENT = ContextVar("silent", default=False)
_OTHER_RANK = ContextVar("other_rank", default=False)


@contextmanager
def silenced() -> Iterator[None]:
    """Hide all notes and progress bars from this thread, even inside `shown_on_any_rank`."""
    with _set(_SILENT, True):
        yield


@contextmanager
def other_rank() -> Iterator[None]:
    """Hide notes and progress bars, except inside `shown_on_any_rank`. Use it in every process but the first."""
    with _set(_OTHER_RANK, True):
        yield


@contextmanager
def shown_on_any_rank() -> Iterator[None]:
    """Undo `other_rank` for work that one process does for all the others, such as a download."""
    with _set(_OTHER_RANK, False):
        yield


@contextmanager
def _set(variable: ContextVar[bool], value: bool) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def is_hidden() -> bool:
    """Return whether notes and progress are hidden at present. Use it for libraries that draw their own bars."""
    return _SILENT.get() or _OTHER_RANK.get()


def note(message: str) -> None:
    """Print a message to stderr without breaking a progress bar, unless output is hidden."""
    if is_hidden():
        return
    text = "\n".join(map(printable, message.split("\n")))
    if sys.stderr.isatty():
        from tqdm import tqdm

        tqdm.write(text, file=sys.stderr)
    else:
        print(text, file=sys.stderr)


def progress(items: Iterable[Any] | None = None, **options: Any) -> Any:
    """Return a tqdm progress bar. If stderr is not a terminal, it prints a line about every 30 seconds instead."""
    from tqdm import tqdm

    class LogLines(tqdm):
        def display(self, msg: str | None = None, pos: int | None = None) -> bool:
            if msg is None and self.n:
                print(self, file=sys.stderr, flush=True)
            return False

    if is_hidden():
        return tqdm(items, **options | {"disable": True})
    options["desc"] = printable(options.get("desc") or "")
    if sys.stderr.isatty():
        return tqdm(items, file=sys.stderr, leave=False, **options)
    return LogLines(items, file=sys.stderr, leave=False, delay=30, mininterval=30, maxinterval=60, **options)


def printable(text: str) -> str:
    """Escape the non-printable characters in a text, so that the user's data cannot control the terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a plain-text table in which columns of numbers are aligned to the right."""
    from tabulate import tabulate

    body = list(rows)
    sides = [
        "right" if any(isinstance(x, int | float) for x in column) else "left" for column in zip(*body, strict=True)
    ]
    head, *lines = ([cell(value) for value in row] for row in [header, *body])
    return tabulate(lines, head, disable_numparse=True, colalign=sides)


def cell(value: object) -> str:
    """Format a table cell: a float with four decimals, an integer with thousands separators, and None as empty."""
    if isinstance(value, float):
        return f"{value:.4f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "" if value is None else printable(str(value))

"""Output for people. Results go to stdout; notes and progress go to stderr."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

_SILENT = ContextVar("silent", default=False)
_OTHER_RANK = ContextVar("other_rank", default=False)


@contextmanager
def silenced() -> Iterator[None]:
    """Hides all notes and progress from this thread, even within `shown_on_any_rank`."""
    with _set(_SILENT, True):
        yield


@contextmanager
def other_rank() -> Iterator[None]:
    """Hides the notes and progress of a rank after the first, except within `shown_on_any_rank`."""
    with _set(_OTHER_RANK, True):
        yield


@contextmanager
def shown_on_any_rank() -> Iterator[None]:
    """Marks work that one process does for all ranks, such as a download, so that `other_rank` does not hide it."""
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
    """Says whether notes and progress are hidden here, for libraries that draw their own bars."""
    return _SILENT.get() or _OTHER_RANK.get()


def note(message: str) -> None:
    if is_hidden():
        return
    text = "\n".join(map(printable, message.split("\n")))
    (tqdm.write if sys.stderr.isatty() else print)(text, file=sys.stderr)


def progress(items: Iterable[Any] | None = None, **options: Any) -> Any:
    """A tqdm bar on a terminal; in a log file, a line every half minute."""
    if is_hidden():
        return tqdm(items, **options | {"disable": True})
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
    """Return a plain-text table in which columns of numbers are aligned to the right."""
    from tabulate import tabulate

    body = list(rows)
    sides = [
        "right" if any(isinstance(x, int | float) for x in column) else "left" for column in zip(*body, strict=True)
    ]
    head, *lines = ([cell(value) for value in row] for row in [header, *body])
    return tabulate(lines, head, disable_numparse=True, colalign=sides)


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "" if value is None else printable(str(value))

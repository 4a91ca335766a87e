"""Define the error for mistakes that the user can correct, and helpers that check options and word messages."""

import difflib
import errno
import shlex
import sys
from collections.abc import Collection, Iterable
from numbers import Integral
from pathlib import Path

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
"""The error numbers of a full disk, a quota and a limit on the size of files."""


class UserError(Exception):
    """A `UserError` reports a mistake that the user can correct, such as an unknown option or a malformed file.

    Its message gives the cause and the remedy. The command line prints it without a traceback and exits with code 2.
    Code that words an error anew reads its fields, and never cuts up its message.

    Args:
        problem: What is wrong. It includes the remedy, unless that is given separately.
        remedy: What to do about it.
        where: The place of the mistake, such as "train.csv, line 12".
    """

    def __init__(self, problem: str = "", remedy: str = "", where: str = "") -> None:
        super().__init__(f"{f'{where}: ' if where else ''}{problem} {remedy}".removesuffix(" "))
        self.problem, self.remedy, self.where = problem, remedy, where


class Interrupted(BaseException):
    """This exception reports that a signal stopped training.

    Like `KeyboardInterrupt`, it is not an error. It is a separate class because Lightning would catch a
    `KeyboardInterrupt` and not pass it on.
    """

    def __init__(self, signal: int, run: object) -> None:
        super().__init__(f"Interrupted. Go on with: pairzoo train --resume {shlex.quote(str(run))}")
        self.exit_code = 128 + signal


def nearest(name: str, known: Iterable[str]) -> str:
    """Return a sentence such as " Did you mean sick?" for a mistyped name, or "" if no known name is close."""
    close = difflib.get_close_matches(name.lower(), list(known), n=3, cutoff=0.6)
    return f" Did you mean {' or '.join(close)}?" if close else ""


def python_command(*arguments: str) -> str:
    """Return a `python -m ...` command for the user to paste.

    The command names the running interpreter by its path, because the first `python` on the PATH may be another one.
    """
    return shlex.join([sys.executable, "-m", *arguments])


def require(condition: bool, message: str) -> None:
    """Raise a `UserError` with this message unless the condition holds."""
    if not condition:
        raise UserError(message)


def require_positive(group: str, **options: int | None) -> None:
    """Raise a `UserError` if an option `--<group>.<name>` is below 1. An option that is None passes."""
    for name, value in options.items():
        require(value is None or value >= 1, f"--{group}.{name} must be 1 or more, not {value}.")


def require_count(name: str, value: object, optional: bool = True) -> None:
    """Raise a `UserError` unless the option `--<name>` is a whole number from 1, or is None and `optional`."""
    is_count = isinstance(value, Integral) and int(value) >= 1
    require(is_count or (optional and value is None), f"--{name} must be 1 or more, and a whole number, not {value!r}.")


def checked_suffix(file: Path, formats: Collection[str]) -> str:
    """Return a file's suffix in lower case, or raise a `UserError` if it is none of `formats`."""
    suffix = file.suffix.lower()
    require(suffix in formats, f"Cannot tell the format of {file}. End its name with {', '.join(formats)}.")
    return suffix


def require_share(group: str, **options: float) -> None:
    """Raise a `UserError` unless each option `--<group>.<name>` lies between 0 and 1, inclusive."""
    for name, value in options.items():
        require(0 <= value <= 1, f"--{group}.{name} is a share: give 0 to 1, not {value}.")


def reason(cause: object) -> str:
    """Return a few words on why a file could not be read, from the error that reading it raised."""
    text = getattr(cause, "strerror", None) or (f"it lacks {cause}" if isinstance(cause, KeyError) else cause)
    return str(text).partition("\n")[0][:200]

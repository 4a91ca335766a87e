"""Mistakes that the user can mend."""

import difflib
import shlex
import sys
from collections.abc import Iterable


class UserError(Exception):
    """A cause and its remedy. The command line prints it without a traceback and exits with 2."""


class Interrupted(BaseException):
    """A signal stopped training. Like `KeyboardInterrupt` it is no error, but Lightning would swallow that one."""

    def __init__(self, signal: int, run: object) -> None:
        super().__init__(f"Interrupted. Go on with: pairzoo train --resume {shlex.quote(str(run))}")
        self.exit_code = 128 + signal


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known names closest to a mistyped one, or nothing if none is close."""
    close = difflib.get_close_matches(name.lower(), list(known), n=3, cutoff=0.6)
    return f" Did you mean {' or '.join(close)}?" if close else ""


def python_command(*arguments: str) -> str:
    """A command to paste that runs this very interpreter, whichever is first on the PATH."""
    return shlex.join([sys.executable, "-m", *arguments])


def require(condition: bool, message: str) -> None:
    if not condition:
        raise UserError(message)


def require_positive(group: str, **options: int | None) -> None:
    for name, value in options.items():
        require(value is None or value >= 1, f"--{group}.{name} must be 1 or more, not {value}.")


def require_share(group: str, **options: float) -> None:
    for name, value in options.items():
        require(0 <= value <= 1, f"--{group}.{name} is a share: give 0 to 1, not {value}.")

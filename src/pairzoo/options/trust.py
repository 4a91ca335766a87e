"""Keeps a config file from importing code, other than Lightning's and pairzoo's, unless the user allows it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

from jsonargparse import _common

from ..errors import UserError

_KNOWN_PACKAGES = ("lightning", "pairzoo")
_ONE_AT_A_TIME = threading.RLock()


class _Refused(BaseException):
    """Not an `Exception`, which jsonargparse would catch in order to try the option's next type."""


@contextmanager
def only_known_code() -> Iterator[None]:
    """Raise a `UserError`, before the import, if an option that is parsed in the block names code of another package.

    An option can name code in many ways, and all of them pass through jsonargparse's check of import paths. Its public
    allowlist will not do: it cannot be undone, so it would also bind the command line and the calling program.
    """
    try:
        with _ONE_AT_A_TIME, mock.patch.object(_common, "denying_import_path_entry", _check):
            yield
    except _Refused as refusal:
        raise UserError(
            f"The config names the code {refusal}, and a config alone never runs code. "
            "If you trust that code, add --trust_code, or in Python trust_code=True."
        ) from None


def _check(path: str) -> None:
    if path.partition(".")[0] not in _KNOWN_PACKAGES:
        raise _Refused(path)

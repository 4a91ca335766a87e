"""The `pairzoo` command. `COMMANDS` lists its subcommands, and `main` turns their errors into exit codes."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress

import click

from .. import __version__
from ..errors import NO_ROOM, Interrupted, UserError
from ..machine import importable
from ..output.console import note
from . import study_commands as studying
from . import train_commands as training
from . import use_commands as using
from .process import escaped_output

COMMANDS = [
    *(training.train, training.prepare, training.sweep, training.data, training.doctor, training.list_names),
    *(using.evaluate, using.predict, using.rank, using.dedupe, using.export, using.explain),
    *(studying.compare, studying.errors, studying.score),
]
_FULL_INSTALL = "Install it, or run `pip install .` in the checkout to install all that pairzoo needs."


@click.group(commands=COMMANDS, context_settings={"max_content_width": 120}, add_help_option=False)
@click.help_option("--help", "-h")
@click.version_option(__version__, message="%(version)s")
def pairzoo() -> None:
    """A model zoo for sentence-pair matching."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit code.

    A `UserError` or an error of the operating system is printed without a traceback, and gives 2.
    """
    try:
        with escaped_output(), importable():
            code = _run(list(sys.argv[1:] if arguments is None else arguments) or ["--help"])
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`
        return 141
    except (UserError, OSError) as error:
        with suppress(OSError):  # stderr may be on the same full disk
            note(f"pairzoo: {_explained(error) if isinstance(error, OSError) else error}")
        return 2
    except ModuleNotFoundError as error:  # as in an install for prediction alone
        note(f"pairzoo: This needs {error.name}, which is not installed. {_FULL_INSTALL}")
        return 2
    except Interrupted as interruption:
        note(str(interruption))
        return interruption.exit_code
    except KeyboardInterrupt:
        return 130
    finally:
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:  # discard the rest, or Python's flush at exit would fail again
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return code or 0


def _explained(error: OSError) -> str:
    cause = str(error.strerror or error).rstrip(".")
    if error.errno in NO_ROOM:
        return f"Cannot write {error.filename or 'the output'}: {cause}. Make room, and run the command again."
    if error.filename is not None:
        return f"Cannot use {error.filename}: {cause}. Check the path and its permissions."
    return f"The operating system reports: {cause}."


def _run(words: list[str]) -> int | None:
    try:
        with pairzoo.make_context("pairzoo", words) as context:
            return pairzoo.invoke(context)
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.UsageError as error:
        raise UserError(error.format_message(), "See --help.") from error

"""The `pairzoo` command. A subcommand's module is imported only when it runs."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from .. import __version__
from ..errors import NO_ROOM, Interrupted, UserError, nearest
from ..output.console import escaped_output, note

_COMMANDS = {
    "train": "fit a matcher, choose its checkpoint on dev, and score test once",
    "prepare": "fetch and parse all that a run needs; with no options, the parser",
    "evaluate": "score a trained run on a test split, of another data set too",
    "predict": "a trained run's answer for each pair of a file",
    "rank": "the best candidates for each query, from two lists of texts",
    "dedupe": "the clusters of duplicates in a list of texts",
    "export": "write a run as an ONNX model that predicts without torch, or for transformers",
    "errors": "a run's wrong pairs, and its scores by class, length and any column",
    "explain": "the alignment behind a prediction, as a page, a picture or JSON",
    "compare": "tables, intervals and significance from a set of runs",
    "sweep": "run a Weights & Biases sweep file, with no account",
    "data": "fetch, check and summarise a data set, or print its pairs",
    "score": "the official test metrics of any system's output",
    "doctor": "check that this machine can train: torch, GPUs, parser, W&B and disks",
    "list": "list the matchers, data sets and presets",
}
_FULL_INSTALL = "To install all that pairzoo needs, run `pip install .` in its checkout."


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit code.

    A `UserError` or an error of the operating system is printed without a traceback, and gives 2.
    """
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        with escaped_output():
            code = _run(command, rest)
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


def _run(command: str, arguments: list[str]) -> int | None:
    if command in _COMMANDS:
        return import_module(f"{__name__}.{command}").main(arguments)
    if command in ("-h", "--help"):
        commands = "\n".join(f"  {name:<10}{summary}" for name, summary in _COMMANDS.items())
        print(f"usage: pairzoo COMMAND [--help] ...\n\nA model zoo for sentence-pair matching.\n\n{commands}")
    elif command == "--version":
        print(__version__)
    else:
        raise UserError(f"There is no command {command!r}.{nearest(command, _COMMANDS)} See `pairzoo --help`.")
    return None

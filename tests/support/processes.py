"""Starts processes that have imported Lightning and spaCy already, which saves each of them about ten seconds.

A test of what happens while Python starts or imports needs `run_process` instead.
"""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from . import Result

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(["lightning", "spacy", "transformers.models.bert.modeling_bert"])


def command(*words):
    """The script that runs `pairzoo` with these words."""
    return f"import sys; from pairzoo.cli import main; sys.exit(main({[str(word) for word in words]!r}))"


def without_spacy(script):
    return f"import sys; sys.modules['spacy'] = None\n{script}"


def run_together(script, environments=({},), code=0):
    """Runs the script once for each of the changes to the environment, all at the same time."""
    with tempfile.TemporaryDirectory() as folder:
        files = [[Path(folder, f"{n}.{stream}") for stream in Result._fields] for n in range(len(environments))]
        processes = [
            _SERVER.Process(target=_run, args=(script, os.environ | own, streams))
            for own, streams in zip(environments, files, strict=True)
        ]
        for process in processes:
            process.start()
        for process in processes:
            process.join(timeout=300)
            process.kill()
        results = [Result(*(file.read_text() for file in streams)) for streams in files]
    assert [process.exitcode for process in processes] == [code] * len(processes), results
    return results


def run_forked(script, code=0, **environment):
    return run_together(script, [environment], code)[0]


def _run(script, environment, streams):
    os.setsid()  # a signal to its group must not reach the tests
    os.environ.clear()
    os.environ.update(environment)
    for stream, file in zip((sys.stdout, sys.stderr), streams, strict=True):
        os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT), stream.fileno())
    multiprocessing.set_start_method(None, force=True)  # as in a new process
    exec(script, {})

"""Changes the whole process, for speed and for a safe terminal. The commands may do that, and the library does not."""

import ctypes
import gc
import os
import platform
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any, TextIO

from ..machine import no_garbage_collection
from ..output.console import printable

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's parameter numbers for mallopt
_CONTROL = re.compile(r"(?!\r\n)[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def prepare_to_load(folder: Path) -> None:
    """Import what the run or the export in this folder needs, in the quickest way, and tune the process."""
    from ..runs import Run
    from ..runs.export import Export

    export = Export(folder)
    if export.exists and export.needs_spacy_alone():
        _import_spacy_without_torch()
    elif Run(folder).is_finished:
        import_lightning()
    tune_for_speed(uses_torch=not export.exists)


def import_lightning() -> None:
    """Import Lightning and torch, and hide their objects from the garbage collector.

    They last as long as the process. Scanning them during the import, and again at exit, would take seconds.
    """
    if "lightning" not in sys.modules:
        with no_garbage_collection():
            import_module("lightning")
            gc.freeze()


def tune_for_speed(uses_torch: bool = True) -> None:
    """Keep the tokenizer on one thread, flush denormal floats to zero, and make glibc keep freed memory for reuse."""
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")  # its threads would compete with the model's
    if uses_torch:
        import torch

        torch.set_flush_denormal(True)  # decayed weights end as denormal floats, which are slow
    if platform.libc_ver()[0] == "glibc":  # otherwise glibc releases each batch's memory and faults it in again
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 32 * 2**20)
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 512 * 2**20)


def _import_spacy_without_torch() -> None:
    """Import spaCy, and keep it from importing torch, unless the program has imported one of them already.

    spaCy imports torch whenever that is installed, which costs seconds and hundreds of megabytes. Only pipelines with
    a transformer use it, and this process can then no longer load those.
    """
    if "torch" in sys.modules or "spacy" in sys.modules:
        return
    sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        import_module("spacy")
    finally:
        del sys.modules["torch"]


@contextmanager
def escaped_output() -> Iterator[None]:
    """Escape the control characters in all that the block prints to stdout, and in its warnings."""
    original = warnings.formatwarning
    warnings.formatwarning = lambda *parts, **named: _escaped(original(*parts, **named))
    try:
        with redirect_stdout(_Escaping(sys.stdout)):
            yield
    finally:
        warnings.formatwarning = original


def exact_output() -> TextIO:
    """Return stdout for texts that another program must get unchanged. On a terminal they are still escaped."""
    return sys.stdout.stream if isinstance(sys.stdout, _Escaping) and not sys.stdout.isatty() else sys.stdout


class _Escaping:
    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        return self.stream.write(_escaped(text))

    def writelines(self, lines: Iterable[str]) -> None:
        self.stream.writelines(map(_escaped, lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


def _escaped(text: str) -> str:
    return _CONTROL.sub(lambda match: printable(match[0]), text)

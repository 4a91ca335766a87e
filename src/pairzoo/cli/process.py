"""Speed settings that affect the whole process, so the commands apply them and the library does not."""

import ctypes
import gc
import platform
import sys
from importlib import import_module

from ..system.memory import no_garbage_collection

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's parameter numbers for mallopt


def import_lightning() -> None:
    """Import Lightning and torch, and hide their objects from the garbage collector.

    They last as long as the process. Scanning them during the import, and again at exit, would take seconds.
    """
    if "lightning" not in sys.modules:
        with no_garbage_collection():
            import_module("lightning")
            gc.freeze()


def tune_for_speed(uses_torch: bool = True) -> None:
    """Flush denormal floats to zero, and make glibc keep freed memory for reuse."""
    if uses_torch:
        import torch

        torch.set_flush_denormal(True)  # decayed weights end as denormal floats, which are slow
    if platform.libc_ver()[0] == "glibc":  # otherwise glibc releases each batch's memory and faults it in again
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 32 * 2**20)
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 512 * 2**20)

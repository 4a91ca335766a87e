"""Settings for the whole process, which a command may make and a library may not."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's names for mallopt


def tune_for_speed() -> None:
    import torch

    torch.set_flush_denormal(True)  # decayed weights end as denormal floats, which are slow
    if platform.libc_ver()[0] == "glibc":  # or it returns each batch's memory, and faults it in again
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 32 * 2**20)
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 512 * 2**20)

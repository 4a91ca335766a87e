"""Measures the memory that one training run needs."""

import ctypes
import math
import mmap
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer

_PAGES = Path("/proc/self/statm")


class PeakMemory(Callback):
    """Measures the size of the matcher's weights plus the most memory that training adds to them, on its device.

    The peak of the whole process would also count the parser and any earlier run. A GPU reports its own peak. On a CPU,
    the resident memory is read after each forward pass and each step, which only Linux allows.
    """

    def __init__(self) -> None:
        self.megabytes: int | None = None
        self.others = self.peak = 0
        self.reads_pages = False

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        device = pl_module.device
        self.reads_pages = device.type == "cpu" and _PAGES.exists()
        if self.reads_pages:
            if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
                trim(0)  # training would otherwise reuse freed pages that are still resident, and seem to need none
            self.peak = _resident_bytes()
        elif device.type == "cuda" and (allocated := torch.cuda.memory_allocated(device)):
            torch.cuda.reset_peak_memory_stats(device)
            self.peak = allocated
        self.others = self.peak - sum(weights.nbytes for weights in pl_module.parameters())

    def on_before_backward(self, *_: Any, **__: Any) -> None:
        if self.reads_pages:
            self.peak = max(self.peak, _resident_bytes())

    on_train_batch_end = on_validation_batch_end = on_before_backward

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if pl_module.device.type == "cuda":
            self.peak = torch.cuda.max_memory_allocated(pl_module.device)
        self.megabytes = math.ceil((self.peak - self.others) / 2**20) if self.peak else None


def _resident_bytes() -> int:
    """Return the process's resident memory without mapped files, such as libraries and tables of word vectors."""
    resident, of_files = map(int, _PAGES.read_bytes().split()[1:3])
    return (resident - of_files) * mmap.PAGESIZE

"""Checks the GPUs and the disks before a run downloads or parses anything."""

import os
import shutil
from pathlib import Path

import torch
from lightning.pytorch import Trainer

from ..data.benchmark import Benchmark
from ..data.module import PairDataModule
from ..errors import require
from ..matcher import Matcher
from ..output.console import note
from ..system import gpus
from ..system.folders import cache_root, data_folder, is_writable, nearest_existing
from .devices import gpus_to_check

LEAST_FREE_BYTES = 20 * 10**6
RUN_REMEDY = "Make room, or choose another folder with --out."
CACHE_REMEDY = "Make room, or set PAIRZOO_CACHE to another folder."

_DOWNLOAD_BYTES_PER_PAIR = 1200  # based on SNLI, the largest: its archive plus the unpacked files


def check_gpus(trainer: Trainer) -> None:
    """Run an operation on each chosen GPU, and raise a `UserError` with the remedy if one fails."""
    gpus.require_working(gpus_to_check(trainer))
    if advice := unused_gpu_advice():
        note(advice)


def unused_gpu_advice() -> str | None:
    """Return advice if the machine has an NVIDIA GPU that torch cannot see, and otherwise None."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if is_hidden or torch.cuda.device_count() > 0 or (driver := gpus.driver()) is None:
        return None
    return f"This machine has an NVIDIA GPU that torch cannot see. {gpus.torch_advice(driver)}"


def check_disks(data: PairDataModule) -> None:
    """Check that the cache has free space, and the data folder too if the benchmark has yet to be downloaded."""
    if is_writable(cache := cache_root()):  # a run can do without the cache
        require_room(cache, LEAST_FREE_BYTES, "the cache", CACHE_REMEDY)
    if isinstance(data, Benchmark) and data.downloads:
        homes = [data_folder() / data.name, cache / "data" / data.name]
        if not any(home.is_dir() and any(home.iterdir()) for home in homes):
            needed = _DOWNLOAD_BYTES_PER_PAIR * sum(sizes[0] for sizes in data.sizes.values())
            remedy = "Make room, or set PAIRZOO_DATA to another folder."
            require_room(homes[0] if is_writable(homes[0]) else cache, needed, data.name, remedy)


def check_run_folder(folder: Path, matcher: Matcher | None = None) -> None:
    """Check that the run's disk has free space: enough for the checkpoints of `matcher`, if one is given."""
    if matcher is None:
        require_room(folder, LEAST_FREE_BYTES, "the run", RUN_REMEDY)
        return
    encoder = matcher.word_encoder if matcher.optimization.encoder_lr == 0 else None
    weights = sum(parameter.nbytes for parameter in matcher.parameters())
    trained = weights - sum(parameter.nbytes for parameter in encoder.parameters()) if encoder else weights
    # last.ckpt has two optimiser states for each trained weight, and exists twice while it is being replaced.
    needed = weights + 2 * (weights + 2 * trained)
    saved = sum(file.stat().st_size for file in folder.glob("checkpoints/*.ckpt"))
    require_room(folder, needed - saved, "the run's checkpoints", RUN_REMEDY)


def require_room(folder: Path, needed: int, what: str, remedy: str) -> None:
    """Raise a `UserError` that names `what` and the `remedy` if the folder's disk has under `needed` bytes free."""
    free = free_bytes(folder)
    require(
        free >= needed,
        f"The disk of {folder} has {free / 1e6:,.0f} MB free, too little for {what}: "
        f"about {needed / 1e6:,.0f} MB. {remedy}",
    )


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(nearest_existing(folder)).free

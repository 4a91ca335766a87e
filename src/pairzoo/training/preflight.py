"""Checks the GPUs and the disks before a run downloads or parses anything. `pairzoo.doctor` runs the same checks."""

import importlib.util
import os
import platform
import shutil
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Trainer

from ..data.benchmark import Benchmark
from ..data.module import PairDataModule
from ..errors import UserError, python_command, require
from ..files import cache_folder, cache_root, data_folder, is_writable, nearest_existing
from ..matcher import Matcher
from ..output.console import note
from ..text.pipeline import DEFAULT_PARSER, find_pipeline
from . import gpus
from .devices import gpus_to_check
from .folder import ROOT
from .tracking import Tracking, tracking_state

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


def doctor() -> dict[str, Any]:
    """Check this machine as `pairzoo train` does before a run, without downloading anything.

    Returns:
        A dict with a version or a short description for each of `python`, `torch`, `cuda`, `driver`, `devices`,
        `parser`, `wandb`, `data_folder`, `cache_folder` and `runs_folder`. `cuda` and `driver` are None if they are
        absent. `problems` lists everything that would stop training, each with its remedy, and `ready` is true if
        that list is empty.
    """
    driver = gpus.driver()
    report: dict[str, Any] = {
        "python": platform.python_version(),
        "torch": str(torch.__version__),
        "cuda": torch.version.cuda,
        "driver": driver.version if driver else None,
    }
    checks = {
        "devices": _devices,
        "parser": _parser,
        "wandb": lambda: tracking_state(Tracking()),
        "data_folder": _data_folder,
        "cache_folder": lambda: _writable_folder(cache_folder(""), "the cache", CACHE_REMEDY),
        "runs_folder": lambda: _writable_folder(ROOT.absolute(), "a run", RUN_REMEDY),
    }
    problems = []
    for name, check in checks.items():
        try:
            report[name] = check()
        except UserError as error:
            report[name] = "failed"
            problems.append(str(error))
    return report | {"problems": problems, "ready": not problems}


def _devices() -> str:
    indices = list(range(torch.cuda.device_count()))
    if not indices:
        return f"CPU. {unused_gpu_advice() or 'No CUDA GPU is visible.'}"
    gpus.require_working(indices)
    names = ", ".join(map(torch.cuda.get_device_name, indices))
    return f"{names}; precision {'bf16-mixed' if gpus.have_bfloat16() else '32-true'}"


def _parser() -> str:
    require(
        importlib.util.find_spec("spacy") is not None,
        f"spaCy is not installed. Install it with:\n  {python_command('pip', 'install', 'spacy>=3.8,<3.9')}",
    )
    folder = find_pipeline(DEFAULT_PARSER)
    return folder.name if folder else f"{DEFAULT_PARSER} is not installed. The first run installs it (400 MB)."


def _data_folder() -> str:
    folder = data_folder()
    return _with_room(folder) if is_writable(folder) else f"{folder} (read-only, so downloads go to the cache)"


def _writable_folder(folder: Path, what: str, remedy: str) -> str:
    require(is_writable(folder), f"The folder for {what}, {folder}, is read-only. {remedy}")
    require_room(folder, LEAST_FREE_BYTES, what, remedy)
    return _with_room(folder)


def _with_room(folder: Path) -> str:
    return f"{folder} ({free_bytes(folder) / 1e9:,.1f} GB free)"

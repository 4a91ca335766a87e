"""Reports whether this machine can train."""

import importlib.util
import platform
from pathlib import Path
from typing import Any

import torch

from ..errors import UserError, python_command, require
from ..options.tracking import Tracking, tracking_state
from ..parsing.pipeline import DEFAULT_PARSER, find_pipeline
from ..system import gpus
from ..system.folders import cache_folder, data_folder, is_writable
from . import preflight
from .claiming import ROOT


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
        "cache_folder": lambda: _writable_folder(cache_folder(""), "the cache", preflight.CACHE_REMEDY),
        "runs_folder": lambda: _writable_folder(ROOT.absolute(), "a run", preflight.RUN_REMEDY),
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
        return f"CPU. {preflight.unused_gpu_advice() or 'No CUDA GPU is visible.'}"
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
    preflight.require_room(folder, preflight.LEAST_FREE_BYTES, what, remedy)
    return _with_room(folder)


def _with_room(folder: Path) -> str:
    return f"{folder} ({preflight.free_bytes(folder) / 1e9:,.1f} GB free)"

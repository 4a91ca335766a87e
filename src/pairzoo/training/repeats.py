"""Trains one run for each seed and each fold, all under one folder."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import require
from ..options.config import resolve
from ..options.request import Request
from ..runs import Run
from .claiming import ROOT, new_version
from .experiment import Experiment


def train_repeatedly(
    options: Mapping[str, str],
    config_files: Sequence[Path],
    trust_code: bool,
    seeds: Iterable[int] | None,
    folds: int | None,
    in_memory: Any = None,
) -> list[Run]:
    """Train the runs one after another on one device, in folders such as `seed_1`, `fold_0` and `seed_1-fold_0`.

    They lie under `--out`, or else under a new `lightning_logs/<model>-<data>/version_N`. If the command is repeated
    with that folder as `--out`, finished runs are skipped and an unfinished one is resumed.
    """
    seeds = None if seeds is None else list(dict.fromkeys(seeds))
    require(seeds is None or (bool(seeds) and "seed" not in options), "Give one or more --seeds, and no --seed.")
    require(folds is None or folds >= 2, f"--folds must be 2 or more, not {folds}.")
    require("resume" not in options, "To go on with several runs, repeat their command with --out and their folder.")
    by_seed = [{"seed": str(seed)} for seed in seeds] if seeds else [{}]
    by_fold = [{"data.folds": str(folds), "data.fold": str(fold)} for fold in range(folds)] if folds else [{}]

    def experiment(more: dict[str, str]) -> Experiment:
        return Experiment(resolve(Request.of({**options, **more}, config_files, trust_code)), in_memory)

    first = experiment(by_seed[0] | by_fold[0] | {"out": ""})  # reports a bad option before any folder is made
    require(
        first.launch_trainer.world_size == 1,
        "--seeds and --folds train on one device. To use several GPUs, run a sweep with --seeds and --gpus.",
    )
    out = Request.of(options, config_files, trust_code).out
    require(not (out and Run(out).config_file.exists()), f"{out} holds a single run. Choose another --out.")
    folder, runs = out or new_version(ROOT / f"{first.config.model_name}-{first.data.name}"), []
    for repeat in (seed | fold for seed in by_seed for fold in by_fold):
        name = "-".join(f"{key.removeprefix('data.')}_{repeat[key]}" for key in ("seed", "data.fold") if key in repeat)
        preset = {"preset": runs[0].record.preset} if runs else {}  # the first may have run on another machine
        runs.append(experiment(repeat | preset | {"out": str(folder / name)}).run())
    return runs

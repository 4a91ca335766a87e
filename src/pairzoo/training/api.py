"""Holds `pairzoo.train`, which trains one run, or one for each seed and each fold."""

import os
import signal
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, overload

from .. import catalog
from ..data.splits import check_folds
from ..errors import Interrupted, require
from ..matcher import Matcher
from ..runs import Run
from ..runs.config import flattened
from .config import Config, resolve, train_command
from .experiment import Experiment
from .folder import ROOT, earlier_run, new_version
from .request import Request


@overload
def train(model: Any = None, data: Any = None, *, seeds: None = None, folds: None = None, **more: Any) -> Run: ...
@overload
def train(model: Any = None, data: Any = None, **more: Any) -> list[Run]: ...
def train(  # type: ignore[misc]
    model: str | os.PathLike[str] | type[Matcher] | None = None,
    data: Any = None,
    *,
    preset: str | None = None,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    config: str | os.PathLike[str] | None = None,
    resume: str | os.PathLike[str] | None = None,
    options: Mapping[str, Any] | None = None,
    trust_code: bool = False,
    init: str | os.PathLike[str] | None = None,
    select_by: str | None = None,
    seeds: Iterable[int] | None = None,
    folds: int | None = None,
) -> Run | list[Run]:
    """Train and score a matcher, as the command `pairzoo train` does.

    Unlike the command, this function uses at most one GPU unless `trainer.devices` or a launcher asks for more. The
    reason is that Lightning starts further processes by running the calling script again.

    Args:
        model: The name of a matcher, the path of a `.py` file that defines one, or a subclass of `Matcher`. The
            default, `auto`, picks a trained model to start from by the data's task and language.
        data: The name of a benchmark, or the path of your own file or folder. It can also be a DataFrame, a Hugging
            Face Dataset, a list of dicts, or a dict of those by split. A subclass of `Benchmark`, or a `.py` file that
            defines one, also works.
        preset: `paper` or `small`. The default is `paper` if there is a CUDA GPU, and `small` otherwise.
        seed: The seed of the weights, the batch order and dropout. The default is 0.
        out: The run's folder, instead of `lightning_logs/<model>-<data>/version_N`. An unfinished run in that folder
            is resumed, and a finished one is returned as it is.
        config: A YAML file of options, such as a run's `config.yaml`. The other arguments override it.
        resume: The folder of an interrupted run to continue.
        options: Any other options, as in `{"trainer.max_epochs": 2}`.
        trust_code: Whether `config` or the resumed run may import code other than Lightning's and pairzoo's.
        init: A finished run, or `hf:NAME`, whose matcher and weights to start from.
        select_by: The validation metric that chooses the checkpoint, instead of the task's main metric.
        seeds: Train one run with each of these seeds, all under one folder.
        folds: Cross-validate with this many folds, in one run each.

    Returns:
        The finished `Run`. With `seeds` or `folds`, the result is a list of runs.

    Raises:
        UserError: If an option or the data is invalid, if this machine cannot train, or if training diverges.
    """
    data, in_memory = catalog.name_and_content(data)
    model = model if model is None else catalog.matcher_name(model)
    named = {"model": model, "data": data, "preset": preset, "seed": seed, "out": out, "resume": resume}
    named |= {"init": init, "select_by": select_by}
    given = flattened(options or {}) | {key: value for key, value in named.items() if value is not None}
    files = [Path(config).expanduser()] if config else []
    if seeds is not None or folds is not None:
        return train_repeatedly(given, files, trust_code, seeds, folds, in_memory)
    return Experiment(resolve(Request.of(given, files, trust_code), in_memory=in_memory), in_memory).run()


def train_repeatedly(
    options: Mapping[str, Any],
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
    check_folds(folds)
    require("resume" not in options, "To go on with several runs, repeat their command with --out and their folder.")
    by_seed: list[dict[str, Any]] = [{"seed": seed} for seed in seeds] if seeds else [{}]

    def repeats(count: int | None) -> Iterator[dict[str, Any]]:
        """Yield the options of each seed's first `count` folds. A mistyped count must not fill the memory."""
        for seed in by_seed:
            yield from (seed | {"data.folds": folds, "data.fold": n} for n in range(count)) if count else [seed]

    def config(more: Mapping[str, Any]) -> Config:
        return resolve(Request.of({**options, **more}, config_files, trust_code), in_memory=in_memory)

    first = Experiment(config(next(repeats(folds)) | {"out": ""}), in_memory)
    require(
        first.launch_trainer.world_size == 1,
        "--seeds and --folds train on one device. To use several GPUs, run a sweep with --seeds and --gpus.",
    )
    out = Request.of(options, config_files, trust_code).out
    require(not (out and Run(out).config_file.exists()), f"{out} holds a single run. Choose another --out.")
    for repeat in repeats(folds and 1):  # report a bad seed, or a folder that is taken, before anything is trained
        earlier_run(config(repeat | {"out": out / _name(repeat) if out else ""}))
    runs: list[Run] = []
    folder = out or new_version(ROOT / f"{first.config.model_name}-{first.data.name}")
    try:
        for repeat in repeats(folds):
            preset = {"preset": runs[0].record.preset} if runs else {}  # the first may have run on another machine
            runs.append(Experiment(config(repeat | preset | {"out": folder / _name(repeat)}), in_memory).run())
    except (Interrupted, KeyboardInterrupt) as stop:  # `--resume` would finish only one of the runs
        counts = {"seeds": seeds and ",".join(map(str, seeds)), "folds": folds}
        given = {**options, **{key: x for key, x in counts.items() if x}, "out": folder}
        more = [*(f"--config={file}" for file in config_files), *["--trust_code"] * trust_code]
        how = train_command(given, *more) if in_memory is None else f"the same call, and out={str(folder)!r}"
        raise going_on_with(how, stop) from None
    return runs


def going_on_with(command: str, stop: Interrupted | KeyboardInterrupt) -> Interrupted:
    """Return the interruption, with a message that gives this command."""
    result = stop if isinstance(stop, Interrupted) else Interrupted(signal.SIGINT, "")
    result.args = (f"Interrupted. Go on with: {command}",)
    return result


def _name(repeat: Mapping[str, Any]) -> str:
    return "-".join(f"{key.removeprefix('data.')}_{repeat[key]}" for key in ("seed", "data.fold") if key in repeat)

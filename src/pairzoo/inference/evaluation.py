"""This module scores a trained run on a labelled split, for `pairzoo evaluate`."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..data.module import PairDataModule
from ..data.subsets import sample
from ..errors import UserError, require
from ..options import catalog
from ..options.config import configured_data
from ..output.console import note, progress, silenced
from ..output.frames import data_frame
from ..reading.split_files import split_files
from ..records import Pair, Prediction
from ..runs import Run
from ..runs.config import Options, options_of
from ..system.folders import is_writable
from ..tasks import Classification, Similarity, Task
from ..tasks.entailment import Entailment
from ..tasks.metrics import f1
from .challenges import ChallengeResult
from .predictor import Predictor
from .transfer import on_users_scale, transferred

_BLOCK = 2000


@dataclass
class Evaluation:
    """A run's predictions for a labelled split, together with the gold pairs and the task that scores them."""

    data: PairDataModule
    split: str
    task: Task
    pairs: Sequence[Pair]
    predictions: Sequence[Prediction]

    @property
    def metrics(self) -> dict[str, float]:
        """The metrics by name, as `pairzoo evaluate --json` prints them."""
        return (self.task.flat_metrics if self.data.group_name else self.task.metrics)(self.pairs, self.predictions)

    @property
    def main_score(self) -> tuple[str, float]:
        """The name and value of the task's main metric, or of the first metric if this run gives no such score."""
        scores = self.task.metrics(self.pairs, self.predictions)
        name = self.task.main_metric if self.task.main_metric in scores else next(iter(scores))
        return name, scores[name]

    def to_pandas(self) -> Any:
        """Return a DataFrame with a row for each pair: its id, texts, group and `gold` label, and the prediction."""
        gold = [{"id": x.id, "a": x.a, "b": x.b, "group": x.group, "gold": x.label} for x in self.pairs]
        return data_frame([pair | row for pair, row in zip(gold, self.predictions, strict=True)])

    def keep_in(self, run: Run) -> None:
        """Keep the predictions for a challenge set in the run's folder, for `pairzoo compare`.

        Nothing is kept for other data. If the set is partial or the folder is read-only, a note says so.
        """
        if not isinstance(self.task, Entailment):
            return
        if self.data.full_size(self.split) is not None or not is_writable(run.path):
            note("These scores are not kept for `pairzoo compare`, which needs the whole set and a writable run.")
            return
        result = ChallengeResult(self.data.name, self.task, self.data.fingerprint, self.pairs, self.predictions)
        note(f"Kept for `pairzoo compare` in {result.save(run)}")

    def thresholds(self) -> list[list[Any]]:
        """Return a table of precision, recall and F1 at several thresholds, or no rows if the task is not binary.

        There is a row for each threshold from 0.1 to 0.9, and for the threshold in use. A row holds the threshold, the
        three metrics, and a cell that marks the threshold in use.
        """
        task = self.task
        if not isinstance(task, Classification) or task.positive is None or "label" not in self.predictions[0]:
            return []
        gold = np.array([pair.label == task.positive for pair in self.pairs])
        scores = np.array([row["probabilities"][task.positive] for row in self.predictions])
        rows = []
        for threshold in sorted({task.threshold, *(step / 10 for step in range(1, 10))}):
            chosen = scores >= threshold
            shares = [float((gold & chosen).sum() / among.sum()) if among.any() else None for among in (chosen, gold)]
            rows.append([threshold, *shares, f1(gold, chosen), "in use" if threshold == task.threshold else ""])
        return rows


def evaluate(
    predictor: Predictor,
    name: str | None,
    options: Mapping[str, str],
    split: str = "test",
    threshold: float | None = None,
    batch_size: int | None = None,
    in_memory: Any = None,
) -> Evaluation:
    """Score a run on a labelled split.

    Args:
        predictor: The loaded run.
        name: A data set's name, or the path of a file or folder. None means the run's own data.
        options: The `data.*` options, as given on the command line.
        split: The split to score. A single unsplit file that the run was not trained on is scored whole instead.
        threshold: A decision threshold for a binary task, to use instead of the run's.
        batch_size: The number of pairs in a batch. By default it depends on the length of the texts.
        in_memory: The data, if it is an object such as a DataFrame. `name` is then `catalog.IN_MEMORY`.

    Raises:
        UserError: The data has no labelled pairs, its task or labels do not fit the run, or it is the run's own file
            and has changed since training.
    """
    own_task = predictor.task_at(threshold)
    data, is_own = _data(predictor, name, dict(options), in_memory)
    whole = None if is_own else data.unsplit()
    if whole:
        split, pairs = "all rows", sample(whole.pairs, data.limit, data.task)
    else:
        pairs = data.pairs(split)
        if (full := data.full_size(split)) is not None:
            note(f"Partial data: {split} has {len(pairs):,} pairs, not the full {full:,}.")
    if whole and name and catalog.data_name(name, is_typed=True) in _also_trained_on(predictor):
        note(
            f"Warning: this run, or one that it started from, was trained on rows of {data.name}. They count here too."
        )
    for reason, count in (whole or data.split(split)).dropped.items():
        note(f"{count:,} rows dropped ({reason}).")
    require(bool(pairs), f"{data.name} has no labelled pair to score. `pairzoo predict` needs no labels.")
    transferred(own_task, data.task, torch.zeros(0, own_task.outputs), data.is_public)  # raises early on a mismatch
    for caveat in data.encoder_caveats(predictor.encoder_name or ""):
        note(caveat)
    blocks = [[(pair.a, pair.b) for pair in pairs[start : start + _BLOCK]] for start in range(0, len(pairs), _BLOCK)]
    scored = [predictor.probabilities(block, batch_size) for block in progress(blocks, desc="Scoring")]
    if cut := sum(int(is_cut.sum()) for _, is_cut in scored):
        note(f"{cut:,} of {len(pairs):,} pairs were cut.")
    with silenced():
        probabilities = torch.cat([torch.as_tensor(x) for x, _ in scored])
        task, predictions = transferred(own_task, data.task, probabilities, data.is_public)
    if type(own_task) is type(task) is Similarity and not data.is_public:
        task = on_users_scale(own_task, [float(pair.label) for pair in pairs])
    split = f"fold {data.fold} of the training pairs" if data.folds and split == "test" else split
    return Evaluation(data, split, task, pairs, predictions)


def _data(predictor: Predictor, name: str | None, options: Options, in_memory: Any) -> tuple[PairDataModule, bool]:
    """Return the data module to score, and whether it is the data that the run was trained on.

    The run's own data must not be scored whole, because it includes the training pairs.
    """
    config, record = predictor.options, predictor.record
    own_name = config.get("data.name", "")
    require(bool(name or own_name), f"{predictor.title} has no data of its own. Name some with --data.")
    stored, no_limit = options_of("data", config), {} if name is None else {"data.limit": None}
    name = catalog.data_name(name or own_name, is_typed=name is not None)
    require(
        name != catalog.IN_MEMORY or in_memory is not None, "This run's data was in memory. Name a file with --data."
    )
    if not _is_table(name):
        official = {"data.limit": None, "data.folds": None, "data.fold": 0} if no_limit else {}
        return configured_data(name, options, stored | official if name == own_name else {}), name == own_name
    stored, opened, is_own = stored if _is_table(own_name) else {}, partial(configured_data, in_memory=in_memory), False
    with silenced(), suppress(UserError):
        is_own = record is not None and opened(name, {}, stored).fingerprint == record.data_fingerprint
    if is_own:
        return opened(name, options, stored | no_limit), True
    require(
        name != own_name or in_memory is not None,
        f"{name} has changed since the run was trained, so its test split may hold training rows. "
        "Put the pairs to score in a file of their own.",
    )
    if Path(name).is_dir() and list(files := split_files(Path(name))) == ["test"] and len(files["test"]) == 1:
        name = str(files["test"][0])
    like_the_runs = partial(_like_the_runs, partial(opened, name), stored)
    has_plain_score = isinstance(predictor.task, Similarity) or not (
        record or isinstance(predictor.task, Classification)
    )
    if has_plain_score and "data.task" not in options:
        with silenced(), suppress(UserError):  # such a score also serves for another task, if the file poses one
            if (kind := like_the_runs(options).task.kind) == "ranking" or record is None:
                options["data.task"] = kind
    return like_the_runs({"data.task": predictor.task.kind} | options), False


def _also_trained_on(predictor: Predictor) -> set[str]:
    """Return the sources of the run's extra training pairs, and of the data of its ancestors."""
    parent = (record.parent if (record := predictor.record) else None) or {}
    sources = {*(predictor.options.get("data.extra_train") or []), *(source for source, *_ in parent.get("seen", []))}
    return sources - {catalog.IN_MEMORY}


def _is_table(name: str) -> bool:
    return name not in catalog.data_sets() and not catalog.is_outside(name)


def _like_the_runs(opened: Callable[..., PairDataModule], stored: Options, options: Options) -> PairDataModule:
    """Open another file with the run's `--data.labels`, and with its columns and positive label if they fit."""
    labels = {key: stored[key] for key in ["data.labels"] if stored.get(key)}
    for keys in [("data.columns", "data.positive"), ("data.columns",), ("data.positive",)]:
        inherited = {key: stored[key] for key in keys if stored.get(key)}
        with silenced(), suppress(UserError):
            if len(inherited) == len(keys) and opened(options, labels | inherited).task:
                break
    else:
        inherited = {}
    return opened(options, labels | inherited)

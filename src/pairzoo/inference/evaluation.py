"""Holds `pairzoo.evaluate`, which scores a trained run on a labelled split."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .. import catalog
from ..data.module import PairDataModule
from ..data.overlap import SEEN, among, without, without_repeats
from ..data.splits import sample
from ..errors import UserError, require
from ..files import PathLike, is_writable
from ..io.split_files import split_files
from ..options import configured_data
from ..output.console import note, progress, silenced
from ..output.markup import data_frame
from ..records import Options, Pair, Prediction, Split
from ..runs import Run, RunRecord
from ..runs.challenges import ChallengeResult
from ..runs.config import flattened, options_of
from ..tasks import Task
from ..tasks.entailment import Entailment
from ..tasks.metrics import f1
from ..tasks.thresholds import Threshold
from ..tasks.transfer import on_users_scale, transferred
from .loading import load
from .predictor import Origin, Predictor
from .run_data import inherited_hashes, run_data, trained_hashes

_BLOCK = 2000
_NEW_SPLITS = {"data.split_rules": 2}  # an older run keeps its rules only for the splits that it was scored on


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
        task, in_use = self.task, self.task.decision_threshold
        if in_use is None or "label" not in self.predictions[0]:
            return []
        gold = np.array([pair.label == task.positive for pair in self.pairs])
        scores = np.array([row["probabilities"][task.positive] for row in self.predictions])
        rows = []
        for threshold in sorted({in_use, *(step / 10 for step in range(1, 10))}):
            chosen = scores >= threshold
            shares = [float((gold & chosen).sum() / among.sum()) if among.any() else None for among in (chosen, gold)]
            rows.append([threshold, *shares, f1(gold, chosen), "in use" if threshold == in_use else ""])
        return rows


def evaluate(
    run: PathLike | Predictor,
    data: Any = None,
    *,
    split: str = "test",
    threshold: Threshold | None = None,
    batch_size: int | None = None,
    options: Mapping[str, Any] | None = None,
) -> Evaluation:
    """Score a trained run on labelled pairs, as the command `pairzoo evaluate` does.

    Pairs that the run was trained on are left out, except where a benchmark's protocol keeps them.

    The result for a challenge set is also kept in the run's folder, for `pairzoo compare`, unless a threshold or an
    option of `pairzoo.load` has changed the run's answers.

    Args:
        run: A run's folder, a `Run`, `hf:NAME`, or a `Predictor` from `pairzoo.load`, which has further options.
        data: Anything that `pairzoo.train` takes as data. The default is the run's own data.
        split: The split to score. A single table that the run was not trained on is scored whole instead.
        threshold: A decision threshold or a target for a binary task, as in `Predictor.predict`.
        batch_size: The number of pairs in a batch. By default it depends on the length of the texts.
        options: The data's options, as in `{"data.columns": "a=premise,b=hypothesis"}`.

    Returns:
        An `Evaluation`, with `metrics`, `pairs`, `predictions` and `to_pandas()`.

    Raises:
        UserError: The run cannot be loaded, or the data cannot be read or does not fit the run.
    """
    from .thresholds import threshold_for  # which itself evaluates

    predictor = run if isinstance(run, Predictor) else load(run, cache_parses=True)
    task = predictor.task_at(threshold_for(predictor, threshold))
    result = _evaluated(predictor, data, flattened(options or {}), split, task, batch_size)
    if predictor.run and threshold is None and not (predictor.symmetric or predictor.origin.allows_changes):
        result.keep_in(predictor.run)
    return result


def _evaluated(
    predictor: Predictor, source: Any, options: Options, split: str, own_task: Task, batch_size: int | None
) -> Evaluation:
    name, in_memory = catalog.name_and_content(source)
    name = name and catalog.data_name(os.fspath(name), is_typed=True)
    data, is_own = _data(predictor, name, options, in_memory)
    if is_own and predictor.record:
        data.inherited = inherited_hashes(predictor.origin.options, predictor.record, predictor.origin.run)
    whole = None if is_own else data.unsplit()
    if whole:
        split, rows = "all rows", sample(without_repeats(whole, data.task), data.limit, data.task)
    else:
        rows = data.split(split)
        note_if_partial(data, split)
    require(bool(rows.pairs), f"{data.name} has no labelled pair to score. `pairzoo predict` needs no labels.")
    rows = _unseen(predictor.origin, data, split, rows, is_own)
    note_dropped(rows)
    pairs = rows.pairs
    require(bool(pairs), f"This run was trained on all of {data.name} ({split}). Name other pairs with --data.")
    transferred(own_task, data.task, np.zeros((0, own_task.outputs)), data.is_public)  # raises early on a mismatch
    for caveat in data.encoder_caveats(predictor.origin.encoder or ""):
        note(caveat)
    blocks = [[(pair.a, pair.b) for pair in pairs[start : start + _BLOCK]] for start in range(0, len(pairs), _BLOCK)]
    scored = [predictor.probabilities(block, batch_size) for block in progress(blocks, desc="Scoring")]
    if cut := sum(int(is_cut.sum()) for _, is_cut in scored):
        note(f"{cut:,} of {len(pairs):,} pairs were cut.")
    with silenced():
        probabilities = np.concatenate([x for x, _ in scored])
        task, predictions = transferred(own_task, data.task, probabilities, data.is_public)
    task = task if data.is_public else on_users_scale(own_task, task, pairs)
    split = f"fold {data.fold} of the training pairs" if data.folds and split == "test" else split
    return Evaluation(data, split, task, pairs, predictions)


def _unseen(origin: Origin, data: PairDataModule, split: str, rows: Split, is_own: bool) -> Split:
    """Return the rows without those that the model was trained on. If a protocol fixes them, only note the overlap."""
    is_fixed = data.is_fixed(split)
    if origin.record is None or (is_fixed and not _stores_hashes(origin)):  # a note is not worth reading all its data
        return rows
    seen = trained_hashes(origin.options, origin.record, origin.run)
    if seen is None and not is_own:
        note(f"Warning: the pairs that {origin.title} was trained on are unknown here, so any among these are scored.")
    seen = (data.trained if is_own else set()) if seen is None else seen
    if is_fixed and (count := len(among(rows.pairs, seen))):
        note(f"The protocol of {data.name} keeps {count:,} {split} pair(s) that were also trained on.")
    return rows if is_fixed else without(rows, seen, SEEN, data.task)


def _stores_hashes(origin: Origin) -> bool:
    return origin.run is not None and origin.run.hashes_file.exists()


def note_dropped(split: Split) -> None:
    for reason, count in split.dropped.items():
        note(f"{count:,} rows dropped ({reason}).")


def note_if_partial(data: PairDataModule, split: str) -> None:
    if (full := data.full_size(split)) is not None:
        note(f"Partial data: {split} has {len(data.pairs(split)):,} pairs, not the full {full:,}.")


def _data(predictor: Predictor, name: str | None, options: Options, in_memory: Any) -> tuple[PairDataModule, bool]:
    """Return the data module to score, and whether it is the data that the run was trained on.

    The run's own data must not be scored whole, because it includes the training pairs.
    """
    origin, config, record = predictor.origin, predictor.origin.options, predictor.record
    own_name, stored = config.get("data.name", ""), options_of("data", config)
    require(bool(name or own_name), f"{predictor.origin.title} has no data of its own. Name some with --data.")
    require(bool(name) or own_name != catalog.IN_MEMORY, "This run's data was in memory. Name a file with --data.")
    no_limit, name = {} if name is None else {"data.limit": None}, name or catalog.data_name(own_name)
    if not catalog.is_table(name):
        official = {"data.limit": None, "data.folds": None, "data.fold": 0} if no_limit else {}
        return configured_data(name, options, stored | official if name == own_name else {}), name == own_name
    stored, opened = stored if catalog.is_table(own_name) else {}, partial(configured_data, in_memory=in_memory)
    if stored and record and _gives_its_pairs(origin, record, name if in_memory is None else in_memory):
        return opened(name, options, stored | no_limit | (_NEW_SPLITS if options else {})), True
    if name == own_name and in_memory is None:
        require(
            _stores_hashes(origin),
            f"{name} has changed since the run was trained, or is now read otherwise, so its test split may hold "
            "training rows. Put the pairs to score in a file of their own.",
        )
        note(f"{name} has changed since the run was trained, so these are not the pairs of its stored scores.")
        return opened(name, options, stored | no_limit | _NEW_SPLITS), False
    if Path(name).is_dir() and list(files := split_files(Path(name))) == ["test"] and len(files["test"]) == 1:
        name = str(files["test"][0])
    like_the_runs = partial(_like_the_runs, partial(opened, name), stored | {"data.columns": origin.columns})
    has_plain_score = predictor.task.kind == "similarity" or not (record or predictor.task.classes)
    if has_plain_score and "data.task" not in options:
        with silenced(), suppress(UserError):  # such a score also serves for another task, if the file poses one
            if (kind := like_the_runs(options).task.kind) == "ranking" or record is None:
                options["data.task"] = kind
    return like_the_runs({"data.task": predictor.task.kind} | options), False


def _gives_its_pairs(origin: Origin, record: RunRecord, source: Any) -> bool:
    try:
        run_data(origin.options, record, origin.run, source)
    except UserError:
        return False
    return True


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

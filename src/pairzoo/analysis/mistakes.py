"""This module finds what a run got wrong, from its stored predictions."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import UserError, require
from ..files import PathLike
from ..inference.run_data import data_of
from ..inference.thresholds import stored_threshold_for
from ..io import hub
from ..output.console import note
from ..records import Pair, Prediction
from ..runs import Run
from ..runs.config import read_config
from ..runs.export import refuse_export
from ..runs.run import gold_columns
from ..tasks import Task
from ..tasks.labels import as_number
from ..tasks.task import Verdicts
from ..tasks.thresholds import Threshold
from . import breakdown
from .groups import FoldGroup, find_runs, groups_of, runs_in
from .study import MOST_CLASSES, ErrorStudy, Rows

_MOST_NUMBERS = 12  # a column with more distinct numbers is divided at its quartiles
_EMPTY = "(empty)"
_PREFIXES = ("", "against_")
_WRONG_IN = {(False, False): "neither", (True, False): "run", (False, True): "against", (True, True): "both"}


class _Judged(NamedTuple):
    prefix: str
    """What the names of this run's columns start with."""
    task: Task
    predictions: list[Prediction]
    verdicts: Verdicts


def study_errors(
    run: str | os.PathLike[str],
    against: str | os.PathLike[str] | None = None,
    *,
    by: str | None = None,
    split: str = "test",
    data: Any = None,
    threshold: Threshold | None = None,
) -> ErrorStudy:
    """Return a run's confusion matrix, its scores by class, length and overlap, and the pairs that it gets wrong.

    This reads the run's stored predictions and its data. It loads no model.

    Args:
        run: The folder of a finished run, or a `Run`. Of a folder from `--folds`, the folds are pooled. Of several
            seeds, the first is studied.
        against: A second run with the same pairs in this split, to show what only one of the two gets wrong.
        by: A column of the user's file, by whose values the pairs are also scored.
        split: The split to study. Use `dev` while you are still changing the matcher.
        data: The run's data, if its file has moved or if it was given in memory.
        threshold: A threshold or a target, as in `Predictor.predict`, at which to judge the runs in place of their own.

    Raises:
        UserError: A run has no predictions for the split, the data is missing or has changed, the column does not
            exist, or the two runs have different pairs.
    """
    paths = [run] if against is None else [run, against]
    systems = [_folds(path, split) for path in paths]
    require(
        len(systems[0]) == len(systems[-1]),
        f"{run} and {against} have different numbers of folds, so their errors cannot be matched.",
    )
    record, is_pooled = systems[0][0].record, len(systems[0]) > 1
    by = by or record.group_name
    limits = [None if threshold is None else stored_threshold_for(runs, threshold, data) for runs in systems]
    pairs, cells, folds, judged = list[Pair](), list[str](), list[str](), []
    inputs: list[PathLike] = [*runs_in(paths)]
    for first, *others in zip(*systems, strict=True):
        module, fold = data_of(first, data), str(first.record.changes.get("data.fold", 0))
        own = module.pairs(split)
        for other in others:
            _check_same_pairs(first, other, own, split, data)
        judged.append([_judged(*x, own, split) for x in zip([first, *others], _PREFIXES, limits, strict=False)])
        # A question can be in the validation split of several folds.
        pairs += [x._replace(group=f"{fold}/{x.group}") for x in own] if is_pooled and record.task.ranks_groups else own
        cells += module.column(split, by) if by else []
        folds += [fold] * len(own)
        inputs += module.source_files()
    sides = [_pooled(parts) for parts in zip(*judged, strict=True)]
    wrong = _wrong_pairs(pairs, sides, by, cells)

    gold = gold_columns(pairs, record.task.ranks_groups)
    parts = {
        "length": _quartiles(record.task, pairs, gold["words"], "{:.0f} to {:.0f} words"),
        "overlap": _quartiles(record.task, pairs, gold["overlap"], "{:.2f} to {:.2f}"),
    }
    if is_pooled:
        parts["fold"] = _by_value(record.task, pairs, folds)
    if by:
        parts[f"{by} (column)" if by in parts else by] = _by_value(record.task, pairs, cells)
    slices = [
        {"by": name, "value": value, **_scores(pairs, sides, rows)} for name in parts for value, rows in parts[name]
    ]

    verdicts = sides[0].verdicts
    confusion, names = _confusion(verdicts), list(map(_named, paths, systems))
    title = f"{names[0]}: {sum(row.is_wrong for row in verdicts.rows):,} of {len(pairs):,} {split} pairs wrong"
    notes = [*dict.fromkeys(side.verdicts.rule for side in sides), *map(str, record.caveats)]
    if limits[0] is not None:
        notes.insert(1, f"The label {record.task.positive} is predicted from a score of {limits[0]:.4g}.")
    elif not record.is_outside and (positive := record.task.positive):
        thresholds = ", ".join(f"{x.record.task.decision_threshold:.4g}" for x in systems[0])
        notes.insert(1, f"The label {positive} is predicted from a score of {thresholds}{', by fold' * is_pooled}.")
    agreement = None
    if against is not None:
        notes.insert(0, f"The other run is {names[1]}. Its columns start with against_.")
        tally = Counter(row["wrong_in"] for row in wrong) + Counter(neither=len(pairs) - len(wrong))
        agreement = {name: tally[name] for name in _WRONG_IN.values()}
    return ErrorStudy(title, notes, confusion, _classes(confusion), slices, wrong, agreement, inputs)


def _folds(path: str | os.PathLike[str], split: str) -> list[Run]:
    """Return the run in a folder or, for a folder of runs that differ only in seed and fold, the first seed's."""
    require(
        not os.fspath(path).startswith(hub.PREFIX),
        f"{path} has no stored predictions. Keep its scores as a run first, with `pairzoo score --out RUN`.",
    )
    run = Run(Path(path).expanduser())
    refuse_export(run.path, "study its errors")
    if os.path.exists(run.metrics_file):  # noqa: PTH110 (which never raises)
        return [_checked(run, split)]
    groups = groups_of(find_runs([run])) if any(x.is_finished for x in runs_in([run])) else []
    require(
        len(groups) == 1,
        f"{run.path} is not a finished run, nor the folds or seeds of one. "
        "Give one run's folder, such as lightning_logs/isg-sick/version_0.",
    )
    (group,) = groups
    if group.seeds > 1:
        note(f"{run.path} holds {group.seeds} seeds. Studying seed {group.record.seed}.")
    return [_checked(part.runs[0], split) for part in (group.parts if isinstance(group, FoldGroup) else groups)]


def _checked(run: Run, split: str) -> Run:
    run.check_config()
    stored = [name for name in run.record.scores if run.predictions_file(name).exists()]
    remedy = f"Give --split {' or '.join(stored)}." if stored else "Give the folder that training wrote."
    require(split in stored, f"{run.path} has no predictions for the split {split!r}. {remedy}")
    return run


def _named(path: str | os.PathLike[str], folds: Sequence[Run]) -> str:
    place = folds[0].path if len(folds) == 1 else f"{len(folds)} folds in {os.fspath(path)}"
    return f"{folds[0].record.model} on {folds[0].record.data} ({place})"


def _check_same_pairs(first: Run, second: Run, pairs: Sequence[Pair], split: str, given: Any) -> None:
    """Refuse two runs unless they share the split. Their training pairs may differ."""
    ours, theirs = first.record, second.record
    is_same = ours.task.kind == theirs.task.kind and len(pairs) == theirs.pairs[split]
    folds = {read_config(run.config_file).get("data.fold", 0) for run in (first, second)}  # they share a fingerprint
    if is_same and (ours.data_fingerprint != theirs.data_fingerprint or len(folds) > 1):
        try:
            other = data_of(second)
        except UserError:
            if given is None:
                raise
            other = data_of(second, given)
        is_same = other.pairs(split) == pairs
    require(
        is_same,
        f"{first.path} and {second.path} have different {split} pairs, so their errors cannot be matched. "
        "Give two runs on the same data, with the same --data options.",
    )


def _judged(run: Run, prefix: str, threshold: float | None, pairs: Sequence[Pair], split: str) -> _Judged:
    task, predictions = run.record.task, run.predictions(split)
    if [str(row["id"]) for row in predictions] != [pair.id for pair in pairs]:
        raise run.damaged(run.predictions_file(split), "its ids are not those of the data")
    if threshold is not None:
        task = task.with_threshold(threshold)
        require(all("probabilities" in row for row in predictions), f"{run.path} has no scores for a --threshold.")
        predictions = [x | {"label": task.classes[x["probabilities"][task.positive] >= threshold]} for x in predictions]
    return _Judged(prefix, task, predictions, task.verdicts(pairs, predictions, run.record.is_outside))


def _pooled(folds: Sequence[_Judged]) -> _Judged:
    """Join the folds, each of which was judged at its own threshold and may have its own classes."""
    names = dict.fromkeys(name for fold in folds for name in fold.verdicts.classes)
    places = {name: place for place, name in enumerate(names)}
    rows = [
        row._replace(gold=places[x.classes[row.gold]], predicted=places[x.classes[row.predicted]])
        for x in (fold.verdicts for fold in folds)
        for row in x.rows
    ]
    verdicts = folds[0].verdicts._replace(classes=list(names), rows=rows)
    return folds[0]._replace(predictions=[row for fold in folds for row in fold.predictions], verdicts=verdicts)


def _confusion(verdicts: Verdicts) -> dict[str, dict[str, int]]:
    names = verdicts.classes
    confusion: dict[str, dict[str, int]] = {
        name: Counter() if len(names) > MOST_CLASSES else dict.fromkeys(names, 0) for name in names
    }
    for row in verdicts.rows:
        confusion[names[row.gold]][names[row.predicted]] += 1
    return confusion


def _classes(confusion: dict[str, dict[str, int]]) -> Rows:
    rows, totals = [], Counter[str]()
    for counts in confusion.values():
        totals.update(counts)
    for name, counts in confusion.items():
        hits, gold, predicted = counts[name], sum(counts.values()), totals[name]
        shares = {"precision": (hits, predicted), "recall": (hits, gold), "f1": (2 * hits, gold + predicted)}
        rows.append({"class": name, "pairs": gold} | {key: x / n if n else None for key, (x, n) in shares.items()})
    return rows


def _wrong_pairs(pairs: Sequence[Pair], sides: Sequence[_Judged], by: str | None, cells: Sequence[str]) -> Rows:
    found = []
    for place, pair in enumerate(pairs):
        verdicts = [side.verdicts.rows[place] for side in sides]
        if wrong := [verdict for verdict in verdicts if verdict.is_wrong]:
            row = {"id": pair.id, "a": pair.a, "b": pair.b, "gold": pair.label}
            for side, verdict in zip(sides, verdicts, strict=True):
                row |= {side.prefix + key: value for key, value in verdict.answer.items()}
            if len(sides) == 2:
                row["wrong_in"] = _WRONG_IN[verdicts[0].is_wrong, verdicts[1].is_wrong]
            if by:
                row[f"{by} (column)" if by in (*row, "wrong_in") else by] = cells[place]
            found.append((wrong[0].order, row))
    return [row for _, row in sorted(found, key=lambda entry: entry[0])]


def _scores(pairs: Sequence[Pair], sides: Sequence[_Judged], rows: Sequence[int]) -> dict[str, Any]:
    """Return the size of a part of the split, and each run's wrong pairs and main metric on it."""
    part, scores = [pairs[row] for row in rows], dict[str, Any](pairs=len(rows))
    for prefix, task, predictions, verdicts in sides:
        name, metrics = task.main_metric, task.metrics(part, [predictions[row] for row in rows])
        is_defined = name == "accuracy" or task.ranks_groups or len({pair.label for pair in part}) > 1
        wrong = sum(verdicts.rows[row].is_wrong for row in rows)
        scores |= {f"{prefix}wrong": wrong, f"{prefix}share_wrong": wrong / len(rows)}
        scores[prefix + name] = metrics[name] if is_defined else None
    return scores


def _quartiles(task: Task, pairs: list[Pair], values: Sequence[float], form: str) -> list[tuple[str, list[int]]]:
    return [(form.format(part.low, part.high), part.rows) for part in breakdown.bins(task, pairs, values)]


def _by_value(task: Task, pairs: list[Pair], cells: Sequence[str]) -> list[tuple[str, list[int]]]:
    """Return the rows with each value of a column. In ranking, a question goes with its first right answer."""
    parts: dict[str, list[int]] = defaultdict(list)
    for unit in task.units(pairs):
        parts[cells[max(unit, key=lambda row: pairs[row].label)]] += unit
    empty = [(_EMPTY, sorted(parts.pop("")))] if "" in parts else []
    numbers = {value: number for value in parts if (number := as_number(value)) is not None}
    are_numbers = len(numbers) == len(parts)
    if not are_numbers or len(parts) <= _MOST_NUMBERS:
        return [
            (x, sorted(parts[x])) for x in (sorted(parts, key=numbers.__getitem__) if are_numbers else sorted(parts))
        ] + empty
    rows, values = zip(*sorted((row, numbers[value]) for value in parts for row in parts[value]), strict=True)
    quartiles = _quartiles(task, [pairs[row] for row in rows], values, "{:g} to {:g}")
    return [(name, np.take(rows, places).tolist()) for name, places in quartiles] + empty

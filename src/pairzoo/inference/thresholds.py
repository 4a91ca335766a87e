"""Turns a target such as `precision=0.9` into a threshold, from pairs that the model was not trained on.

Those are a run's validation pairs or, for a cross-validation, the test pairs of all its folds.
"""

from collections.abc import Sequence
from typing import Any

from ..errors import UserError, require
from ..output.console import note, silenced
from ..records import Label, Prediction
from ..runs import Run
from ..tasks import Task
from ..tasks.thresholds import Target, Threshold
from .evaluation import evaluate
from .loading import load
from .predictor import Predictor
from .run_data import data_of

_Scored = tuple[Sequence[Label], Sequence[Prediction]]


def threshold_for(
    predictor: Predictor, threshold: Threshold | None, label: str | None = None, symmetric: bool | None = None
) -> float | None:
    """Return the threshold that reaches a target, and note how it was chosen. A number or None is returned as it is.

    Args:
        predictor: The model that will apply the threshold.
        threshold: A target, a number or None.
        label: The label whose probability meets the threshold. The default is the positive one.
        symmetric: Whether the scores will be averaged over both orders. None uses the predictor's setting.
    """
    if not isinstance(threshold, str):
        return threshold
    origin, target = predictor.origin, _target(threshold, predictor.task)
    require(
        origin.record is not None,
        f"{origin.title} has no validation pairs on which to choose {target}. Make a run of it on your data, with "
        "`pairzoo train --init hf:NAME`, and add --trainer.max_epochs 0 to keep its weights.",
    )
    symmetric, split = predictor.symmetric if symmetric is None else symmetric, "test" if origin.folds else "dev"
    if origin.run and predictor.matcher and not (symmetric or origin.allows_changes):
        parts = [_stored(run, split) for run in origin.folds or [origin.run]]
    else:  # the stored scores are not those that the threshold will meet
        others = (load(run, predictor.backend.device) for run in origin.folds[1:])
        parts = [_scored_again(x, split, symmetric, target) for x in (predictor, *others)]
    return _chosen(target, label or predictor.task.positive, parts)


def stored_threshold_for(runs: Sequence[Run], threshold: Threshold, data: Any = None) -> float:
    """Return what `threshold_for` does, for one run or the folds of one, without loading a model."""
    if not isinstance(threshold, str):
        return threshold
    record, split = runs[0].record, "test" if len(runs) > 1 else "dev"
    target = _target(threshold, record.task)
    require(
        split in record.scores, f"{runs[0].path} has no dev predictions on which to choose {target}. Give a number."
    )
    return _chosen(target, record.task.positive, [_stored(run, split, data) for run in runs])


def _target(text: str, task: Task) -> Target:
    target = Target.of(text)
    require(bool(task.positive), f"--threshold {target} is for two labels, but the task is {task.described()}.")
    return target


def _stored(run: Run, split: str, data: Any = None) -> _Scored:
    labels = run.read(run.gold_file).get("label" if split == "test" else "dev_label")
    labels = labels or [pair.label for pair in data_of(run, data).pairs(split)]  # older runs store no dev labels
    if len(predictions := run.predictions(split)) != len(labels):
        raise run.damaged(run.gold_file, f"it has {len(labels)} {split} labels, not {len(predictions)}")
    return labels, predictions


def _scored_again(predictor: Predictor, split: str, symmetric: bool, target: Target) -> _Scored:
    try:
        with silenced():
            result = evaluate(Predictor(predictor.backend, predictor.parser, predictor.origin, symmetric), split=split)
    except UserError as error:
        raise UserError(
            f"To choose {target} here, the run's {split} pairs must be scored again, but they cannot be read. Give "
            f"--threshold a number, or put the run's data back. The cause was: {error}"
        ) from error
    return [pair.label for pair in result.pairs], result.predictions


def _chosen(target: Target, label: str | None, parts: Sequence[_Scored]) -> float:
    gold = [x == label for labels, _ in parts for x in labels]
    scores = [row.get("probabilities", {}).get(label) for _, predictions in parts for row in predictions]
    require(None not in scores, f"{target} needs scores, but these predictions have only labels.")
    where = f"test pairs of {len(parts)} folds" if len(parts) > 1 else "dev pairs"
    choice = target.chosen_on(gold, scores, where)
    note(
        f"The threshold {choice.threshold:.6g} reaches {target} with 95% confidence. On the {len(gold):,} {where}, "
        f"its precision is {choice.precision:.3f} and its recall is {choice.recall:.3f}."
    )
    return choice.threshold

"""This module decides, for each kind of task, which predictions count as wrong."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..records import Pair, Prediction
from ..tasks import Classification, Similarity, Task

_BANDS = 4  # of a similarity scale; a score is wrong if it is off by more than one band's width


class Verdict(NamedTuple):
    """The judgement of one prediction. `gold` and `predicted` are its row and its column in the confusion matrix."""

    gold: int
    predicted: int
    is_wrong: bool
    answer: dict[str, Any]
    """The prediction, as the columns that the list of wrong pairs shows."""
    order: tuple[float, ...]
    """The key by which that list is sorted."""


class Verdicts(NamedTuple):
    """The judgements of all predictions for a split, with the names of the classes and the rule in words."""

    classes: list[str]
    rule: str
    rows: list[Verdict]


def judged(task: Task, pairs: Sequence[Pair], predictions: Sequence[Prediction], is_outside: bool) -> Verdicts:
    """Judge each prediction. `is_outside` marks another system's output, whose scores may be on any scale."""
    if isinstance(task, Classification):
        return _labels(task, pairs, predictions)
    if isinstance(task, Similarity):
        return _scores(task, pairs, predictions, is_outside)
    return _ranks(task, pairs, predictions)


def _labels(task: Classification, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> Verdicts:
    places, rows = {label: place for place, label in enumerate(task.labels)}, []
    for pair, row in zip(pairs, predictions, strict=True):
        answer, sureness = {"predicted": row["label"]}, 0
        if (value := row.get("probabilities", {}).get(task.positive or row["label"])) is not None:
            answer["score" if task.positive else "probability"] = value
            sureness = abs(value - task.threshold) if task.positive else value
        rows.append(
            Verdict(places[str(pair.label)], places[row["label"]], row["label"] != pair.label, answer, (-sureness,))
        )
    return Verdicts(list(task.labels), "A pair is wrong if its predicted label is not its gold label.", rows)


def _scores(task: Similarity, pairs: Sequence[Pair], predictions: Sequence[Prediction], is_outside: bool) -> Verdicts:
    gold, scores = np.array([pair.label for pair in pairs], float), np.array([row["score"] for row in predictions])
    edges, tolerance = np.linspace(task.low, task.high, _BANDS + 1), (task.high - task.low) / _BANDS
    rule = f"A pair is wrong if its score is off by more than {tolerance:.3g}, a quarter of the scale."
    if is_outside and np.square(scores - gold).mean() > gold.var():  # as with cosines for a scale of 1 to 5
        scores = (gold.mean() + gold.std() * (scores - scores.mean()) / (scores.std() or 1)).clip(task.low, task.high)
        rule += " Scores on another scale were first given the mean and the spread of the gold scores."
    bands = (np.digitize(values, edges[1:-1]).tolist() for values in (gold, scores))
    rows = [
        Verdict(x, y, error > tolerance, {"predicted": score}, (-error,))
        for x, y, score, error in zip(*bands, scores.tolist(), np.abs(scores - gold).tolist(), strict=True)
    ]
    return Verdicts([f"{low:.3g} to {high:.3g}" for low, high in pairwise(edges)], rule, rows)


def _ranks(task: Task, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> Verdicts:
    rows = {}
    for question in task.units(pairs):
        answers = sum(int(pairs[row].label) for row in question)
        ranked = sorted(question, key=lambda row: (np.float32(predictions[row]["score"]), row), reverse=True)  # as MAP
        for rank, row in enumerate(ranked, 1):
            gold, predicted = int(pairs[row].label), int(rank <= answers)
            answer = {"rank": rank, "score": predictions[row]["score"]}
            rows[row] = Verdict(gold, predicted, gold != predicted, answer, (question[0], rank))
    rule = (
        "If a question has R right answers, its top R candidates count as predicted 1. "
        "A pair is wrong if it is a wrong candidate among them, or a right answer below them."
    )
    return Verdicts(["0", "1"], rule, [rows[row] for row in range(len(pairs))])

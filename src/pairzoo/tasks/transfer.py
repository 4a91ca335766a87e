"""Converts a run's predictions to the labels or the score range of another data set.

Labels are matched by name. Common synonyms, such as `entails` and `entailment`, count as the same name.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import UserError, require
from ..output.console import note
from ..records import Pair, Prediction
from . import Classification, Similarity, Task
from .entailment import THREE_WAY, TWO_WAY, Entailment
from .labels import standard_names
from .scores import Correlations, RawScore, WithoutThreshold


def transferred(own: Task, other: Task, probabilities: np.ndarray, is_benchmark: bool) -> tuple[Task, list[Prediction]]:
    """Return the task with which to score the other data set, and the run's predictions for that task.

    Args:
        own: The run's task.
        other: The other data set's task.
        probabilities: The run's output, [pairs, own.outputs].
        is_benchmark: Whether the other data set is a published benchmark. Only then are similarity scores rescaled to
            its range.

    Raises:
        UserError: The data has a label that the run cannot predict, or its task needs more than one score per pair.
    """
    if own.kind != other.kind or isinstance(own, RawScore):
        return _by_score_alone(own, other, probabilities)
    if isinstance(own, Classification) and isinstance(other, Entailment):
        return _on_challenge_set(own, other, probabilities)
    if isinstance(own, Classification) and isinstance(other, Classification):
        task, members = _mapped(own, other)
        return task, task.decode(np.stack([probabilities[:, places].sum(1) for places in members], 1))
    # The score range of a user's file is only guessed from its scores, so the run's own range is kept for it.
    if (
        is_benchmark
        and isinstance(own, Similarity)
        and isinstance(other, Similarity)
        and (own.low, own.high) != (other.low, other.high)
    ):
        note(f"Scores are stretched from {own.low:g}–{own.high:g} to {other.low:g}–{other.high:g}, for mse.")
        own = replace(own, low=other.low, high=other.high)
    return other, own.decode(probabilities)


def _by_score_alone(own: Task, other: Task, probabilities: np.ndarray) -> tuple[Task, list[Prediction]]:
    """Score a run on another kind of task, with the metrics that do not depend on the scale of its scores."""
    require(
        all(task.positive or not isinstance(task, Classification) for task in (own, other)),
        f"This run does {own.described()}, but the data poses {other.described()}. Choose data of the run's task.",
    )
    rows = [{"score": row["probabilities"][own.positive]} if own.positive else row for row in own.decode(probabilities)]
    if isinstance(other, Similarity):
        return Correlations(**vars(other)), rows
    return WithoutThreshold(other.labels, other.select_on) if isinstance(other, Classification) else other, rows


def on_users_scale(own: Task, other: Task, pairs: Sequence[Pair]) -> Task:
    """Return the task with which to score a run on a user's file. It is `other`, unless both are similarity.

    The file's scale is not known, but correlations hold on any. The mean squared error is left out, with a note, if
    the gold scores reach well beyond the run's scale, or if ten or more of them cover only a third of it, as 0 and 1 do
    on a scale of 0 to 5.
    """
    if not (type(own) is Similarity and type(other) is Similarity):
        return other
    gold = [float(pair.label) for pair in pairs]
    low, high, length = min(gold), max(gold), own.high - own.low
    if max(own.low - low, high - own.high) <= length / 10 and (len(gold) < 10 or high - low > length / 3):
        return replace(own, per_group=False)
    note(f"The gold scores run from {low:g} to {high:g}, but this run predicts {own.described()}, so mse is left out.")
    return Correlations(own.low, own.high, own.levels)


def is_entailment(task: Task) -> bool:
    """Return whether a task's labels are entailment and either one other label, or neutral and contradiction."""
    names = standard_names(task.labels) if isinstance(task, Classification) else []
    return "entailment" in names and (len(names) == 2 or set(names) == set(THREE_WAY))


def _on_challenge_set(
    own: Classification, other: Entailment, probabilities: np.ndarray
) -> tuple[Task, list[Prediction]]:
    """Let the run choose among its own labels, and then convert its choice, as the authors of these sets did.

    A run with two labels cannot tell neutral from contradiction, so the two then count as one in the gold labels too.
    """
    require(
        is_entailment(own),
        f"This run's labels are {', '.join(own.labels[:20])}, but a challenge set tests entailment. "
        "Choose a run that was trained on entailment data, such as snli or scitail.",
    )
    if own.outputs < other.outputs:
        note("This run has two labels, so neutral and contradiction count as one. Published scores use all three.")
        other = replace(other, labels=TWO_WAY)
    names = standard_names(own.labels)
    labels = {
        label: name if name in other.labels else other.labels[0] for label, name in zip(own.labels, names, strict=True)
    }
    return other, [{"label": labels[row["label"]]} for row in own.decode(probabilities)]


def _mapped(own: Classification, other: Classification) -> tuple[Classification, list[list[int]]]:
    """Return the task to score with and, for each of its labels, the indices of the run's labels that count as it.

    For example, when an SNLI run is scored on SciTail, both `neutral` and `contradiction` count as `neutral`.
    """
    ours, theirs = standard_names(own.labels), standard_names(other.labels)
    if set(theirs) <= set(ours) and not (len(theirs) == 2 < len(ours) and _is_entailment_or_not(other)):
        renamed = dict(zip(theirs, other.labels, strict=True))
        labels = tuple(renamed.get(name, label) for name, label in zip(ours, own.labels, strict=True))
        return replace(own, labels=labels), [[place] for place in range(len(ours))]
    if "entailment" in ours and _is_entailment_or_not(other):
        yes = ours.index("entailment")
        rest = [place for place in range(len(ours)) if place != yes]
        if len(ours) > 2:
            note(f"{' and '.join(own.labels[place] for place in rest)} together count as {other.labels[0]}.")
        return replace(other, threshold=own.threshold if own.positive == own.labels[yes] else 0.5), [rest, [yes]]
    missing = [label for label, name in zip(other.labels, theirs, strict=True) if name not in ours]
    raise UserError(
        f"This run's labels are {', '.join(own.labels)}; it cannot predict {', '.join(missing[:20])}, which the "
        "data has. Rename the data's labels, or choose a run that knows them."
    )


def _is_entailment_or_not(task: Classification) -> bool:
    """Return whether the task's two labels mean "not entailed" and "entailed".

    SciTail is such a task, because its `neutral` covers everything that is not entailed.
    """
    names = standard_names(task.labels)
    return names[1:] == ["entailment"] and names[0].startswith(("no", "neutral"))

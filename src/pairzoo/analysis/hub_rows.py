"""This module scores a model from the Hub on the test pairs of some runs, so that it can be a row beside them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ..data.module import PairDataModule
from ..errors import UserError, require
from ..inference.loading import load
from ..inference.outside import keep_predictions
from ..inference.predictor import Predictor
from ..inference.run_data import data_of
from ..io.hub import PREFIX
from ..options import data_source
from ..output.console import note
from ..records import Prediction
from ..runs import Run
from ..runs.record import Caveat
from ..tasks import Classification
from ..tasks.labels import matching_label
from ..tasks.transfer import transferred


def hub_runs(name: str, runs: Sequence[Run], folder: Path) -> list[Run]:
    """Score `hf:NAME` on each test split of these runs, and return the scores as runs, which are written in `folder`.

    A split that the model does not fit is left out with a note.

    Raises:
        UserError: The model cannot be loaded, or fits none of the splits.
    """
    splits = {(run.record.data_fingerprint, run.record.changes.get("data.fold")): run for run in reversed(runs)}
    predictor, kept = load(name), list[Run]()
    for run in splits.values():
        note(f"Scoring {name} on {run.record.data}")
        try:
            data = data_of(run)
            predictions = _predictions(predictor, data)
        except UserError as error:
            note(f"Leaving out {name} on {run.record.data}. {error}")
            continue
        source, options = data_source({}, [run.config_file])
        caveats = list(_caveats(name, data))
        kept.append(keep_predictions(folder / str(len(kept)), data, source, options, predictions, name, 0, caveats))
    require(bool(kept), f"{name} cannot be scored on the data of any of these runs. Leave it out.")
    return kept


def _predictions(predictor: Predictor, data: PairDataModule) -> list[Prediction]:
    """Return the model's answers for the test split, in the form of the data's task."""
    own, task = predictor.task, data.task

    def probabilities(split: str) -> np.ndarray:
        return predictor.probabilities([(pair.a, pair.b) for pair in data.pairs(split)])[0]

    if len(task.classes) > 2:
        transferred(own, task, np.zeros((0, own.outputs)), data.is_public)  # raises early on a mismatch
        rows = transferred(own, task, probabilities("test"), data.is_public)[1]
        require({row["label"] for row in rows} <= set(task.classes), f"It has more labels: {own.described()}.")
        return rows
    label = own.ranking_label(None)

    def scores(split: str) -> np.ndarray:
        return np.array([own.score_of(row, label) for row in own.decode(probabilities(split))])

    if not isinstance(task, Classification):
        return [{"score": score} for score in scores("test").tolist()]
    sign = 1 if matching_label(task.labels) == task.positive else -1  # --data.positive may be "different"
    threshold = task.best_threshold(data.pairs("dev"), sign * scores("dev"))
    return [
        {"label": task.labels[score >= threshold], "probabilities": {task.positive: score}}
        for score in (sign * scores("test")).tolist()
    ]


def _caveats(name: str, data: PairDataModule) -> Iterator[Caveat]:
    tuned = " Only its threshold was chosen on dev." if data.task.positive else ""
    yield Caveat(f"{name} is scored as it was published, with no training.{tuned}")
    yield from (Caveat(text, "seen") for text in data.encoder_caveats(name.removeprefix(PREFIX)))

"""This module looks up the scores that the papers report, in `experiments/published.csv`."""

import csv
from collections.abc import Iterable
from functools import cache
from importlib import resources
from pathlib import Path

from .. import recipes
from ..tasks.entailment import Entailment
from .groups import RunGroup

_OTHER_SYSTEM = ("model.", "data.clean", "data.random_syntax", "data.task", "data.folds", "data.extra_train", "init")


def published(arm: RunGroup) -> float | None:
    """Return the published score for this group of runs, or None if there is no comparable one.

    There is none for an ablation, for a changed protocol, for a challenge set, or for a user's own data.
    """
    record = arm.record
    if not record.is_public or record.is_outside or is_other_system(record.changes) or isinstance(arm.task, Entailment):
        return None
    return published_figure(record.model, record.data, arm.metric, record.encoder or "")


def is_other_system(changed_options: Iterable[str]) -> bool:
    """Return whether these changed options make a run a different system from the one in the paper.

    Changing the model, its syntax or the data's protocol does. Changing the encoder or the training does not.
    """
    return any(key.startswith(_OTHER_SYSTEM) for key in changed_options if key != "model.encoder")


def published_figure(model: str, data: str, metric: str, encoder: str = "") -> float | None:
    """Return the published score of a model with this encoder, or None if there is no score.

    If none is listed for the encoder, the model's first listed score is returned. The exception is a recipe that is
    named for its encoder, such as `isg-roberta-base`, which never gets the score of another encoder.
    """
    base = recipes.published_as(model)
    figures = _figures().get((base or model, data, metric), {})
    own = (value for listed, value in figures.items() if Path(encoder).name.startswith(listed))
    return next(own, None if base else next(iter(figures.values()), None))


@cache
def _figures() -> dict[tuple[str, str, str], dict[str, float]]:
    """Return the published scores by (model, data, metric), and then by encoder."""
    figures: dict[tuple[str, str, str], dict[str, float]] = {}
    lines = (resources.files("pairzoo.experiments") / "published.csv").read_text(encoding="utf-8").splitlines()
    for row in csv.DictReader(lines):
        figures.setdefault((row["model"], row["data"], row["metric"]), {})[row["encoder"]] = float(row["value"])
    return figures

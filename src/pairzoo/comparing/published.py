"""The papers' figures, from `experiments/published.csv`."""

import csv
from collections.abc import Iterable
from functools import cache
from importlib import resources
from pathlib import Path

from ..options import recipes
from .groups import RunGroup

_OTHER_SYSTEM = ("model.", "data.clean", "data.random_syntax", "data.task")


def published(arm: RunGroup) -> float | None:
    """None for an ablation, another protocol or a user's file."""
    record = arm.record
    if not record.is_public or is_other_system(arm.changes):
        return None
    return published_figure(record.model, record.data, arm.task.main_metric, record.encoder or "")


def is_other_system(changed_options: Iterable[str]) -> bool:
    """Another encoder or way of training is still the paper's system."""
    return any(key.startswith(_OTHER_SYSTEM) for key in changed_options if key != "model.encoder")


def published_figure(model: str, data: str, metric: str, encoder: str = "") -> float | None:
    """Return the figure for that encoder, or else the first listed, unless the recipe is named for its encoder."""
    base = recipes.published_as(model)
    figures = _figures().get((base or model, data, metric), {})
    own = (value for listed, value in figures.items() if Path(encoder).name.startswith(listed))
    return next(own, None if base else next(iter(figures.values()), None))


@cache
def _figures() -> dict[tuple[str, str, str], dict[str, float]]:
    figures: dict[tuple[str, str, str], dict[str, float]] = {}
    lines = (resources.files("pairzoo.experiments") / "published.csv").read_text(encoding="utf-8").splitlines()
    for row in csv.DictReader(lines):
        figures.setdefault((row["model"], row["data"], row["metric"]), {})[row["encoder"]] = float(row["value"])
    return figures

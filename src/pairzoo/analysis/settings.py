"""This module finds how each arm was trained, so that a comparison can show what differs between its rows.

An arm is a group of runs that differ only in their seed.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..runs.config import read_config
from .groups import RunGroup
from .names import brief, described

Settings = dict[str, Any]

_COLUMNS = {"data.batch_size": "batch size", "trainer.max_epochs": "epochs"}
_SHOWN = {*_COLUMNS, "preset", "model.encoder", "optimizer.lr", "optimizer.encoder_lr", "optimizer.freeze_word_pieces"}


def settings(arms: Sequence[RunGroup], trials: Mapping[Path, int]) -> dict[RunGroup, Settings]:
    """Return the settings of each arm that pairzoo trained. All have the same keys, and None where one does not apply.

    `trials` has the number of trials in the search that chose a run, by the run's resolved folder.
    """
    options = {arm: read_config(arm.runs[0].config_file) for arm in arms if not arm.record.is_outside}
    own_rates = sorted({key for x in options.values() for key in x if key.startswith("model.") and key.endswith("_lr")})
    found = {}
    for arm, own in options.items():
        encoder, frozen = arm.record.encoder, _frozen(arm, own)
        others = {key: value for key, value in arm.changes.items() if key not in {*_SHOWN, *own_rates}}
        found[arm] = {
            "preset": arm.record.preset,
            "encoder": encoder and brief(encoder),
            "lr": _rate(own.get("optimizer.lr")),
            "encoder lr": _rate(own.get("optimizer.encoder_lr")) if frozen in ("word pieces", "nothing") else None,
            **{key.removeprefix("model.").replace("_", " "): _rate(own.get(key)) for key in own_rates},
            "frozen": frozen,
            **{name: own.get(key) for key, name in _COLUMNS.items()},
            "trials": max(filter(None, (trials.get(run.path.resolve()) for run in arm.runs)), default=None),
            "other changes": described(others) or None,
        }
    return found


def _frozen(arm: RunGroup, options: Mapping[str, Any]) -> str | None:
    if not arm.record.encoder:
        return None
    if arm.record.vector_coverage is not None:
        return "word vectors"
    if options.get("optimizer.encoder_lr") == 0:
        return "encoder"
    return "word pieces" if options.get("optimizer.freeze_word_pieces") else "nothing"


def _rate(value: Any) -> Any:
    """Return a learning rate as papers write it, such as 2.5e-4. Anything but a positive float stays as it is."""
    is_rate = isinstance(value, float) and value > 0
    return np.format_float_scientific(float(f"{value:.3g}"), trim="-", exp_digits=1) if is_rate else value

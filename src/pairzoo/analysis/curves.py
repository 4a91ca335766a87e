"""This module reads a run's learning curves from its log."""

import csv
from collections import defaultdict

import numpy as np

from ..runs import Run
from ..tasks.labels import as_number

_MOST_POINTS = 60


def learning_curve(run: Run, key: str) -> np.ndarray:
    """Return a logged value, such as `train/loss`, as rows of (epochs trained, value). Without a log there are none.

    An epoch's values are spread evenly over it. In a long curve, each point is the mean of several neighbours.
    """
    by_epoch = defaultdict[float, list[float]](list)
    try:
        with run.log_file.open(newline="", errors="replace") as lines:
            for row in csv.DictReader(lines):
                epoch, value = (as_number(row.get(name) or "") for name in ("epoch", key))
                if epoch is not None and value is not None:
                    by_epoch[epoch].append(value)
    except (OSError, csv.Error):
        by_epoch.clear()
    points = [(epoch + n / len(own), value) for epoch, own in by_epoch.items() for n, value in enumerate(own, 1)]
    parts = np.array_split(points, min(len(points), _MOST_POINTS)) if points else []
    return np.array([part.mean(0) for part in parts]).reshape(-1, 2)

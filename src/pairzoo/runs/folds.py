"""Finds the runs of a cross-validation in the folder that `pairzoo train --folds` wrote."""

from pathlib import Path

from .run import Run


def folds_in(folder: Path) -> list[Run]:
    """Return the first seed's runs in the order of their folds, or none unless the folder holds them all, finished."""
    runs = {run: run.record for run in map(Run, sorted(folder.glob("*fold_*"))) if run.is_finished}
    seed = min((record.seed for record in runs.values()), default=None)
    by_fold = {record.changes.get("data.fold", 0): run for run, record in runs.items() if record.seed == seed}
    counts = {runs[run].changes.get("data.folds") for run in by_fold.values()}
    return [by_fold[fold] for fold in sorted(by_fold)] if counts == {len(by_fold)} else []

"""A CSV with a row for each run and test metric, which outlives the runs' folders."""

import csv
from collections.abc import Sequence
from pathlib import Path

from ..errors import require
from ..markup import csv_table
from ..runs import Run

COLUMNS = "model data preset encoder seed metric value dev train_pairs partial seconds processor command".split()


def as_ledger(runs: Sequence[Run], earlier: Path | None = None) -> str:
    """Keeps the rows of `earlier`, except those of a command that one of `runs` repeats."""
    rows: dict[tuple[str, str], list[object]] = {}
    if earlier and earlier.exists():
        with earlier.open(encoding="utf-8-sig", newline="") as file:
            header, *lines = [line for line in csv.reader(file) if line] or [COLUMNS]
        require(
            header == COLUMNS and all(len(line) == len(COLUMNS) for line in lines),
            f"{earlier} is no table from `pairzoo compare --per_run`, and is left as it is. Choose another --out.",
        )
        rows = {(line[-1], line[COLUMNS.index("metric")]): list(line) for line in lines}
    for record in (run.metrics for run in runs):
        for metric, value in record["test"].items():
            figures = {"metric": metric, "value": round(value, 6), "dev": round(record["dev"][metric], 6)}
            row = record | figures | {"train_pairs": record["pairs"]["train"], **record["hardware"]}
            rows[record["command"], metric] = [row[column] for column in COLUMNS]
    return csv_table(COLUMNS, sorted(rows.values(), key=lambda row: (str(row[1]), str(row[-1]))))

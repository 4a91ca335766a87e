"""This module formats the ledger, a CSV table with one row for each run and test metric.

The ledger keeps the scores after the runs' folders have been deleted.
"""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..errors import require
from ..output.markup import csv_table
from ..runs import RunRecord

COLUMNS = "model data preset encoder seed metric value dev train_pairs partial seconds processor command".split()


def as_ledger(records: Iterable[RunRecord], earlier: Path | None = None) -> str:
    """Return the ledger of these runs as CSV text.

    Args:
        records: Each run's record.
        earlier: An existing ledger. Its rows are kept, unless a new row has the same command and metric.

    Raises:
        UserError: `earlier` exists but is not a ledger.
    """
    rows: dict[tuple[str, str], list[object]] = {}
    if earlier and earlier.exists():
        with earlier.open(encoding="utf-8-sig", newline="") as file:
            header, *lines = [line for line in csv.reader(file) if line] or [COLUMNS]
        require(
            header == COLUMNS and all(len(line) == len(COLUMNS) for line in lines),
            f"{earlier} is no table from `pairzoo compare --per_run`, and is left as it is. Choose another --out.",
        )
        rows = {(line[-1], line[COLUMNS.index("metric")]): list(line) for line in lines}
    for record in records:
        for row in ledger_rows(record):
            rows[row["command"], row["metric"]] = [row[column] for column in COLUMNS]
    return csv_table(COLUMNS, sorted(rows.values(), key=lambda row: (str(row[1]), str(row[-1]))))


def ledger_rows(record: RunRecord) -> Iterator[dict[str, Any]]:
    """Yield a row for each test metric.

    A metric of a further test split or of a challenge set has a prefix, as in `hard/accuracy` and `hans/accuracy`.
    """
    for split, scores in record.scores.items():
        for metric, value in scores.items() if split != "dev" else ():
            yield {column: getattr(record, column, None) for column in COLUMNS} | {
                "metric": metric if split == "test" else f"{split}/{metric}",
                "value": round(value, 6),
                "dev": round(record.scores["dev"][metric], 6)
                if split in record.pairs and "dev" in record.pairs
                else None,
                "train_pairs": record.pairs.get("train"),
                "processor": record.trained_on,
            }

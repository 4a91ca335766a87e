"""Stores the speeds of exports and of their peers, and makes their table.

`export_speeds.csv` holds them. One run of `make bench ARGS=export` measures them all.
"""

import csv
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from pairzoo.files import write_text
from pairzoo.output.markup import csv_table, markdown_table

_FILE = Path(str(resources.files("pairzoo.experiments"))) / "export_speeds.csv"


class ExportSpeed(NamedTuple):
    encoder: str
    system: str
    sick: float  # pairs per second
    wikiqa: float
    one_pair: float  # seconds
    command: float | None  # seconds for a whole `pairzoo predict` of one pair
    processor: str


def store_export_speeds(speeds: Sequence[ExportSpeed]) -> None:
    rows = ([f"{x:.4g}" if isinstance(x, float) else x for x in speed] for speed in speeds)
    write_text(_FILE, csv_table(ExportSpeed._fields, rows))


def export_table() -> str:
    """Return the table, in which each speed on SICK is also a multiple of the first one for its encoder."""
    with _FILE.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    first = {row["encoder"]: float(row["sick"]) for row in reversed(rows)}
    lines = [
        [
            row["encoder"],
            row["system"],
            f"{float(row['sick']):.0f} ({float(row['sick']) / first[row['encoder']]:.1f}×)",
            f"{float(row['wikiqa']):.0f}",
            f"{float(row['one_pair']) * 1e3:.1f}",
            row["command"] and f"{float(row['command']):.1f}",
        ]
        for row in rows
    ]
    columns = ["encoder", "system", "SICK, pairs/s", "WikiQA, pairs/s", "one pair, ms", "command, s"]
    return f"{markdown_table(columns, lines)}\n\nThe processor was: {rows[0]['processor']}."

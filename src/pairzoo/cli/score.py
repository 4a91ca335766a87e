"""usage: pairzoo score --data D FILE [--json] [--split S] [--config F] [--out RUN] [--data.X V]...

Compute a data set's official metrics for the predictions of any system.

  FILE        a run's predictions.jsonl, or a file with one score or label per line, in the order of
              `pairzoo data D --dump test`. The organisers' formats of PIT-2015, STS and WikiQA also work,
              and so does a table of ids and predictions, as for HANS
  --split S   the split to score (default: test)
  --config F  take the data and its options from a config file, such as a run's config.yaml
  --out RUN   also keep the test predictions as a run, which `compare` and `errors` read like any other
  --name N, --seed N
              the system's name in tables (default: the folder's name), and its seed if you keep several
  --json      print one flat JSON object. The metrics of a domain or a slice have names such as pearson/headlines
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import require
from ..options import catalog
from ..output.console import note, printable, table
from ..records import Pair, Prediction
from .arguments import split_arguments
from .named_data import data_source

if TYPE_CHECKING:
    from ..data.module import PairDataModule
    from ..tasks import Task


def main(words: list[str]) -> None:
    arguments = split_arguments(words, switches={"json"}, positional=1)
    if "help" in arguments.switches:
        print(__doc__)
        return
    example = "pairzoo score --data sick predictions.jsonl"
    require(bool(arguments.positional), f"Name the data and the predictions, as in `{example}`.")
    split = arguments.options.pop("split", "test")
    out, name, seed = (arguments.options.pop(key, None) for key in ("out", "name", "seed"))
    require(out is not None or name is seed is None, "--name and --seed describe the run that --out keeps. Add --out.")
    require(out is None or split == "test", "--out keeps predictions for the test split only. Leave --split out.")
    require((seed or "0").isdecimal(), f"--seed takes a whole number, not {seed!r}.")
    source, options = data_source(arguments, example)

    from ..reading.system_output import read_predictions

    data = catalog.data_module(source, options)
    pairs = data.pairs(split)
    require(bool(pairs), f"The {split} split of {data.name} has no pairs to score.")
    predictions = read_predictions(Path(arguments.positional[0]).expanduser(), data.split(split), data.task)
    if (full := data.full_size(split)) is not None:
        note(f"Partial data: {split} has {len(pairs):,} pairs, not the full {full:,}.")
    if out is not None:
        from ..training.outside import keep_predictions

        run = keep_predictions(Path(out).expanduser(), data, source, options, predictions, name, int(seed or 0))
        note(f"Kept as a run in {run.path}")
    print_metrics(data, split, data.task, pairs, predictions, "json" in arguments.switches)


def print_metrics(
    data: "PairDataModule", split: str, task: "Task", pairs: Sequence[Pair], rows: Sequence[Prediction], as_json: bool
) -> None:
    """Print the metrics of the predictions in `rows`, overall and for each group, as a table or as JSON."""
    for warning in task.warnings(pairs, rows):
        note(warning)
    if as_json:
        print(json.dumps((task.flat_metrics if data.group_name else task.metrics)(pairs, rows)))
    else:
        metrics, groups = task.metrics(pairs, rows), task.metrics_by_group(pairs, rows) if data.group_name else {}
        print(printable(f"{data.name}{' (synthetic)' if data.synthetic else ''}, {split}, {len(pairs):,} pairs"))
        lines = [[group, *scores.values()] for group, scores in [*groups.items(), ("all", metrics)]]
        print(table([data.group_name or "", *metrics], lines))

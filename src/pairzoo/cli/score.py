"""usage: pairzoo score --data D FILE [--json] [--split S] [--data.X V]...

The official metrics of any system's output.

  FILE        a run's predictions.jsonl, or one score or label per line in the order of
              `pairzoo data D --dump test`. The organisers' formats of PIT-2015, STS and WikiQA work too
  --split S   test unless given
  --json      one flat JSON object; a domain's metrics are named as in pearson/headlines
"""

import json
from pathlib import Path

from .. import catalog
from ..console import note, printable, table
from ..errors import require
from .arguments import split_arguments


def main(words: list[str]) -> None:
    arguments = split_arguments(words, switches={"json"}, positional=1)
    if "help" in arguments.switches:
        print(__doc__)
        return
    options = arguments.options
    require(
        "data" in options and bool(arguments.positional),
        "Name the data and the predictions, as in `pairzoo score --data sick predictions.jsonl`.",
    )
    name, split = catalog.data_name(options.pop("data")), options.pop("split", "test")

    from ..reading.system_output import read_predictions
    from ..training.config import configured_data

    data = configured_data(name, options)
    pairs = data.pairs(split)
    require(bool(pairs), f"The {split} split of {data.name} has no pairs to score.")
    predictions = read_predictions(Path(arguments.positional[0]).expanduser(), data.split(split), data.task)
    metrics = data.task.metrics(pairs, predictions)
    groups = data.task.metrics_by_group(pairs, predictions) if data.group_name else {}
    if (full := data.full_size(split)) is not None:
        note(f"Partial data: {split} has {len(pairs):,} pairs, not the full {full:,}.")
    if "json" in arguments.switches:
        by_group = {f"{key}/{group}": value for group, scores in groups.items() for key, value in scores.items()}
        print(json.dumps(metrics | by_group))
    else:
        print(printable(f"{data.name}{' (synthetic)' * data.synthetic}, {split}, {len(pairs):,} pairs"))
        rows = [[group, *scores.values()] for group, scores in [*groups.items(), ("all", metrics)]]
        print(table([data.group_name or "", *metrics], rows))

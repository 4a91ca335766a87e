"""usage: pairzoo evaluate RUN [--data D] [--json] [OPTION]...

Scores a trained run on a test split. Another data set's labels are matched by name.

  --data D          the run's own unless given. All rows of a single other file count as test
  --split S         test unless given
  --json            one flat JSON object of metrics
  --threshold T     of a binary run, in place of the one that dev chose
  --symmetric       average over both orders of the two texts
  --batch_size N    by the texts' lengths unless given
  --data.X V        as for `pairzoo train`
"""

from ..output.console import table
from . import loading
from .arguments import split_arguments
from .score import print_metrics


def main(words: list[str]) -> None:
    arguments = split_arguments(words, {"json", *loading.SWITCHES}, positional=1)
    if "help" in arguments.switches:
        print(f"{__doc__}{loading.HELP}")
        return
    options = arguments.options
    data_options = {key: value for key, value in options.items() if key.startswith("data.")}
    arguments.allow(["data", "split", "threshold", "batch_size", *data_options, *loading.OPTIONS])
    numbers = arguments.number("threshold", float), arguments.number("batch_size", int)
    predictor = loading.loaded(arguments, cache_parses=True)

    from ..inference.evaluation import evaluate

    result = evaluate(predictor, options.get("data"), data_options, options.get("split", "test"), *numbers)
    as_json = "json" in arguments.switches
    print_metrics(result.data, result.split, result.task, result.pairs, result.predictions, as_json)
    if not as_json and (rows := result.thresholds()):
        print(f"\n{table(['threshold', 'precision', 'recall', 'f1', ''], rows)}")

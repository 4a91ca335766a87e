"""usage: pairzoo evaluate RUN [--data D] [--json] [OPTION]...

Score a trained run on a labelled split. The labels of another data set are matched to the run's by name.
The result for a challenge set, such as hans, is also kept in the run's folder for `pairzoo compare`.

  --data D          the data set, file or folder to score (default: the run's own data).
                    If it is a single unsplit file that the run was not trained on, all its rows are scored
  --split S         the split to score (default: test)
  --json            print the metrics as one flat JSON object
  --threshold T     the decision threshold of a binary run (default: the one chosen on the validation split)
  --symmetric       average over both orders of the two texts
  --batch_size N    the number of pairs in a batch (default: chosen from the texts' lengths)
  --data.X V        the data options of `pairzoo train`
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
    is_altered = "threshold" in options or arguments.switches & {"allow_changed", "symmetric"}
    if predictor.run and not is_altered:
        result.keep_in(predictor.run)
    as_json = "json" in arguments.switches
    print_metrics(result.data, result.split, result.task, result.pairs, result.predictions, as_json)
    if not as_json and (rows := result.thresholds()):
        print(f"\n{table(['threshold', 'precision', 'recall', 'f1', ''], rows)}")

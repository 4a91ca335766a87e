"""usage: pairzoo predict RUN [FILE | --pair A B] [OPTION]...

Print a prediction as a line of JSON for each row of FILE, in order. If FILE is omitted or is -, read standard input.
A row that cannot be scored gets the key `error`, and a row whose text was truncated gets the key `cut`.

  --pair A B        predict for these two texts instead of a file
  --batch_size N    the number of pairs in a batch (default: chosen from the texts' lengths).
                    The predictions do not depend on it
  --threshold T     the decision threshold of a binary run (default: the one chosen on the validation split)
  --symmetric       average over both orders of the two texts
  --data.columns C, --data.sheet S, --data.encoding E
                    how to read FILE, as in training. Labels are not needed, and an id column is copied to the output
"""

import json
import sys
from collections import Counter, deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..errors import UserError, require
from ..output.console import note, progress
from . import loading
from .arguments import split_arguments

if TYPE_CHECKING:
    from ..inference.inputs import Input
    from ..inference.predictor import Predictor

_READING = ["data.columns", "data.sheet", "data.encoding"]


def main(words: list[str]) -> None:
    pair = None
    if "--pair" in words:
        place = words.index("--pair")
        pair, words = words[place + 1 : place + 3], words[:place] + words[place + 3 :]
        require(len(pair) == 2, '--pair takes two texts, as in --pair "A man plays." "Someone plays."')
    arguments = split_arguments(words, loading.SWITCHES, positional=1 if pair else 2)
    if "help" in arguments.switches:
        print(f"{__doc__}{loading.HELP}")
        return
    arguments.allow(["batch_size", "threshold", *_READING, *loading.OPTIONS])
    options = {"batch_size": arguments.number("batch_size", int), "threshold": arguments.number("threshold", float)}
    predictor = loading.loaded(arguments)
    if pair:
        (row,) = predictor.predict([pair], **options)
        require("error" not in row, f"Cannot score the pair: {row.get('error')}.")
        print(json.dumps(row))
        return

    from ..inference.inputs import read_inputs

    columns, sheet, encoding = map(arguments.options.get, _READING)
    source, run_columns = [*arguments.positional, "-"][1], predictor.options.get("data.columns")
    with read_inputs(source, columns, run_columns, sheet=sheet, encoding=encoding) as inputs:
        _print_rows(predictor, inputs, options)


def _print_rows(predictor: "Predictor", inputs: "Iterator[Input]", options: dict[str, Any]) -> None:
    """Print a JSON line for each input. If reading fails part-way, print the earlier rows before raising the error."""
    waiting: deque[Input] = deque()
    faults, counts = [], Counter[str]()

    def pairs() -> Iterator[Any]:
        try:
            for row in inputs:
                waiting.append(row)
                yield row.pair
        except UserError as error:
            faults.append(error)

    for row in progress(predictor.stream(pairs(), **options), desc="Predicting", unit=" pairs"):
        given = waiting.popleft()
        if "error" in row:
            row = {"error": f"{given.where}: {row['error']}"}
        counts.update(["rows", *row.keys() & {"error", "cut"}])
        sys.stdout.write(json.dumps(given.passed | row) + "\n")
    note(f"{counts['rows']:,} rows: {counts['cut']:,} cut, {counts['error']:,} with an error.")
    if faults:
        raise faults[0]

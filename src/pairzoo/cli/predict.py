"""usage: pairzoo predict RUN [FILE | --pair A B] [OPTION]...

Print a prediction as a line of JSON for each row of FILE, in order. If FILE is omitted or is -, read standard input.
A row that cannot be scored gets the key `error`, and a row whose text was truncated gets the key `cut`.

  --pair A B        predict for these two texts instead of a file
  --out FILE        write the input's columns with the answers beside them to a .csv, .parquet or .jsonl file instead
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
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import UserError, require
from ..output.console import note, progress
from ..output.table_files import check_target, write_table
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
    arguments.allow(["batch_size", "threshold", "out", *_READING, *loading.OPTIONS])
    options = {"batch_size": arguments.number("batch_size", int), "threshold": arguments.number("threshold", float)}
    source = [*arguments.positional, "-", "-"][1]
    if out := Path(arguments.options["out"]).expanduser() if "out" in arguments.options else None:
        require(not pair, "--out writes the answers for a file. With --pair, leave it out.")
        check_target(out, 0 if source == "-" else Path(source).expanduser())
    predictor = loading.loaded(arguments)
    task = predictor.task_at(options["threshold"])
    rule = _rule(task)
    if pair:
        (row,) = predictor.predict([pair], **options)
        require("error" not in row, f"Cannot score the pair: {row.get('error')}.")
        print(json.dumps(row))
        if rule:
            note(rule)
        return

    from ..inference.answer_table import answer_table
    from ..inference.inputs import read_inputs

    columns, sheet, encoding = map(arguments.options.get, _READING)
    run_columns = predictor.options.get("data.columns")
    with read_inputs(source, columns, run_columns, bool(out), sheet=sheet, encoding=encoding) as (names, inputs):
        if out:  # read every row first, so that a fault in the file wastes no scoring
            write_table(out, *answer_table(task, names, list(_answers(predictor, list(inputs), options, rule))))
            note(f"Wrote {out}")
        else:
            for given, row in _answers(predictor, inputs, options, rule):
                sys.stdout.write(json.dumps(given.passed | row) + "\n")


def _rule(task: Any) -> str:
    """Return a sentence that says how a binary task's label is chosen, or "" for any other task."""
    if not task.positive:
        return ""
    return f"The label is {task.positive} if its probability reaches the threshold {task.threshold:.4g}."


def _answers(
    predictor: "Predictor", inputs: "Iterable[Input]", options: dict[str, Any], rule: str
) -> "Iterator[tuple[Input, dict[str, Any]]]":
    """Yield each input with its prediction, then print a summary. If reading fails part-way, raise the error last."""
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
        yield given, row
    note(f"{counts['rows']:,} rows: {counts['cut']:,} cut, {counts['error']:,} with an error. {rule}".strip())
    if faults:
        raise faults[0]

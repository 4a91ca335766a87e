"""Answers the pairs of a file or a pipe, for `pairzoo predict`. It ends with a note on what it has done."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..errors import UserError, require
from ..io.inputs import Input, read_inputs
from ..io.writing import answer_table, write_table
from ..output.console import note, progress
from ..records import Prediction
from ..tasks import Task
from .predictor import Predictor


def answer(predictor: Predictor, pair: tuple[str, str], threshold: float | None = None) -> Prediction:
    """Return the prediction for one pair, or raise a `UserError` if it cannot be scored."""
    (row,) = predictor.predict([pair], threshold=threshold)
    require("error" not in row, f"Cannot score the pair: {row.get('error')}.")
    if rule := _rule(predictor.task_at(threshold)):
        note(rule)
    return row


def answers(
    predictor: Predictor, source: str, batch_size: int | None = None, threshold: float | None = None, **reading: Any
) -> Iterator[Prediction]:
    """Yield the prediction for each row of `source`, with the row's id. `reading` holds arguments of `read_inputs`."""
    with read_inputs(source, predictor.origin.columns, **reading) as (_, inputs):
        yield from (given.passed | row for given, row in _answered(predictor, inputs, batch_size, threshold))


def write_answers(
    predictor: Predictor,
    source: str,
    out: Path,
    batch_size: int | None = None,
    threshold: float | None = None,
    **reading: Any,
) -> None:
    """Write a table with the columns of `source`, and the predictions beside them."""
    run_columns = predictor.origin.columns
    with read_inputs(source, run_columns, keeps_all_keys=True, **reading) as (names, inputs):
        rows = list(inputs)  # first, so that a fault in the file wastes no scoring
    write_table(out, *answer_table(predictor.task, names, list(_answered(predictor, rows, batch_size, threshold))))


def _answered(
    predictor: Predictor, inputs: Iterable[Input], batch_size: int | None, threshold: float | None
) -> Iterator[tuple[Input, Prediction]]:
    """Yield each input with its prediction. If reading fails part-way, answer the rows before that, and then raise."""
    waiting: deque[Input] = deque()
    rule, faults, counts = _rule(predictor.task_at(threshold)), [], Counter[str]()

    def pairs() -> Iterator[Any]:
        try:
            for row in inputs:
                waiting.append(row)
                yield row.pair
        except UserError as error:
            faults.append(error)

    for row in progress(predictor.stream(pairs(), batch_size, threshold=threshold), desc="Predicting", unit=" pairs"):
        given = waiting.popleft()
        if "error" in row:
            row = {"error": f"{given.where}: {row['error']}"}
        counts.update(["rows", *row.keys() & {"error", "cut"}])
        yield given, row
    note(f"{counts['rows']:,} rows: {counts['cut']:,} cut, {counts['error']:,} with an error. {rule}".strip())
    if faults:
        raise faults[0]


def _rule(task: Task) -> str:
    """Return a sentence that says how a binary task's label is chosen, or "" for any other task."""
    if not task.positive:
        return ""
    return f"The label is {task.positive} if its probability reaches the threshold {task.decision_threshold:.4g}."

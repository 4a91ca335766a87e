"""Read any system's output for a split, and convert it to predictions that a task can score."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..errors import UserError, require
from ..output.console import note
from ..records import Pair, Prediction, Split
from ..tasks import Task
from .formats import json_value
from .text_file import Line, TextFile


def read_predictions(path: Path, split: Split, task: Task) -> list[Prediction]:
    """Return one prediction for each pair of a split, from a file that has one per line.

    A line is a JSON object, a score, a label, or a line of a submission to PIT-2015, STS or TREC. The file may have a
    one-word header, and may include the rows that the benchmark's protocol drops. It may also be a table of two
    columns, in any order of rows, whose first column holds exactly the ids of the split.

    Raises:
        UserError: If a line is invalid, or if the number of lines or their ids do not match the split.
    """
    lines = [(number, line.strip()) for number, line in TextFile(path).lines() if line.strip()]
    lines = _joined_by_id(lines, split.pairs) or lines
    if lines and lines[0][1].lower() in ("score", "label", "prediction"):
        del lines[0]
    dropped = set(split.dropped_places)
    if dropped and len(lines) == len(split.pairs) + len(dropped):
        note(f"{path} covers all {len(lines):,} rows; the {len(dropped):,} that the protocol drops are left out.")
        lines = [line for place, line in enumerate(lines) if place not in dropped]
    require(
        len(lines) == len(split.pairs),
        f"{path} has {len(lines):,} predictions, but the split has {len(split.pairs):,} pairs. "
        "Give one per line, in the order of `pairzoo data D --dump test`, with the same --data options.",
    )
    rows = []
    for number, line in lines:
        given = json_value(line, path, number) if line.startswith("{") else task.read_line(line)
        try:
            rows.append(task.checked_prediction(given) | {"id": given.get("id"), "line": number})
        except UserError as error:
            raise UserError(f"{path}, line {number}: {error}") from None
    return _decided(_in_order(rows, split.pairs, path), task)


def _joined_by_id(lines: list[Line], pairs: Sequence[Pair]) -> list[Line] | None:
    """Return the second column of a table of ids and predictions in the split's order, or None for any other file."""
    body = lines[1:] if len(lines) == len(pairs) + 1 else lines
    rows = [(number, re.split(r"[,;\t]", line.rstrip(",;"), maxsplit=1)) for number, line in body]
    by_id = {fields[0].strip('" '): (number, fields[1].strip('" ')) for number, fields in rows if len(fields) == 2}
    is_table = len(rows) == len(by_id) == len(pairs) > 1 and by_id.keys() == {pair.id for pair in pairs}
    return [by_id[pair.id] for pair in pairs] if is_table else None


def _in_order(rows: list[Prediction], pairs: Sequence[Pair], path: Path) -> list[Prediction]:
    """Return the predictions in the order of the split's pairs.

    If they all have ids, they may come in any order, but the ids must be exactly those of the split.
    """
    ids = [pair.id for pair in pairs]
    if any(row["id"] is None for row in rows) or [str(row["id"]) for row in rows] == ids:
        return rows
    by_id, known = {str(row["id"]): row for row in rows}, set(ids)
    if by_id.keys() == known and len(known) == len(ids):
        return [by_id[id_] for id_ in ids]
    row, expected = next((row, id_) for row, id_ in zip(rows, ids, strict=True) if str(row["id"]) != id_)
    raise UserError(
        f"{path}, line {row['line']}: the id is {row['id']!r}, where the split has {expected!r}. "
        "Check that these predictions are for this data set."
    )


def _decided(rows: list[Prediction], task: Task) -> list[Prediction]:
    """Add a label to each classification prediction that has only a score.

    The threshold is 0.5 if all scores lie between 0 and 1, and 0 otherwise.
    """
    if not task.classes or all("label" in row for row in rows):
        return rows
    scores = [row["probabilities"][task.positive] for row in rows if "probabilities" in row]
    threshold = 0.5 if min(scores) >= 0 and max(scores) <= 1 else 0
    note(f"For accuracy and f1, a score of {threshold} or more counts as {task.positive!r}; max_f1 tries all.")
    return [
        row if "label" in row else row | {"label": task.classes[row["probabilities"][task.positive] >= threshold]}
        for row in rows
    ]

"""This module puts predictions beside the columns of their input, for `pairzoo predict --out`."""

from collections.abc import Sequence
from typing import Any

from ..output.console import note
from ..reading.table import MISSING
from ..records import Prediction
from ..tasks import Classification, Task
from .inputs import Input


def answer_table(
    task: Task, columns: Sequence[str], answered: Sequence[tuple[Input, Prediction]]
) -> tuple[list[str], list[list[Any]]]:
    """Return the header and the rows. An answer's column gets the prefix `predicted_` if the input has its name."""
    labels = task.labels if isinstance(task, Classification) else ()
    key = "label" if labels else "score"
    header = list(columns)
    for wanted in [key, *(f"probability_{label}" for label in labels), "cut", "error"]:
        name = wanted
        while name.casefold() in map(str.casefold, header):
            name = f"predicted_{name}"
        if name != wanted:
            note(f"The input has a column {wanted!r}, so the answer's is called {name!r}.")
        header.append(name)
    return header, [
        [
            *(None if cell is MISSING else cell for cell in given.cells),
            row.get(key),
            *map(row.get("probabilities", {}).get, labels),
            row.get("cut", False),
            row.get("error"),
        ]
        for given, row in answered
    ]

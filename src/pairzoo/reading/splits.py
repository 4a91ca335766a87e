"""Turn rows into a `Split` for a task, and count the rows that are left out."""

from collections.abc import Iterable

from ..errors import UserError
from ..records import Pair, Row, Split
from ..tasks import Task
from ..tasks.labels import normalised
from .sentences import clean


def to_split(rows: Iterable[Row], task: Task, bounded: bool = True) -> Split:
    """Clean the rows' texts, interpret their labels, and return them as a split.

    Rows that are marked as dropped, have no label or have an empty text are left out and counted. A row without an id
    gets its position among the rows, counted from 1. In ranking, a row without a group is grouped by its first text.

    Args:
        rows: The rows of one split.
        task: The task that interprets the labels.
        bounded: Whether a similarity score must lie within the task's scale.

    Raises:
        UserError: If a text or a label is invalid. The message names the file and the line.
    """
    split = Split()
    cleaned: dict[str, str] = {}  # a repeated text is cleaned once, and its pairs share one string
    for place, row in enumerate(rows):
        if row.dropped:
            split.drop(place, row.dropped)
            continue
        try:
            a = cleaned.get(row.a) or cleaned.setdefault(row.a, clean(row.a))
            b = cleaned.get(row.b) or cleaned.setdefault(row.b, clean(row.b))
            label = task.parse_label(normalised(row.label), bounded)
        except UserError as error:
            raise UserError(f"{row.where}: {error}") from None
        if label is None or not (a and b):
            split.drop(place, "no label" if label is None else "empty text")
        else:
            group = row.group or (a if task.ranks_groups else None)
            split.pairs.append(Pair(row.id or str(place + 1), a, b, label, group))
    return split

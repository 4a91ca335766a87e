"""From rows to a task's split, with a count of all that is left out."""

from collections.abc import Iterable

from ..errors import UserError
from ..records import Pair, Row, Split
from ..tasks import Task
from ..tasks.labels import normalised
from .sentences import clean


def to_split(rows: Iterable[Row], task: Task, bounded: bool = True) -> Split:
    """A row without an id gets its place among the rows. With `bounded`, a score must lie on the task's scale."""
    split = Split()
    cleaned: dict[str, str] = {}  # also lets the pairs share a repeated text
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

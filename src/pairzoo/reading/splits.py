"""From rows to a task's split, with a count of all that is left out."""

from collections.abc import Iterable

from ..errors import UserError
from ..records import Label, Pair, Row, Split
from ..tasks import Classification, Similarity, Task
from ..tasks.labels import NO_LABEL, as_number, normalised
from .sentences import clean

_BINARY = {"0": 0, "1": 1, "false": 0, "true": 1}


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
            label = _label(normalised(row.label), task, bounded)
        except UserError as error:
            raise UserError(f"{row.where}: {error}") from None
        if label is None or not (a and b):
            split.drop(place, "no label" if label is None else "empty text")
        else:
            group = row.group or (a if task.kind == "ranking" else None)
            split.pairs.append(Pair(row.id or str(place + 1), a, b, label, group))
    return split


def _label(text: str, task: Task, bounded: bool) -> Label | None:
    if isinstance(task, Similarity):
        return None if text in NO_LABEL and (text != "-1" or task.low >= 0) else _score(text, task, bounded)
    known = task.labels if isinstance(task, Classification) else ("0", "1")
    if text in known and isinstance(task, Classification):
        return text
    if text in _BINARY and set(known) == {"0", "1"}:
        return str(_BINARY[text]) if isinstance(task, Classification) else _BINARY[text]
    if text in NO_LABEL:
        return None
    raise UserError(
        f"the label {text[:60]!r} is not among the training labels ({', '.join(known[:20])}). "
        "Mend it, or leave it empty to drop the row."
    )


def _score(text: str, task: Similarity, bounded: bool) -> float:
    score = as_number(text)
    if score is None:
        raise UserError(f"the score {text[:60]!r} is no number. Mend it, or leave it empty to drop the row.")
    if bounded and not task.low <= score <= task.high:
        raise UserError(f"the score {text} lies outside the scale of {task.low:g} to {task.high:g}. Mend it.")
    return score

"""Convert the training pairs of other data sets to a data set's own task, for `--data.extra_train`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..errors import UserError, require
from ..records import Label, Pair
from ..tasks import Task
from .overlap import hashes, pair_hash
from .splits import Splits, fingerprint_of


@dataclass
class ExtraPairs:
    """The pairs that are added to a training split, with a sentence about each set that they come from."""

    pairs: list[Pair] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def fingerprint(self) -> str | None:
        return fingerprint_of({"extra": self.pairs}) if self.notes else None


def extra_pairs(own: Splits, others: Sequence[Splits]) -> ExtraPairs:
    """Return the training pairs of `others` with the labels of `own`, except those that `own` is scored on.

    Raises:
        UserError: If another set has a different kind of task, or a class that `own` lacks.
    """
    extra = ExtraPairs()
    scored = hashes(pair for name in (own.scored_splits if others else ()) for pair in own.pairs(name))
    for number, other in enumerate(others):
        pairs, converted = other.dump("train"), _converter(own.task, other)
        kept = [pair for pair in pairs if pair_hash(pair) not in scored]
        extra.pairs += [x._replace(label=converted(x.label), group=x.group and f"{number}+{x.group}") for x in kept]
        text = f"Also trained on {len(kept):,} pairs of {other.name} ({other.task.described()})."
        if left_out := len(pairs) - len(kept):
            text += f" Another {left_out:,} were left out, because they are among the validation or test pairs."
        extra.notes.append(text)
    return extra


def _converter(own: Task, other: Splits) -> Callable[[Label], Label]:
    """Return a function from the other set's labels to ours. Raise a `UserError` if there is none."""
    theirs = other.task
    problem = f"--data.extra_train {other.name} poses {theirs.described()}, which does not fit {own.described()}."
    require(own.kind == theirs.kind, f"{problem} To learn from it first, train on it, and then use --init.")
    if (converter := own.converter_from(theirs)) is None:
        raise UserError(f"{problem} Rename its labels in a copy of the file.")
    return converter

"""Convert the training pairs of other data sets to a data set's own task, for `--data.extra_train`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..errors import require
from ..records import Label, Pair
from ..tasks import Classification, Similarity, Task
from ..tasks.entailment import NOT_ENTAILED
from ..tasks.labels import standard_names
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
    scored = {frozenset(pair[1:3]) for name in (own.scored_splits if others else ()) for pair in own.pairs(name)}
    for number, other in enumerate(others):
        pairs, converted = other.dump("train"), _converter(own.task, other)
        kept = [pair for pair in pairs if frozenset(pair[1:3]) not in scored]
        extra.pairs += [x._replace(label=converted(x.label), group=x.group and f"{number}+{x.group}") for x in kept]
        text = f"Also trained on {len(kept):,} pairs of {other.name} ({other.task.described()})."
        if left_out := len(pairs) - len(kept):
            text += f" Another {left_out:,} were left out, because they are among the validation or test pairs."
        extra.notes.append(text)
    return extra


def _converter(own: Task, other: Splits) -> Callable[[Label], Label]:
    """Return a function from the other set's labels to ours. Scores are stretched, and classes are matched by name."""
    theirs = other.task
    problem = f"--data.extra_train {other.name} poses {theirs.described()}, which does not fit {own.described()}."
    require(own.kind == theirs.kind, f"{problem} To learn from it first, train on it, and then use --init.")
    if isinstance(own, Similarity) and isinstance(theirs, Similarity):
        return lambda score: own.low + (float(score) - theirs.low) * (own.high - own.low) / (theirs.high - theirs.low)
    if isinstance(own, Classification) and isinstance(theirs, Classification):
        ours, names = dict(zip(standard_names(own.labels), own.labels, strict=True)), standard_names(theirs.labels)
        if len(ours) == 2 and "entailment" in ours and (rest := ours.keys() & {*NOT_ENTAILED} - {"contradiction"}):
            ours |= dict.fromkeys(NOT_ENTAILED, ours[rest.pop()])
        is_coarser = len(names) == 2 < len(own.labels) and "entailment" in names  # its neutral includes contradiction
        require(set(names) <= ours.keys() and not is_coarser, f"{problem} Rename its labels in a copy of the file.")
        labels: dict[Label, Label] = {label: ours[name] for label, name in zip(theirs.labels, names, strict=True)}
        return labels.__getitem__
    return lambda label: label

"""Decide which pairs are the same, so that a score counts none that was trained on, and none twice."""

from collections.abc import Iterable, Sequence, Set
from hashlib import blake2b

from ..records import Pair, Split
from ..tasks import Task

SEEN = "seen in training"
_REPEATED = "repeated"


def folded(text: str) -> str:
    """Return a text without its case and its white space."""
    return "".join(text.casefold().split())


def pair_hash(pair: Pair) -> int:
    """Return a 64-bit hash of the two texts that ignores their order, case and spacing. Runs store it: keep it so."""
    texts = " ".join(sorted((folded(pair.a), folded(pair.b))))
    return int.from_bytes(blake2b(texts.encode(errors="surrogatepass"), digest_size=8).digest())


def hashes(pairs: Iterable[Pair]) -> set[int]:
    return set(map(pair_hash, pairs))


def among(pairs: Sequence[Pair], known: Set[int]) -> list[int]:
    """Return the indices of the pairs whose hash is known."""
    return [row for row, pair in enumerate(pairs) if pair_hash(pair) in known] if known else []


def without(split: Split, known: Set[int], reason: str, task: Task | None = None) -> Split:
    """Drop the pairs whose hash is known.

    Give the `task` for a split that is scored. In ranking, the whole question then goes, because it would be easier
    without a wrong candidate, and unanswerable without its right one.
    """
    rows = set(among(split.pairs, known))
    if rows and task:
        rows = {row for unit in task.units(split.pairs) if not rows.isdisjoint(unit) for row in unit}
    return _dropping(split, rows, reason)


def repeats(pairs: Sequence[Pair], task: Task) -> list[int]:
    """Return, for each pair, the index of the one that is scored in its place. That is its own unless it has copies.

    In ranking, copies are a question's equal candidates, and a right one stands for them. Otherwise, they have the same
    label and the same texts in the same order. The texts, and not the order of the rows, decide which copy is scored.
    """
    is_ranking = task.ranks_groups
    keys = [(x.group, folded(x.b)) if is_ranking else (folded(x.a), folded(x.b), x.label) for x in pairs]
    order = sorted(range(len(pairs)), key=lambda row: (is_ranking and not pairs[row].label, pairs[row].a, pairs[row].b))
    first = {keys[row]: row for row in reversed(order)}
    return [first[key] for key in keys]


def without_repeats(split: Split, task: Task) -> Split:
    return _dropping(split, {row for row, scored in enumerate(repeats(split.pairs, task)) if row != scored}, _REPEATED)


def _dropping(split: Split, rows: Set[int], reason: str) -> Split:
    if not rows:
        return split
    rest = split.part((row for row in range(len(split.pairs)) if row not in rows), split.dropped)
    rest.dropped[reason] += len(rows)
    rest.dropped_places = sorted({*split.dropped_places, *(split.places[row] for row in rows if split.places)})
    return rest

"""Hold validation and test splits out of a training split, or divide it into folds.

The seed is fixed and independent of the run's seed, so every run sees the same splits.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence, Set

import numpy as np

from ..errors import require
from ..output.console import note
from ..records import Pair, Split
from ..tasks import Task
from .overlap import among, folded

_SEED = 20160612
_SHARE = 0.1
_MOST = 10_000  # the cap on a held-out split's pairs; more would only slow down every epoch
_ENOUGH = 0.75  # the fraction of its intended size that a held-out split must reach

# Rules for what may not appear in two splits, strictest first. Each gives the keys that link a pair to others.
# The looser rules are needed because shared texts can link all pairs into one component, which cannot be divided.
_Links = Callable[[Pair], Iterable[Hashable]]
_LINKS: dict[str, _Links] = {
    "every text": lambda pair: (pair.a, pair.b),
    "each first text": lambda pair: (pair.a, frozenset((pair.a, pair.b))),
    "each repeated or reversed pair": lambda pair: (frozenset((pair.a, pair.b)),),
}


def hold_out(
    whole: Split,
    names: Sequence[str],
    task: Task,
    keep_groups: bool = True,
    share: float | None = None,
    exact: bool = False,
    seen: Set[int] = frozenset(),
) -> dict[str, Split]:
    """Divide a split into `train` and one held-out split for each of `names`.

    Each held-out split gets about a tenth of the pairs, up to about 10,000. Except in ranking, the labels keep their
    proportions.

    Pairs that share a text stay in the same split, so that a model is not scored on texts that it was trained on. If
    that gives a split far from its intended size, only pairs with the same first text stay together, along with
    repeated and reversed pairs. If that fails too, only repeated and reversed pairs do.

    Args:
        whole: The split to divide.
        names: The names of the splits to hold out, such as `["dev", "test"]`.
        task: The task, which decides how the labels are stratified.
        keep_groups: Whether pairs with the same `Pair.group` must also stay in the same split.
        share: The share of the pairs that each held-out split gets, in place of the tenth and its cap.
        exact: Whether texts that differ in case or spacing count as different texts.
        seen: The hashes of pairs that were trained on already. These stay in `train`.
    """
    pairs = whole.pairs
    side = np.zeros(len(pairs), dtype=int)  # each pair's split: 0 is train, and n is names[n - 1]
    if pairs and names:
        strata = task.strata(pairs)
        sizes = np.bincount(strata)
        quota = np.maximum(np.rint(sizes * (share or min(_SHARE, _MOST / len(pairs)))), sizes > len(names))
        attempts, compared, barred = {}, _compared(pairs, exact), among(pairs, seen)
        for kept_together, links in _LINKS.items():
            lumps = _lumps(compared, links, keep_groups)
            attempts[kept_together] = side = _sides(lumps, strata, quota, len(names), barred)
            if all(_ENOUGH <= (side == n + 1).sum() / max(quota.sum(), 1) <= 2 for n in range(len(names))):
                break
        else:  # no rule fits, as when groups are large: take the strictest one that fills the most splits
            kept_together = max(attempts, key=lambda links: len(set(attempts[links].tolist())))
            side = attempts[kept_together]
        note(f"Held {' and '.join(names)} out of train by a fixed seed, keeping {kept_together} on one side.")
        if barred:
            note(f"{len(barred):,} pairs stay in train, because the run that this one starts from was trained on them.")
    held = {name: whole.part(np.flatnonzero(side == number)) for number, name in enumerate(names, 1)}
    return {"train": whole.part(np.flatnonzero(side == 0), whole.dropped)} | held


def folds_of(
    pairs: Sequence[Pair], folds: int, task: Task, keep_groups: bool = True, exact: bool = False
) -> np.ndarray:
    """Return each pair's fold, from 0. The folds have about the same size and the same proportions of labels.

    Pairs stay together by the strictest of the rules of `hold_out` under which they can be divided about evenly.

    Raises:
        UserError: If there are fewer groups than folds, or if a fold would lack one of two classes.
    """
    strata, compared = task.strata(pairs), _compared(pairs, exact)
    for kept_together, links in _LINKS.items():  # noqa: B007 (the note names the last one tried)
        lumps = _lumps(compared, links, keep_groups)
        if np.bincount(lumps).max() <= len(pairs) / folds:
            break
    content = _content(lumps, strata)
    require(len(content) >= folds, f"The data has only {len(content)} groups of pairs, too few for --folds {folds}.")
    order = np.random.RandomState(_SEED).permutation(len(content))
    fold, filled = np.zeros(len(content), dtype=int), np.zeros((folds, content.shape[1]))
    for lump in order[np.argsort(-content[order].sum(1), kind="stable")]:  # the largest first
        fold[lump] = np.lexsort([filled.sum(1), filled @ content[lump]])[0]  # the fold with the fewest of its labels
        filled[fold[lump]] += content[lump]
    require(
        task.positive is None or bool(filled.all()),
        f"One of {folds} folds would lack a class, and could not be scored. Give fewer folds, or add rare pairs.",
    )
    note(f"Made {folds} folds by a fixed seed, keeping {kept_together} in one fold.")
    return fold[lumps]


def _compared(pairs: Sequence[Pair], exact: bool) -> Sequence[Pair]:
    return pairs if exact else [pair._replace(a=folded(pair.a), b=folded(pair.b)) for pair in pairs]


def _lumps(pairs: Sequence[Pair], links: _Links, keep_groups: bool) -> np.ndarray:
    """Return each pair's connected component ("lump"), where pairs are connected if they share a key of `links`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first_with: dict[Hashable, int] = {}
    edges = np.array(
        [
            (row, first_with.setdefault(key, row))
            for row, pair in enumerate(pairs)
            for key in [*links(pair), *([("group", pair.group)] if keep_groups and pair.group else [])]
        ]
    )
    graph = coo_array((np.ones(len(edges), dtype=bool), tuple(edges.T)), shape=(len(pairs), len(pairs)))
    return connected_components(graph, directed=False)[1]


def _content(lumps: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Return the number of pairs of each stratum in each component, with the shape [components, strata]."""
    from scipy.sparse import coo_array

    return coo_array((np.ones(len(lumps), dtype=np.int32), (lumps, strata))).toarray()


def _sides(lumps: np.ndarray, strata: np.ndarray, quota: np.ndarray, held: int, barred: list[int]) -> np.ndarray:
    """Return each pair's split, as 0 for train and 1 to `held` for the held-out splits.

    Components are visited in a seeded order. A held-out split takes one if it fits the remaining quota of every
    stratum, and has none of the `barred` rows.
    """
    content = _content(lumps, strata)
    side = np.zeros(len(content), dtype=int)
    order = np.random.RandomState(_SEED).permutation(len(content))  # the same in every NumPy version
    order = order[~np.isin(order, lumps[barred])]
    for number in range(held, 0, -1):  # test first, so that it is the same whether or not dev is held out
        room = quota.copy()
        free = order[side[order] == 0]
        for lump in free:
            if (content[lump] <= room).all():
                side[lump], room = number, room - content[lump]
                if not room.any():
                    break
        if number not in side and len(free) > 1:  # every component is too large, so take the smallest
            side[free[content[free].sum(1).argmin()]] = number
    return side[lumps]

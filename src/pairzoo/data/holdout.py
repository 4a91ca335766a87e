"""Holds dev and test out of train, by a seed of its own, so that every run sees the same splits."""

from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np

from ..output.console import note
from ..records import Pair, Split
from ..tasks import Similarity, Task

_SEED = 20160612
_SHARE = 0.1
_MOST = 10_000  # pairs in a held-out split: more would only slow every epoch
_ENOUGH = 0.75  # of the share

# What must stay on one side, strictest first. Shared texts can chain all pairs into one lump.
_Links = Callable[[Pair], Iterable[Hashable]]
_LINKS: dict[str, _Links] = {
    "every text": lambda pair: (pair.a, pair.b),
    "each first text": lambda pair: (pair.a, frozenset((pair.a, pair.b))),
    "each repeated or reversed pair": lambda pair: (frozenset((pair.a, pair.b)),),
}


def hold_out(whole: Split, names: Sequence[str], task: Task, keep_groups: bool = True) -> dict[str, Split]:
    """`train`, and a tenth of the pairs for each of `names`, with the labels in the same proportions."""
    pairs = whole.pairs
    side = np.zeros(len(pairs), dtype=int)  # 0 is train
    if pairs and names:
        strata = _strata(pairs, task)
        sizes = np.bincount(strata)
        quota = np.maximum(np.rint(sizes * min(_SHARE, _MOST / len(pairs))), sizes > len(names))
        attempts = {}
        for kept_together, links in _LINKS.items():
            attempts[kept_together] = side = _sides(_lumps(pairs, links, keep_groups), strata, quota, len(names))
            if all(_ENOUGH <= (side == n + 1).sum() / max(quota.sum(), 1) <= 2 for n in range(len(names))):
                break
        else:  # groups set the limit, so looser links gain nothing
            kept_together = max(attempts, key=lambda links: len(set(attempts[links].tolist())))
            side = attempts[kept_together]
        note(f"Held {' and '.join(names)} out of train by a fixed seed, keeping {kept_together} on one side.")
    train, *held = ([pairs[row] for row in np.flatnonzero(side == n)] for n in range(len(names) + 1))
    return {"train": Split(train, whole.dropped)} | {name: Split(part) for name, part in zip(names, held, strict=True)}


def _strata(pairs: Sequence[Pair], task: Task) -> np.ndarray:
    labels = np.array([pair.label for pair in pairs])
    if task.ranks_groups:  # whole questions cannot also meet a quota of right answers
        return np.zeros(len(pairs), dtype=int)
    if isinstance(task, Similarity):
        labels = np.searchsorted(np.quantile(labels, [0.2, 0.4, 0.6, 0.8]), labels)
    return np.unique(labels, return_inverse=True)[1]


def _lumps(pairs: Sequence[Pair], links: _Links, keep_groups: bool) -> np.ndarray:
    """Each pair's connected component, where pairs connect through what they share."""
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


def _sides(lumps: np.ndarray, strata: np.ndarray, quota: np.ndarray, held: int) -> np.ndarray:
    """Takes lumps in a seeded order while they fit each stratum's quota."""
    from scipy.sparse import coo_array

    content = coo_array((np.ones(len(lumps), dtype=np.int32), (lumps, strata))).toarray()  # [lumps, strata]
    side = np.zeros(len(content), dtype=int)
    order = np.random.RandomState(_SEED).permutation(len(content))  # its stream is fixed across NumPy versions
    for number in range(held, 0, -1):  # test first, so that it does not depend on whether dev was given
        room = quota.copy()
        free = order[side[order] == 0]
        for lump in free:
            if (content[lump] <= room).all():
                side[lump], room = number, room - content[lump]
                if not room.any():
                    break
        if number not in side and len(free) > 1:  # every lump is too large, so take the smallest
            side[free[content[free].sum(1).argmin()]] = number
    return side[lumps]

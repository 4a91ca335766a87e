"""Groups texts into clusters in which every member is a duplicate of one representative."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

Judge = Callable[[np.ndarray], list[bool]]
"""A function that says, for each pair of rows in an array [pairs, 2], whether its texts are duplicates."""


def clusters_around(pairs: np.ndarray, are_duplicates: Judge) -> Iterator[list[int]]:
    """Yield the clusters of two or more rows that judging these pairs leads to, each with its representative first.

    The row with the most duplicates becomes a representative first, and the lower row wins a tie. A duplicate of a
    member is judged against the representative too, since `pairs` may be a shortlist. It never joins through a chain.
    """
    known = dict(zip(map(frozenset, pairs.tolist()), are_duplicates(pairs), strict=True))
    duplicates: dict[int, set[int]] = defaultdict(set)
    for a, b in (pair for pair, is_duplicate in known.items() if is_duplicate):
        duplicates[a].add(b)
        duplicates[b].add(a)
    taken: set[int] = set()
    for centre in sorted(duplicates, key=lambda row: (-len(duplicates[row]), row)):
        if centre in taken:
            continue
        members, newest, tried = [centre], [centre], {centre}
        while reached := sorted({row for member in newest for row in duplicates[member]} - tried - taken):
            tried.update(reached)
            if unknown := [(centre, row) for row in reached if frozenset((centre, row)) not in known]:
                known.update(zip(map(frozenset, unknown), are_duplicates(np.array(unknown)), strict=True))
            newest = [row for row in reached if known[frozenset((centre, row))]]
            members += newest
        if len(members) > 1:
            taken.update(members)
            yield members

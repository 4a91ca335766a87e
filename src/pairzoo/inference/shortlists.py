"""This module finds the texts whose embeddings are nearest, so that a matcher need not score every pair."""

import numpy as np

_CELLS = 2**23  # the number of cosines that are held in memory at once
_REACH = 10  # a text with many close neighbours may take this many times its share of the pairs


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)


def nearest(queries: np.ndarray, candidates: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the dot products and the rows of each query's `count` nearest candidates, each as [queries, count]."""
    count, step, cosines, rows = min(count, len(candidates)), max(1, _CELLS // len(candidates)), [], []
    for start in range(0, len(queries), step):
        block = queries[start : start + step] @ candidates.T
        best = np.argpartition(block, -count)[:, -count:]
        rows.append(np.take_along_axis(best, np.argsort(-np.take_along_axis(block, best, 1), kind="stable"), 1))
        cosines.append(np.take_along_axis(block, rows[-1], 1))
    return np.concatenate(cosines), np.concatenate(rows)


def closest_pairs(embeddings: np.ndarray, per_text: int) -> np.ndarray:
    """Return the closest pairs of rows [pairs, 2], closest first, and each with its lower row first.

    There are `per_text` pairs for each text on average, and every text is also paired with its nearest neighbour.
    Duplicates come in crowds, so a fixed number of neighbours for each text would need far more pairs to find as many.
    """
    size = len(embeddings)
    cosines, others = nearest(embeddings, embeddings, _REACH * per_text + 1)  # a text is its own neighbour too
    own = np.arange(size)[:, None]
    keys, is_pair = np.minimum(own, others) * size + np.maximum(own, others), own != others
    distinct, first = np.unique(keys[is_pair], return_index=True)
    ranked = distinct[np.argsort(-cosines[is_pair][first], kind="stable")]
    is_kept = (np.arange(len(ranked)) < per_text * size) | np.isin(ranked, keys[:, :2])
    return np.stack(np.divmod(ranked[is_kept], size), 1)

"""This module finds the texts whose embeddings are nearest, so that a matcher need not score every pair."""

import numpy as np
import torch

_CELLS = 2**23  # the number of cosines that are held in memory at once
_REACH = 10  # a text with many close neighbours may take this many times its share of the pairs


def nearest(queries: np.ndarray, candidates: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the dot products and the rows of each query's `count` nearest candidates, each as [queries, count]."""
    columns, count = torch.from_numpy(candidates).T, min(count, len(candidates))
    blocks = torch.from_numpy(queries).split(max(1, _CELLS // len(candidates)))
    cosines, rows = zip(*((block @ columns).topk(count) for block in blocks), strict=True)
    return torch.cat(cosines).numpy(), torch.cat(rows).numpy()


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

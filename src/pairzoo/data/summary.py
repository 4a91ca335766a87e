"""Compute the statistics to check before trusting a score on a data set. No parser is needed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..records import Pair
from .module import PairDataModule
from .overlap import folded


def summarise(data: PairDataModule) -> dict[str, Any]:
    """Return the statistics that `pairzoo data` prints.

    For each split, they cover its size, its dropped rows, its labels, the lengths of its texts, its repeated pairs and
    its overlap with the splits before it.
    """
    task, partial = data.task, data.partial_splits()
    splits: dict[str, Any] = {}
    for name, split in data.splits().items():
        splits[name] = {"pairs": len(split.pairs), "dropped": dict(split.dropped)}
        if name in partial:
            splits[name]["full_size"] = partial[name]
        if split.pairs:
            splits[name] |= task.label_summary(split.pairs, data.pairs(data.split_names[0]))
            splits[name] |= {"words": _lengths(split.pairs), **_repeats(data.listed(name).pairs)}
            earlier = data.split_names[: data.split_names.index(name)]
            splits[name]["overlap"] = {other: _overlap(split.pairs, data.pairs(other)) for other in earlier}
    positive = {"positive": task.positive} if task.positive else {}
    return {
        "name": data.name,
        "task": task.kind,
        **positive,
        "selected_on": task.main_metric,
        "synthetic": data.synthetic,
        "partial": bool(partial),
        "splits": splits,
    }


def _lengths(pairs: Sequence[Pair]) -> dict[str, float]:
    """Return statistics of the number of words per text, splitting at spaces.

    The parser finds a few more words, because it splits off punctuation.
    """
    words = np.array([text.count(" ") + 1 for pair in pairs for text in (pair.a, pair.b)])
    median, p95 = np.percentile(words, [50, 95], method="higher")
    return {"mean": round(float(words.mean()), 1), "median": int(median), "p95": int(p95), "max": int(words.max())}


def _repeats(pairs: Sequence[Pair]) -> dict[str, int]:
    """Count rows that repeat an earlier one, pairs that occur in both orders, and pairs with conflicting labels."""
    times = Counter((pair.a, pair.b) for pair in pairs)
    labels = defaultdict(set)
    for pair in pairs:
        if times[pair.a, pair.b] > 1:
            labels[pair.a, pair.b].add(pair.label)
    return {
        "repeated": len(pairs) - len(times),
        "reversed": sum(a < b and (b, a) in times for a, b in times),
        "conflicting": sum(len(found) > 1 for found in labels.values()),
    }


def _overlap(pairs: Sequence[Pair], others: Sequence[Pair]) -> dict[str, int]:
    """Count the `pairs` that occur in `others`, those that occur there only reversed, and those that share a text."""
    ours, known = ([(folded(pair.a), folded(pair.b)) for pair in part] for part in (pairs, others))
    both, texts = set(known), {text for pair in known for text in pair}
    return {
        "pairs": sum(pair in both for pair in ours),
        "reversed": sum((b, a) in both and (a, b) not in both for a, b in ours),
        "sharing_a_text": sum(a in texts or b in texts for a, b in ours),
    }

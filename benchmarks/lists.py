"""This benchmark measures `pairzoo dedupe` on the distinct questions of Quora's test split."""

import time
from unittest import mock

import pairzoo
from pairzoo.datamodules.quora import Quora
from pairzoo.inference import lists

from .measuring import Rows


def dedupe(run: str = lists.EMBEDDER, limit: str | None = None) -> Rows:
    """Time `dedupe` with its defaults, loading included, and measure how many labelled duplicates it finds.

    `limit` takes only that many of the split's pairs, for a quick trial.
    """
    pairs = Quora(limit=int(limit) if limit else None).pairs("test")
    rows = {text: row for row, text in enumerate(dict.fromkeys(text for pair in pairs for text in (pair.a, pair.b)))}
    shortlisted, closest_pairs = [], lists.closest_pairs

    def recorded(*arguments):  # type: ignore[no-untyped-def]
        shortlisted.append(closest_pairs(*arguments))
        return shortlisted[0]

    with mock.patch.object(lists, "closest_pairs", recorded):
        started = time.perf_counter()
        clusters = pairzoo.dedupe(run, list(rows))
        elapsed = time.perf_counter() - started
    yield f"{len(rows):,} questions, {run}", f"{elapsed:.0f} s"

    labelled = {x: [tuple(sorted((rows[p.a], rows[p.b]))) for p in pairs if p.label == x] for x in "10"}
    for shortlist in shortlisted:  # there is none for a short list
        kept = set(map(tuple, shortlist.tolist()))
        recall = sum(a == b or (a, b) in kept for a, b in labelled["1"]) / len(labelled["1"])
        yield f"shortlist of {len(kept):,} pairs", f"keeps {recall:.1%} of {len(labelled['1']):,} labelled duplicates"
    first = {index: cluster["indices"][0] for cluster in clusters for index in cluster["indices"]}
    found, wrong = (sum(first.get(a, a) == first.get(b, b) for a, b in part) / len(part) for part in labelled.values())
    yield f"{len(clusters):,} clusters", f"join {found:.1%} of the duplicates, {wrong:.1%} of the other labelled pairs"

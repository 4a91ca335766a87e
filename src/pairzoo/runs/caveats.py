"""Finds the caveats that must be shown with a run's scores, such as synthetic or partial data."""

from collections.abc import Mapping
from typing import Any

from ..data.module import PairDataModule
from ..matcher import Matcher
from .record import Caveat


def caveats(data: PairDataModule, matcher: Matcher, parent: Mapping[str, Any] | None = None) -> list[Caveat]:
    """Return the caveats that follow from the data and the matcher, and so are known before training."""
    found = [Caveat(f"{data.name} is synthetic: generated from a grammar.", "synthetic")] if data.synthetic else []
    found += [
        Caveat(f"Partial data: {name} has {len(data.pairs(name)):,} pairs, not the full {size:,}.", "partial")
        for name, size in data.partial_splits().items()
    ]
    if sampled := getattr(data, "sampling_caveat", ""):
        found.append(Caveat(sampled, "sampled"))
    if data.random_syntax:
        found.append(Caveat("A control: the trees, tags and entity types are random.", "control"))
    if (lists := data.candidate_lists) and lists.unused:
        text = f"The ranking loss leaves out {lists.unused:,} training pairs: their question has one label only."
        found.append(Caveat(text))
    found += [Caveat(text, "extra") for text in data.extra.notes]
    if parent:
        trained = f", {parent['model']} trained on {parent['data']}" if parent["data"] else ""
        found.append(Caveat(f"Fine-tuned from {parent['source']}{trained}.", "parent"))
        if parent.get("saw_other_splits"):
            text = f"Warning: {parent['source']} saw other splits of {data.name}, which may hold these test pairs."
            found.append(Caveat(text, "warning"))
    found += [Caveat(text, "warning") for text in data.language_warnings]
    found += [Caveat(text, "warning") for text in (matcher.word_encoder.caveats if matcher.word_encoder else ())]
    found += map(Caveat, matcher.stand_ins)
    encoder = matcher.word_encoder.name if matcher.word_encoder else ""
    return found + [Caveat(text, "seen") for text in data.encoder_caveats(encoder)]

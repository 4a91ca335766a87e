"""The limits that belong beside a run's figures."""

from ..data.module import PairDataModule
from ..matcher import Matcher

# Encoders whose own training data holds a benchmark or its kind of task, by a part of their name.
_SEEN_BY_ENCODER = {
    "sentence-transformers/all-": ({"snli", "quora"}, "was itself trained on pairs from this benchmark"),
    "ms-marco": ({"wikiqa", "trecqa"}, "was itself trained to rank passages for questions"),
}


def caveats(data: PairDataModule, matcher: Matcher) -> list[str]:
    """Sentences that belong beside every figure of this run."""
    found = [f"{data.name} is synthetic: generated from a grammar."] if data.synthetic else []
    found += [
        f"Partial data: {name} has {len(data.pairs(name)):,} pairs, not the full {size:,}."
        for name, size in data.partial_splits().items()
    ]
    if data.random_syntax:
        found.append("A control: the trees, tags and entity types are random.")
    if (lists := data.candidate_lists) and lists.unused:
        found.append(f"The ranking loss leaves out {lists.unused:,} training pairs: their question has one label only.")
    return found + encoder_caveats(matcher.word_encoder.name if matcher.word_encoder else "", data.name)


def encoder_caveats(encoder: str, data: str) -> list[str]:
    seen = (what for family, (names, what) in _SEEN_BY_ENCODER.items() if family in encoder and data in names)
    return [f"The encoder {encoder} {what}." for what in seen]

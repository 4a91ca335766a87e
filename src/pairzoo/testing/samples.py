"""This module generates parses and batches for tests, without a parser."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data.batch import PairBatch
from ..matcher import Matcher
from ..parsing import Inventory, Parse
from ..parsing.random_syntax import random_parse
from ..records import Label
from ..tasks import Classification, Ranking, Similarity, Task

INVENTORY = Inventory(
    tags=("", "DT", "JJ", "NN", "RB", "VBD", "VBZ"),
    entities=("", "GPE", "ORG", "PERSON"),
    relations=("", "advmod", "amod", "compound", "det", "dobj", "nsubj"),
)
WORDS = (
    "a the of in dog cat man woman child river city music bread stone window garden runs eats sees builds "
    "sings red old quiet tall slowly today never unbelievably xq17z"
).split()

TASKS: dict[Task, tuple[Label, Label]] = {
    Classification(("different", "related", "same")): ("different", "same"),
    Similarity(1, 5, 5): (1.0, 5.0),
    Ranking(): (0, 1),
}
"""One task of each kind, with its label for a dissimilar pair and its label for a similar pair."""

ParsedPair = tuple[Parse, Parse]


def random_text(length: int, random: np.random.Generator) -> Parse:
    """Return a parse of `length` random words, with random tags and a random tree."""
    return random_parse(random.choice(WORDS, length).tolist(), INVENTORY, random)


def random_pairs(lengths: Sequence[tuple[int, int]], seed: int = 0) -> list[ParsedPair]:
    """Return a pair of random parses for each item of `lengths`, which gives the two texts' numbers of words."""
    random = np.random.default_rng(seed)
    return [(random_text(a, random), random_text(b, random)) for a, b in lengths]


def unlike_and_like_pairs() -> list[ParsedPair]:
    """Return four pairs of unrelated texts, and then four pairs whose texts differ only in their last word.

    Any matcher should be able to learn to tell the two kinds apart, whichever features it uses.
    """
    pairs = random_pairs([(4, 6), (7, 5), (5, 5), (6, 3), (5, 1), (7, 1), (4, 1), (6, 1)])
    return pairs[:4] + [(a, replace(a, words=a.words[:-1] + other.words)) for a, other in pairs[4:]]


def batch_of(matcher: Matcher, pairs: Sequence[ParsedPair], labels: Sequence[Label] | None = None) -> PairBatch:
    """Collate the pairs with the matcher's featurizer. The batch has targets only if `labels` is given."""
    batch = PairBatch.collate([a for a, _ in pairs], [b for _, b in pairs], matcher.featurizer)
    batch.targets = None if labels is None else matcher.schema.task.targets(labels)
    return batch

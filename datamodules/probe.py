"""Synthetic probe: tell who does what to whom in pairs that share their words. It needs no download."""

import random
from collections.abc import Iterator

from pairzoo import Pair, PairDataModule
from pairzoo.records import Split
from pairzoo.tasks import Classification

from .grammar.constructions import SEEN, UNSEEN, Construction
from .grammar.lexicon import Lexicon, lexicon, past

# For each split: the lexicon that it uses, its constructions, and the number of premises per construction.
_SPLITS = {
    "train": ("train", SEEN, 200),
    "dev": ("dev", SEEN, 25),
    "test": ("test", SEEN, 50),
    "hard": ("test", UNSEEN, 50),
}


class Probe(PairDataModule):
    """This synthetic entailment set is generated from a seeded grammar.

    Each premise appears in two pairs. For "The pilot thanked the nurse", one hypothesis is a true rewording: "The nurse
    was thanked by the pilot". The other is that rewording with roles swapped: "The pilot was thanked by the nurse". The
    two hypotheses have the same words and opposite labels, so no bag-of-words model can beat chance.

    The extra split `hard` uses constructions that do not occur in training.
    """

    name = "probe"
    task = Classification(("not_entailment", "entailment"))
    split_names = tuple(_SPLITS)
    group_name = "construction"
    synthetic = is_public = True

    def read_split(self, name: str) -> Split:
        words, constructions, premises = _SPLITS[name]
        pairs: list[Pair] = []
        for group, construction in constructions.items():
            examples = _examples(construction, lexicon(words), random.Random(f"probe {name} {group}"))
            for _ in range(premises):
                premise, same, changed = next(examples)
                for hypothesis, label in [(same, "entailment"), (changed, "not_entailment")]:
                    pairs.append(Pair(f"{name}-{len(pairs)}", premise, hypothesis, label, group))
        return Split(pairs)


def _examples(construction: Construction, words: Lexicon, chance: random.Random) -> Iterator[tuple[str, str, str]]:
    """Yield distinct premises without end, each with a true rewording and a false one."""
    seen = set()
    while True:
        kinds = zip(("ABC", "VW", "JK", "R"), words, strict=True)
        slots = {
            slot: word
            for names, choices in kinds
            for slot, word in zip(names, chance.sample(choices, len(names)), strict=True)
        }
        first, second = chance.sample(construction.wordings, 2)
        left, right = chance.choice(construction.swaps)
        swapped = slots | {slot: slots[other] for slot, other in zip(left + right, right + left, strict=True)}
        premise = _sentence(first, slots)
        if premise not in seen:
            seen.add(premise)
            yield premise, _sentence(second, slots), _sentence(second, swapped)


def _sentence(wording: str, slots: dict[str, str]) -> str:
    return wording.format(**slots, Ved=past(slots["V"]), Wed=past(slots["W"])).capitalize() + "."

"""Define the sentence templates of the probe set.

The templates have these slots: A, B and C are nouns; V and W are verbs, and Ved and Wed are their past forms; J and K
are adjectives; and R is an adverb. The constructions in `SEEN` occur in training, and those in `UNSEEN` occur only in
the `hard` split.
"""

from typing import NamedTuple


class Construction(NamedTuple):
    """A `Construction` lists the ways to word one statement, and the swaps that change its meaning."""

    wordings: tuple[str, ...]
    """Templates that all have the same meaning."""
    swaps: tuple[tuple[str, str], ...]
    """Pairs of slots whose words can be exchanged to change who does what to whom, without changing the set of words.

    For example, `("A", "B")` exchanges two nouns, and `("AV", "BW")` exchanges A with B and V with W.
    """


SEEN = {
    "arguments": Construction(("{R} the {A} {Ved} the {B}", "the {A} {Ved} the {B} {R}"), swaps=(("A", "B"),)),
    "passive": Construction(("the {A} {Ved} the {B}", "the {B} was {Ved} by the {A}"), swaps=(("A", "B"),)),
    "relative clause": Construction(
        ("the {A} who {Ved} the {B} {Wed} the {C}", "the {C} was {Wed} by the {A} who {Ved} the {B}"),
        swaps=(("A", "B"), ("B", "C")),
    ),
    "modifier": Construction(
        (
            "the {J} {A} {Ved} the {K} {B}",
            "the {A} who was {J} {Ved} the {K} {B}",
            "the {K} {B} was {Ved} by the {J} {A}",
        ),
        swaps=(("J", "K"),),
    ),
    "coordination": Construction(
        (
            "the {A} and the {B} {Ved} the {C}",
            "the {B} and the {A} {Ved} the {C}",
            "the {C} was {Ved} by the {A} and the {B}",
        ),
        swaps=(("A", "C"), ("B", "C")),
    ),
    "negation": Construction(
        (
            "the {A} will {V} the {C} but the {B} will not {W} the {C}",
            "the {B} will not {W} the {C} but the {A} will {V} the {C}",
        ),
        swaps=(("AV", "BW"), ("A", "B")),  # the first swap keeps both clauses intact and only moves the "not"
    ),
}

UNSEEN = {
    "cleft": Construction(
        ("it was the {A} who {Ved} the {B}", "it was the {B} whom the {A} {Ved}", "the {A} {Ved} the {B}"),
        swaps=(("A", "B"),),
    ),
    "object relative": Construction(
        ("the {A} that the {B} {Ved} {Wed} the {C}", "the {A} that was {Ved} by the {B} {Wed} the {C}"),
        swaps=(("A", "B"), ("B", "C")),
    ),
    "possessive": Construction(
        ("the {A}'s {B} {Ved} the {C}", "the {B} of the {A} {Ved} the {C}"), swaps=(("A", "B"), ("A", "C"))
    ),
    "complement": Construction(
        ("the {A} said that the {B} {Ved} the {C}", "the {B} {Ved} the {C}, the {A} said"),
        swaps=(("A", "B"), ("A", "C")),
    ),
}

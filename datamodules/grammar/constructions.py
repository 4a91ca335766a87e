"""The probe's constructions.

Slots: nouns A, B and C; verbs V and W, with their past forms Ved and Wed; adjectives J and K; adverb R.
"""

from typing import NamedTuple


class Construction(NamedTuple):
    wordings: tuple[str, ...]
    """All say the same thing."""
    swaps: tuple[tuple[str, str], ...]
    """Exchanging the words in either pair of slots changes who does what to whom, and keeps the words."""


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
        swaps=(("AV", "BW"), ("A", "B")),  # the first leaves both clauses whole and moves only the "not"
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

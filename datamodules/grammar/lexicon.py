"""List the content words of the probe set. The training, validation and test splits share none of them."""

from typing import NamedTuple


class Lexicon(NamedTuple):
    """A `Lexicon` holds the content words that one split may use."""

    nouns: list[str]
    verbs: list[str]
    """Regular, transitive verbs that are not reciprocal.

    For example, `helped` is both the past tense and the participle, and "A helped B" does not mean "B helped A".
    """
    adjectives: list[str]
    adverbs: list[str]


_NOUNS = """
    actor artist athlete author baker banker barber builder butcher captain chef chemist clerk coach dancer
    dentist diplomat director doctor driver editor engineer farmer florist gardener inspector janitor
    journalist judge lawyer librarian manager mayor mechanic merchant musician nurse officer painter pianist
    pilot plumber poet priest professor reporter sailor scientist secretary senator singer soldier student
    surgeon tailor teacher tourist waiter weaver writer
"""
_VERBS = """
    admire advise alert applaud arrest assist attack avoid blame call chase comfort criticize defend
    encourage follow frighten greet help hire ignore insult interrupt interview invite kick mock praise
    protect punish push question recognize rescue reward scold support thank warn watch
"""
_ADJECTIVES = """
    angry anxious brave busy calm cheerful clever clumsy curious famous friendly generous gentle happy honest
    hungry lazy lonely nervous old polite proud quiet rich rude shy sleepy strong tall young
"""
_ADVERBS = """
    yesterday today recently eventually finally suddenly later afterwards earlier immediately
    promptly reluctantly openly secretly repeatedly
"""
_SHARES = {"train": (0, 1, 2), "dev": (3,), "test": (4,)}  # which of every five consecutive words a split gets


def lexicon(split: str) -> Lexicon:
    """Return the words of `train`, `dev` or `test`."""
    kinds = (_NOUNS, _VERBS, _ADJECTIVES, _ADVERBS)
    return Lexicon(*([word for n, word in enumerate(kind.split()) if n % 5 in _SHARES[split]] for kind in kinds))


def past(verb: str) -> str:
    """Return the past tense of a regular verb."""
    return verb + ("d" if verb.endswith("e") else "ed")

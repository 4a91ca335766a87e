"""The probe's content words. Train, dev and test share none."""

from typing import NamedTuple


class Lexicon(NamedTuple):
    nouns: list[str]
    verbs: list[str]
    """Regular, transitive and not reciprocal: `helped` is past and participle, and its direction matters."""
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
_SHARES = {"train": (0, 1, 2), "dev": (3,), "test": (4,)}  # of every five words


def lexicon(split: str) -> Lexicon:
    kinds = (_NOUNS, _VERBS, _ADJECTIVES, _ADVERBS)
    return Lexicon(*([word for n, word in enumerate(kind.split()) if n % 5 in _SHARES[split]] for kind in kinds))


def past(verb: str) -> str:
    return verb + ("d" if verb.endswith("e") else "ed")

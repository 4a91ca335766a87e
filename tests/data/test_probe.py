import re
from collections import Counter

import pytest

import pairzoo
from pairzoo import catalog
from pairzoo.datamodules.grammar.lexicon import lexicon

PROBE = catalog.data_module("probe", {})


def words(text):
    return re.findall(r"\w+", text.lower())


@pytest.mark.parametrize("split", PROBE.split_names)
def test_no_bag_of_words_can_beat_chance(split):
    """Each pair of bags occurs as often with one label as with the other."""
    balance = Counter()
    for pair in PROBE.pairs(split):
        balance[tuple(sorted(words(pair.a))), tuple(sorted(words(pair.b)))] += 1 if pair.label == "entailment" else -1
    assert set(balance.values()) == {0}


def test_the_overlap_matcher_is_at_chance():
    record = pairzoo.train("overlap", "probe").metrics
    assert record["test"]["accuracy"] == record["hard"]["accuracy"] == 0.5
    assert record["synthetic"]
    assert set(record["by_group"]["test"]) >= {"passive", "negation", "coordination"}


def test_test_has_new_words_and_hard_has_new_constructions():
    train = {word for pair in PROBE.pairs("train") for word in words(f"{pair.a} {pair.b}")}
    assert not train & {word for kind in lexicon("test") for word in kind}
    assert not {pair.group for pair in PROBE.pairs("train")} & {pair.group for pair in PROBE.pairs("hard")}


def test_no_pair_has_two_labels():
    pairs = [pair for split in PROBE.split_names for pair in PROBE.pairs(split)]
    assert len({(pair.a, pair.b) for pair in pairs}) == len({(pair.a, pair.b, pair.label) for pair in pairs})


@pytest.mark.slow
def test_isg_learns_it_from_structure():
    options = {"model.encoder": "spacy", "trainer.max_epochs": 2}
    assert pairzoo.train("isg", "probe", options=options).metrics["test"]["accuracy"] > 0.8

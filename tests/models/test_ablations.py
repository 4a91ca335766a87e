"""Each ablation removes the signal that it names, and no other."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from pairzoo import catalog
from pairzoo.testing import batch_of, random_pairs
from pairzoo.text.parse import Parse

from support import tiny

# The same pair with one signal changed.
(FIRST, SECOND), (OTHER, _) = random_pairs([(8, 6), (8, 6)])
CHANGED = {
    "words": replace(FIRST, words=OTHER.words),
    "tags": replace(FIRST, tags=OTHER.tags),
    "entities": replace(FIRST, entities=OTHER.entities),
    "relations": replace(FIRST, arcs=np.c_[FIRST.arcs[:, :2], OTHER.arcs[:, 2]]),
    "tree": replace(FIRST, arcs=np.c_[OTHER.arcs[:, :2], FIRST.arcs[:, 2]]),
}


def signals(model):
    def logits(first):
        return torch.cat(list(model(batch_of(model, [(first, SECOND)])).logits.values()))

    return {name for name, text in CHANGED.items() if not torch.equal(logits(text), logits(FIRST))}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "words tags relations tree"),
        ({"use_semantics": False}, "tags relations tree"),
        ({"use_tags": False}, "words relations tree"),
        ({"use_relations": False}, "words tags"),
        ({"use_semantics": False, "use_tags": False}, "relations tree"),
        ({"use_semantics": False, "use_relations": False}, "tags"),
        ({"use_tags": False, "use_relations": False}, "words"),
        ({"word_attribute": "entities"}, "words entities relations tree"),
        ({"alpha": 1.0}, "words relations tree"),
        ({"gamma": 9.0, "loops": False}, "words tags"),
        ({"graph_layers": 0, "loops": False}, "words tags"),
    ],
)
@pytest.mark.parametrize("form", [{"readout": "flatten", "loops": True}, {"readout": "pool", "loops": False}])
def test_isg_reads(options, form, expected, tiny_bert):
    assert signals(tiny.matcher("isg", encoder=tiny_bert, **form | options)) == set(expected.split())


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cross-encoder", "words"),
        ("isg-gcn", "words tags relations tree"),
        ("mpwim", "words tree"),
        ("mpwim-seq", "words"),
        ("pwim", "words"),
        ("treelstm", "words tree"),
        ("esim", "words"),
        ("esim-tree", "words tree"),
        ("esim-seq-tree", "words tree"),
    ],
)
def test_a_variant_reads(name, expected, tiny_bert, tiny_vectors):
    assert signals(tiny.matcher(name, **tiny.options(name, tiny_bert, tiny_vectors))) == set(expected.split())


def test_pwim_has_one_lstm_layer_and_no_skips(tiny_vectors):
    pwim, mpwim = (tiny.matcher(name, encoder=tiny_vectors, hidden=4) for name in ("pwim", "mpwim"))
    assert (len(pwim.bilstm.layers), len(pwim.cnn.skips)) == (1, 0)
    assert (len(mpwim.bilstm.layers), len(mpwim.cnn.skips)) == (3, 2)


def test_mpwim_predicts_the_mean_of_its_branches(tiny_vectors):
    model = tiny.matcher("mpwim", encoder=tiny_vectors, hidden=4)
    output = model(batch_of(model, [(FIRST, SECOND)]))
    expected = (output.logits["sequence"].softmax(1) + output.logits["tree"].softmax(1)) / 2
    torch.testing.assert_close(output.probabilities, expected)


def test_lambda_weighs_the_regulariser_and_gamma_thins_the_graph(tiny_bert):
    def output(**options):
        model = tiny.matcher("isg", encoder=tiny_bert, **options).train()
        return model(batch_of(model, [(FIRST, SECOND)]))

    assert output(lambda_a=0).losses["affinity"] == 0
    assert output(lambda_a=2).losses["affinity"] == 2 * output(lambda_a=1).losses["affinity"] > 0
    assert output(gamma=0).statistics["density"] > output(gamma=0.6).statistics["density"] > 0


def test_random_syntax_keeps_the_words_and_loses_the_parse():
    texts = ["The old dog that chased the cat sleeps in a garden of Paris today."]

    def parsed(seed=0, **options):
        data = catalog.data_module("probe", options)
        data.seed = seed
        return Parse.unpack(data.parser.parse(texts)[0])

    real, random = parsed(), parsed(random_syntax=True)
    assert random.words == real.words
    assert random.is_tree()
    assert (random.tags == real.tags).mean() < 0.3
    assert len({*map(tuple, random.arcs[:, :2])} & {*map(tuple, real.arcs[:, :2])}) < 5
    assert random.pack() == parsed(random_syntax=True).pack() != parsed(1, random_syntax=True).pack()

"""A training step hardly ever makes the host wait for a GPU."""

from dataclasses import replace

import pytest
import torch

from pairzoo.options import recipes
from pairzoo.testing.samples import batch_of, random_pairs

from support import tiny
from support.waits import counted_waits

PAIRS = random_pairs([(5, 7), (9, 3), (1, 1)])


def waits_in_a_step(model, batch):
    with counted_waits() as waits:
        sum(model.losses(model(batch), batch).values()).backward()
    return waits


def test_the_counter_sees_each_kind_of_wait():
    x = torch.arange(4)
    with counted_waits() as waits:
        x[x], x.sum(), x.sort()
        assert not waits
        x.nonzero(), x[x > 1], x.unique(), x.bincount(), x.tolist(), bool(x.any()), x.sum().item()
    assert len(waits) == 7


@pytest.mark.parametrize("preset", recipes.PRESETS)
@pytest.mark.parametrize("name", tiny.MATCHERS)
def test_a_step_waits_twice_at_most(name, preset, tiny_bert, tiny_vectors):
    model = tiny.matcher(name, preset=preset, **tiny.options(name, tiny_bert, tiny_vectors)).train()
    waits = waits_in_a_step(model, batch_of(model, PAIRS, "abc"))
    assert len(waits) <= (0 if name == "mpwim" else 2), waits


@pytest.mark.parametrize("name", ["isg", "mpwim", "esim-tree"])
def test_a_batch_without_the_loaders_structures_scores_the_same_and_waits_more(name, tiny_bert, tiny_vectors):
    model = tiny.matcher(name, preset="paper", **tiny.options(name, tiny_bert, tiny_vectors))
    batch = batch_of(model, PAIRS, "abc")
    bare = replace(batch, structures={})
    assert torch.equal(model(bare).probabilities, model(batch).probabilities)
    assert len(waits_in_a_step(model, bare)) > 2

"""In every recipe, the part that reads syntax can learn a task that nothing else in the matcher can solve.

A pretrained encoder would hide a graph that learns nothing, so the matchers get random static vectors, and lose
any branch that reads word order. The two texts of a pair hold the same words, and only their trees tell the label.
"""

import inspect
import itertools
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from pairzoo import catalog, recipes
from pairzoo.optimization import Optimization
from pairzoo.tasks import Classification
from pairzoo.testing import INVENTORY, WORDS, batch_of
from pairzoo.text.parse import Parse
from pairzoo.text.parsers import random_parse

from support import tiny

TASK = Classification(("changed", "same"))
PAIRS_PER_STEP, ENOUGH = 16, 0.85
READ_NO_WHOLE_TREE = {"cafe", "csran", "diin", "dgem", "sembert"}  # they read tags, or a few relations by rule
# Syntax-BERT needs a transformer. HIM's binary trees follow the word order, which the task shuffles.
CANNOT_TAKE_PART = {"syntax-bert", "him"}


def example(random):
    """A text, and its words in another order. Their tree is either kept, or has every word at another node."""
    length = random.integers(5, 9)
    text = random_parse(random.choice(WORDS, length, replace=False).tolist(), INVENTORY, random)
    label, order = random.choice(TASK.labels), random.permutation(length)
    places = np.roll(order.argsort(), 0 if label == "same" else random.integers(1, length))
    arcs = np.c_[places[text.arcs[:, :2]], text.arcs[:, 2]]
    return (text, Parse([text.words[n] for n in order], text.tags[order], text.entities[order], arcs)), label


def syntax_readers():
    """Each distinct recipe that reads syntax. Without their sequence branches, esim-seq-tree is esim-tree."""
    distinct = {}
    for name, preset in itertools.product(
        sorted(set(tiny.MATCHERS) - READ_NO_WHOLE_TREE - CANNOT_TAKE_PART), recipes.PRESETS
    ):
        cls, recipe = catalog.matcher_class(name), recipes.options(name, "", preset)
        switch = inspect.signature(cls).parameters.get("use_tree")
        if cls.reads_syntax and (switch is None or recipe.get("model.use_tree", switch.default)):
            distinct.setdefault(
                (cls, json.dumps(recipe | {"model.use_sequence": False}, sort_keys=True)), (name, preset)
            )
    slow = ("esim-seq-tree", "paper")
    return [pytest.param(*x, marks=[pytest.mark.slow] * (x == slow)) for x in distinct.values()]


def learns(name, preset, steps, **changes):
    """With the recipe's sizes and optimiser."""
    arguments = inspect.signature(catalog.matcher_class(name)).parameters
    options = {"encoder": tiny.vectors(Path("vectors.txt"), width=64), "use_sequence": False}
    options = {key: value for key, value in options.items() if key in arguments} | changes
    model = tiny.matcher(name, TASK, max_words=8, preset=preset, **options)
    recipe = recipes.options(name, "", preset)
    settings = {key.removeprefix("optimizer."): x for key, x in recipe.items() if key.startswith("optimizer.")}
    trainer = SimpleNamespace(gradient_clip_val=recipe.get("trainer.gradient_clip_val", np.inf), precision="32-true")
    optimization = Optimization(**settings | {"schedule": "constant"})
    optimizer = optimization.configure(model.parameter_groups(), trainer)["optimizer"]
    random = np.random.default_rng(0)

    def batch(pairs):
        return batch_of(model, *zip(*(example(random) for _ in range(pairs)), strict=True))

    unseen = batch(200)
    for step in range(1, steps + 1):
        optimizer.zero_grad()
        seen = batch(PAIRS_PER_STEP)
        sum(model.train().losses(model(seen), seen).values()).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), trainer.gradient_clip_val)
        optimizer.step()
        with torch.no_grad():
            if (
                step % 25 == 0
                and (model.eval()(unseen).probabilities.argmax(1) == unseen.targets).float().mean() > ENOUGH
            ):
                return True
    return False


@pytest.mark.parametrize(("name", "preset"), syntax_readers())
def test_it_tells_a_kept_tree_from_a_changed_one(name, preset):
    assert learns(name, preset, steps=600 if name.startswith("esim") else 150)  # ESIM must first learn to align


def test_the_check_fails_isg_with_the_whole_diagonal():
    assert not learns("isg", "paper", steps=150, diagonal=True)

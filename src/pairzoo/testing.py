"""Provides `check_matcher`, the test that every matcher passes, and the generated parses and batches that it uses."""

import io
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from . import catalog, recipes
from .data.batch import PairBatch
from .matcher import Matcher, MatcherOutput
from .records import Label
from .tasks import Classification, Ranking, Similarity, Task
from .text.parse import Inventory, Parse
from .text.parsers import random_parse
from .text.schema import Schema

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

_MAX_WORDS = 100
_MAX_STEPS = 300
_TOLERANCE: dict[str, Any] = {"atol": 2e-4, "rtol": 2e-4}
_MIXED_LENGTHS = [(1, 1), (1, 9), (9, 1), (3, 4), (12, 7), (6, 17)]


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


def check_matcher(matcher: type[Matcher] | str | os.PathLike[str], **options: Any) -> None:
    """Check a matcher on small generated batches, and raise an error at the first problem.

    The matcher must:

    - return outputs of the right shapes for classification, similarity and ranking;
    - have a finite loss and finite gradients, also for texts of 1 word and of 100 words;
    - pass a gradient to every trainable parameter, and learn eight easy pairs;
    - score a pair the same alone as in a padded batch;
    - ignore tags and arcs, if it sets `reads_syntax = False`;
    - score the same after its weights are saved and loaded.

    Args:
        matcher: A `Matcher` subclass, the name of a matcher, or the path of a `.py` file that defines one.
        **options: Arguments for the matcher's `__init__`. For a name, they override its recipe's `small` preset.

    Raises:
        AssertionError: A check failed. The message says what is wrong.
        UserError: There is no matcher with this name, or no such file.
    """
    if not isinstance(matcher, type):
        name = catalog.matcher_name(os.fspath(matcher))
        recipe = recipes.options(name, "", "small").items()
        options = {key.removeprefix("model."): value for key, value in recipe if key.startswith("model.")} | options
        matcher = catalog.matcher_class(name)

    def build(task: Task, seed: int = 0) -> Matcher:
        torch.manual_seed(seed)
        return matcher(Schema(task, INVENTORY, _MAX_WORDS), **options)

    with torch.random.fork_rng(devices=[]):
        for task in TASKS:
            model = build(task)
            _check_shapes(model)
        _check_extreme_lengths(model)
        _check_learning(model)
        # These need trained weights. A layer that starts at zero would hide leaking padding or an unsaved weight.
        _check_alone_equals_batched(model)
        _check_syntax_claim(model)
        _check_save_and_load(model, lambda: build(task, seed=1))


def _check_shapes(model: Matcher) -> None:
    batch = batch_of(model, random_pairs([(3, 5), (6, 2), (4, 4), (2, 7)]), TASKS[model.schema.task] * 2)
    output = model.train()(batch)
    _expect(isinstance(output, MatcherOutput) and bool(output.logits), "forward must return MatcherOutput with logits")
    parts = [
        *((f"the logits {name!r}", x, (len(batch), model.schema.task.outputs)) for name, x in output.logits.items()),
        *((f"the loss {name!r}", x, ()) for name, x in output.losses.items()),
        *((f"the statistic {name!r}", x, (len(batch),)) for name, x in output.statistics.items()),
        *([("the alignment", output.alignment, tuple(batch.cells.shape))] if output.alignment is not None else []),
    ]
    for what, tensor, shape in parts:
        _expect(
            tensor.shape == shape,
            f"{what} must have the shape {list(shape)} for {model.schema.task.kind}, not {list(tensor.shape)}",
        )
    _backward(model, batch, f"on {model.schema.task.kind}")


def _check_extreme_lengths(model: Matcher) -> None:
    for lengths in [(1, 1), (1, _MAX_WORDS), (_MAX_WORDS, _MAX_WORDS)]:
        batch = batch_of(model, random_pairs([lengths] * 2), TASKS[model.schema.task])
        _backward(model.train(), batch, f"on texts of {lengths[0]} and {lengths[1]} words")


def _check_learning(model: Matcher) -> None:
    unlike, like = TASKS[model.schema.task]
    batch = batch_of(model, unlike_and_like_pairs(), [unlike] * 4 + [like] * 4)
    optimizer = torch.optim.Adam(model.parameter_groups(), lr=1e-3)
    idle = {name for name, parameter in model.named_parameters() if parameter.requires_grad}
    is_fitted = False
    for step in range(1, _MAX_STEPS + 1):
        _backward(model.train(), batch, f"at step {step}")
        idle -= {name for name, p in model.named_parameters() if p.grad is not None and p.grad.any()}
        optimizer.step()
        if step == _MAX_STEPS // 3:  # a bi-encoder learns in its encoder, for which the fine-tuning rate is too slow
            for group in optimizer.param_groups:
                group["lr"] = max(group["lr"], 1e-3)
        is_fitted = step % 5 == 0 and bool(_predict(model, batch)[range(len(batch)), batch.targets].min() > 0.6)
        if is_fitted:
            break
    _expect(not idle, f"no gradient reaches {', '.join(sorted(idle))}. Use or remove them: they would stop DDP")
    _expect(is_fitted, f"it does not fit {len(batch)} easy pairs in {_MAX_STEPS} steps")


def _check_alone_equals_batched(model: Matcher) -> None:
    pairs = random_pairs(_MIXED_LENGTHS)
    together = _logits(model, batch_of(model, pairs))
    for pair, batched in zip(pairs, together, strict=True):
        alone = _logits(model, batch_of(model, [pair]))[0]
        _expect(
            torch.allclose(alone, batched, **_TOLERANCE),
            f"a pair of {len(pair[0])} and {len(pair[1])} words scores differently alone and in a batch, by "
            f"{(alone - batched).abs().max():.2g}. Mask the padding, with batch.a.mask and batch.b.mask",
        )


def _check_syntax_claim(model: Matcher) -> None:
    pairs = random_pairs(_MIXED_LENGTHS)
    bare = [(Parse.of_words(a.words), Parse.of_words(b.words)) for a, b in pairs]
    _expect(
        model.reads_syntax
        or torch.equal(_logits(model, batch_of(model, pairs)), _logits(model, batch_of(model, bare))),
        "it says that it reads no syntax, but scores differently without. Remove reads_syntax = False",
    )


def _check_save_and_load(model: Matcher, build: Callable[[], Matcher]) -> None:
    file, copy = io.BytesIO(), build()
    torch.save(model.state_dict(), file)
    copy.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    pairs = random_pairs(_MIXED_LENGTHS)
    _expect(
        torch.allclose(_logits(model, batch_of(model, pairs)), _logits(copy, batch_of(copy, pairs)), **_TOLERANCE),
        "it scores differently once saved and loaded. Register every tensor as a parameter or a buffer",
    )


def _backward(model: Matcher, batch: PairBatch, when: str) -> None:
    model.zero_grad()
    loss = torch.stack(list(model.losses(model(batch), batch).values())).sum()
    _expect(bool(loss.isfinite()), f"the loss is {loss.item()} {when}")
    _expect(loss.requires_grad, "no gradient reaches any parameter")
    loss.backward()
    unused = [name for name, p in model.named_parameters() if p.requires_grad and p.grad is None]
    _expect(not unused, f"no gradient reaches {', '.join(sorted(unused))} {when}. That would stop DDP")
    broken = [name for name, p in model.named_parameters() if p.grad is not None and not p.grad.sum().isfinite()]
    _expect(not broken, f"the gradient of {', '.join(broken)} is not finite {when}")


@torch.no_grad()
def _predict(model: Matcher, batch: PairBatch) -> Tensor:
    return model.eval()(batch).probabilities


@torch.no_grad()
def _logits(model: Matcher, batch: PairBatch) -> Tensor:
    return torch.cat(list(model.eval()(batch).logits.values()), -1)


def _expect(condition: bool, problem: str) -> None:
    if not condition:  # not `assert`, which python -O removes
        raise AssertionError(f"check_matcher: {problem}.")

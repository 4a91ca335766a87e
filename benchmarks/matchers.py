"""These benchmarks time whole matchers on real pairs."""

import itertools
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from lightning.pytorch import Callback
from torch.utils.flop_counter import FlopCounterMode

import pairzoo
from pairzoo import Matcher, PairBatch, catalog
from pairzoo.inference.torch_backend import score
from pairzoo.output.console import silenced

from .measuring import Rows, fit_with, matrix_limit, matrix_rate, medians, prepared

_WARM_UP = 10


class _Clock(Callback):
    """A callback that measures the training rate, leaving out the first batches as a warm-up."""

    def __init__(self) -> None:
        self.ticks: list[tuple[float, int]] = []

    def on_train_batch_end(self, trainer: Any, module: Any, outputs: Any, batch: PairBatch, index: int) -> None:
        self.ticks.append((time.perf_counter(), len(batch)))

    @property
    def pairs_per_second(self) -> float:
        (start, _), *later = self.ticks[_WARM_UP:]
        return sum(pairs for _, pairs in later) / (later[-1][0] - start)


def mpwim() -> Rows:
    """Time one epoch of mPWIM on SICK through the real trainer and loader, and then prediction from parsed texts."""
    experiment, clock = prepared("mpwim", "sick", "paper", trainer__max_epochs=1), _Clock()
    matcher, data = experiment.matcher, experiment.data
    fit_with(clock, experiment)
    (scoring,) = medians(lambda: score(matcher, data.scoring_loader("test")), rounds=2)
    for what, rate, batches in [
        ("training", clock.pairs_per_second, list(itertools.islice(data.train_dataloader(), 20))),
        ("prediction", len(data.pairs("test")) / scoring, list(data.scoring_loader("test"))[::4]),
    ]:
        share = _share(matcher, batches, what == "training", rate)
        yield what, f"{rate:.0f} pairs/s, {rate * 160 / matrix_rate():.0f} per 160 GFLOP/s, {share:.0%} of the limit"


def isg_over_its_encoder() -> Rows:
    """Time ISG against the cross-encoder on the same batches. The training times include the optimiser's step."""
    for (preset, steps, rounds), name in itertools.product([("small", 6, 15), ("paper", 2, 3)], ["sick", "scitail"]):
        experiments = [prepared(model, name, preset, data__limit=32 * steps) for model in ("isg", "cross-encoder")]
        matchers, data = [experiment.matcher for experiment in experiments], experiments[0].data
        for matcher in matchers:
            matcher.setup("fit")
        optimizers = [torch.optim.AdamW(matcher.parameters(), lr=1e-5, fused=True) for matcher in matchers]
        training, scoring = list(data.train_dataloader()), list(data.scoring_loader("test"))
        for batch in training + scoring:
            batch.structures = {}  # so that ISG's time includes its links, which the loader builds
        for what, batches, actions in [
            ("training", training, [partial(_train, *two, training) for two in zip(matchers, optimizers, strict=True)]),
            ("prediction", scoring, [partial(score, matcher, scoring) for matcher in matchers]),
        ]:
            isg, bare = medians(*actions, rounds=rounds)
            rate = sum(map(len, batches)) / isg
            share = _share(matchers[0], batches, what == "training", rate)
            yield (
                f"{preset}, {name}, {what}",
                f"{isg / bare:.3f}× its encoder, {rate:.0f} pairs/s, {share:.0%} of the limit",
            )


def cross_encoder_against_sentence_transformers() -> Rows:
    """Time prediction from raw text against sentence-transformers, which gets the better of two batch sizes."""
    from sentence_transformers import CrossEncoder

    with tempfile.TemporaryDirectory() as folder, silenced():
        options = {"data.limit": 8, "trainer.max_epochs": 1}
        run = pairzoo.train("cross-encoder", "sick", preset="small", out=folder, options=options)
        ours, theirs = pairzoo.load(run), CrossEncoder(run.record.encoder, num_labels=5, device="cpu")
        pairs = [(pair.a, pair.b) for pair in catalog.data_module("sick", {"limit": 2000}).pairs("test")]
    peers = [partial(theirs.predict, pairs, batch_size=size, show_progress_bar=False) for size in (32, 128)]
    own, *others = medians(lambda: ours.predict(pairs), *peers, rounds=3)
    yield "pairzoo", f"{len(pairs) / own:.0f} pairs/s"
    yield "sentence-transformers", f"{len(pairs) / min(others):.0f} pairs/s"


def _train(matcher: Matcher, optimizer: torch.optim.Optimizer, batches: Sequence[PairBatch]) -> None:
    for batch in batches:
        _backward(matcher, batch)
        torch.nn.utils.clip_grad_norm_(matcher.parameters(), 1.0)
        optimizer.step()


def _backward(matcher: Matcher, batch: PairBatch) -> None:
    matcher.train().zero_grad()
    torch.stack(list(matcher.losses(matcher(batch), batch).values())).sum().backward()


def _share(matcher: Matcher, batches: Sequence[PairBatch], training: bool, pairs_per_second: float) -> float:
    """Return the matcher's FLOP/s in matrix products and convolutions, as a share of the machine's peak rate."""
    with (
        torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
        FlopCounterMode(display=False) as counter,
    ):  # oneDNN is off, because the counter cannot see the operations inside its LSTM
        for batch in batches:
            _backward(matcher, batch) if training else matcher.eval()(batch)
    return counter.get_total_flops() / sum(map(len, batches)) * pairs_per_second / (matrix_limit() * 1e9)

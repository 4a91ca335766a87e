"""Runs a trained matcher with torch, on any device."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
import torch
from lightning.pytorch.utilities import move_data_to_device

from ..catalog import DefiningFile
from ..data.batch import PairBatch
from ..matcher import Matcher, MatcherOutput
from ..output.console import progress
from ..text.packed import PackedPairs, scoring_batches
from .backend import Backend

_TEXTS_PER_BATCH = 64
_CUDNN_LOCK = threading.RLock()  # cuDNN's settings are global to the process


class Scored(NamedTuple):
    """A matcher's outputs for a list of pairs."""

    probabilities: np.ndarray  # [pairs, outputs], in the order of the pairs
    statistics: dict[str, float]  # the values in `MatcherOutput.statistics`, averaged over the pairs


class TorchBackend(Backend):
    """A backend that runs a `Matcher` in full float32, whichever precision it was trained in."""

    matcher: Matcher

    def __init__(self, matcher: Matcher) -> None:
        super().__init__(matcher.schema, matcher.featurizer, matcher.reads_syntax, matcher.needs_trees)
        self.matcher = matcher.eval()
        self.embeds = hasattr(matcher, "embed") and hasattr(matcher, "compare")

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (DefiningFile(type(self.matcher)), self.matcher)

    @property
    def device(self) -> str:
        return str(self.matcher.device)

    def probabilities(self, pairs: PackedPairs, batch_size: int | None = None) -> np.ndarray:
        return self.scored(pairs, batch_size).probabilities

    def scored(self, pairs: PackedPairs, batch_size: int | None = None, title: str | None = None) -> Scored:
        """Return the probabilities and the matcher's statistics. With a `title`, it shows its progress."""
        batches = scoring_batches(pairs.lengths, batch_size=batch_size)
        shown = progress(batches, desc=title) if title else batches
        return score(self.matcher, (self._batch(pairs, rows) for rows in shown))

    @torch.inference_mode()
    def output(self, pairs: PackedPairs) -> MatcherOutput:
        """Return all that the matcher computes for these pairs, as one batch."""
        return _exact_output(self.matcher, self._batch(pairs, list(range(len(pairs)))))

    def embed(self, texts: Sequence[str], batch_size: int | None = None) -> np.ndarray:
        with self.tokenizer_lock:
            return self.matcher.embed(texts, batch_size or _TEXTS_PER_BATCH).numpy()  # type: ignore[operator]

    @torch.inference_mode()
    def compare(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        vectors = (torch.from_numpy(x).to(self.matcher.device) for x in (u, v))
        return self.matcher.compare(*vectors).probabilities.numpy(force=True)  # type: ignore[operator]

    def _batch(self, pairs: PackedPairs, rows: list[int]) -> PairBatch:
        with self.tokenizer_lock:
            return PairBatch.of_rows(pairs, rows)


@torch.inference_mode()
def score(matcher: Matcher, batches: Iterable[PairBatch]) -> Scored:
    """Put the matcher in eval mode, run it on the batches, and return its outputs in the order of their `rows`."""
    matcher.eval()
    rows, probabilities, statistics = [], [], defaultdict(list)
    for batch in batches:
        output = _exact_output(matcher, batch)
        rows.append(batch.rows)
        probabilities.append(output.probabilities)
        for name, values in output.statistics.items():
            statistics[name].append(values)
    return Scored(
        torch.cat(probabilities).cpu()[torch.cat(rows).argsort()].numpy(),
        {name: torch.cat(values).mean().item() for name, values in statistics.items()},
    )


def _exact_output(matcher: Matcher, batch: PairBatch) -> MatcherOutput:
    with ExitStack() as stack:
        if matcher.device.type == "cuda":
            stack.enter_context(without_cudnn_tf32())
        return matcher(move_data_to_device(batch, matcher.device))


@contextmanager
def without_cudnn_tf32() -> Iterator[None]:
    """Keep cuDNN's convolutions and LSTMs in full float32.

    cuDNN uses TF32 by default, with which a pair's score would depend on the batch that it is in.
    """
    with _CUDNN_LOCK, ExitStack() as stack:
        with suppress(RuntimeError):  # torch refuses if the caller has set `fp32_precision`; keep that setting
            stack.callback(setattr, torch.backends.cudnn, "allow_tf32", torch.backends.cudnn.allow_tf32)
            torch.backends.cudnn.allow_tf32 = False
        yield


def _unpickled(_file: object, matcher: Matcher) -> TorchBackend:
    return TorchBackend(matcher)

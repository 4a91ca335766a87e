"""These benchmarks time exported matchers from raw text, beside other libraries with the same MiniLM weights."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

import pairzoo
from pairzoo import Predictor, catalog
from pairzoo.output.console import silenced

from . import peers
from .measuring import Rows, generated_texts, medians, seconds

_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_PAIRS = {"sick": 320, "wikiqa": 160}  # the first test pairs of each, in the order of the file
_PRECISIONS = ("float32", "int8")

# A small process starts the command, because a child's peak memory includes that of its parent.
_PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], capture_output=True, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def throughput() -> Rows:
    """Time `predict` on many pairs. Each peer is credited with the fastest of its graphs and batch sizes."""
    with _scratch() as folder:
        ours = _predictors(folder, "cross-encoder", "isg")
        systems: dict[str, list[peers.Scorer]] = {"sentence-transformers": peers.sentence_transformers(_ENCODER)}
        systems |= {f"ONNX Runtime, {x}": peers.onnx_runtime(_ENCODER, folder, x == "int8") for x in _PRECISIONS}
        systems |= {name: [predictor.predict] for name, predictor in ours.items()}
        for data in _PAIRS:
            pairs = _test_pairs(data)
            times = medians(*(partial(_fastest(group, pairs), pairs) for group in systems.values()), rounds=3)
            rates = {name: len(pairs) / time for name, time in zip(systems, times, strict=True)}
            on_torch, on_onnx = rates["sentence-transformers"], max(rates[f"ONNX Runtime, {x}"] for x in _PRECISIONS)
            for name, rate in rates.items():
                against = f"{rate / on_torch:.2f}× sentence-transformers, {rate / on_onnx:.2f}× ONNX Runtime's best"
                yield f"{data}, {name}", f"{rate:.0f} pairs/s, {against}"


def isg_over_its_encoder() -> Rows:
    """Time exported ISG against the exported cross-encoder, both from texts that are already parsed."""
    with _scratch() as folder:
        ours = _predictors(folder, "cross-encoder", "isg")
        for data in _PAIRS:
            pairs = _test_pairs(data)
            texts = list({text for pair in pairs for text in pair})
            parses = dict(zip(texts, ours["isg, run"].parser.parse(texts), strict=True))
            packed = [(parses[a], parses[b]) for a, b in pairs]
            for precision in _PRECISIONS:
                actions = [partial(ours[f"{x}, {precision}"].of_parses, packed) for x in ("isg", "cross-encoder")]
                isg, bare = medians(*actions, rounds=3)
                yield f"{data}, {precision}", f"{isg / bare:.2f}× its encoder, {len(pairs) / isg:.0f} pairs/s"


def latency() -> Rows:
    """Time calls on one pair of 12 words each, and then a whole command that answers one pair."""
    with _scratch() as folder:
        scorers = {"sentence-transformers": peers.sentence_transformers(_ENCODER)[0]}
        scorers |= {name: x.predict for name, x in _predictors(folder, "cross-encoder", "isg").items()}
        texts = generated_texts(100)
        pairs = list(zip(texts, texts, strict=True))
        times = medians(*(partial(_one_by_one, scorer, pairs) for scorer in scorers.values()))
        for name, time in zip(scorers, times, strict=True):
            yield f"one pair, {name}", f"{time / len(pairs) * 1e3:.1f} ms, {times[0] / time:.2f}× sentence-transformers"

        _predictors(folder / "no parser", "cross-encoder", parser="none")
        for export in [*(f"cross-encoder, {x}" for x in ("run", *_PRECISIONS)), "no parser/cross-encoder, int8"]:
            command = [sys.executable, "-m", "pairzoo", "predict", str(folder / export), "--pair", *pairs[0]]
            peak = int(subprocess.check_output([sys.executable, "-c", _PEAK_MEMORY, *command]))
            whole = partial(subprocess.run, command, capture_output=True, check=True)
            time = np.median([seconds(whole) for _ in range(5)])
            yield f"start to answer, {export.replace('/', ', ')}", f"{time:.2f} s, {peak / 2**20:.0f} MB"


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder, silenced():
        yield Path(folder)


def _predictors(folder: Path, *models: str, parser: str | None = None) -> dict[str, Predictor]:
    """Return each model as a run and as its two exports. A single training step is enough for timing."""
    options = {"data.limit": 8, "trainer.max_epochs": 1} | ({"data.parser": parser} if parser else {})
    for model in models:
        run = pairzoo.train(model, "sick", preset="small", out=folder / f"{model}, run", options=options)
        pairzoo.export(run, folder / f"{model}, float32")
        pairzoo.export(run, folder / f"{model}, int8", int8=True, max_loss=np.inf)
    names = [f"{model}, {kind}" for model in models for kind in ("run", *_PRECISIONS)]
    return {name: pairzoo.load(folder / name, device="cpu") for name in names}


def _test_pairs(data: str) -> peers.Pairs:
    return [(pair.a, pair.b) for pair in catalog.data_module(data, {}).pairs("test")[: _PAIRS[data]]]


def _fastest(scorers: list[peers.Scorer], pairs: peers.Pairs) -> peers.Scorer:
    return scorers[0] if len(scorers) == 1 else min(scorers, key=lambda scorer: seconds(partial(scorer, pairs)))


def _one_by_one(scorer: peers.Scorer, pairs: peers.Pairs) -> None:
    for pair in pairs:
        scorer([pair])

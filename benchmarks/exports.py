"""These benchmarks time exported matchers from raw text, beside other libraries that run the same models."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import torch

import pairzoo
from pairzoo import catalog
from pairzoo.experiments.export_results import ExportSpeed, store_export_speeds
from pairzoo.machine import processor_name
from pairzoo.output.console import silenced

from . import peers
from .measuring import Rows, generated_texts, medians, seconds

_MINILM = "sentence-transformers/all-MiniLM-L6-v2"
_RERANKER, _NLI = "cross-encoder/ms-marco-MiniLM-L6-v2", "cross-encoder/nli-deberta-v3-xsmall"
_PAIRS = {"sick": 400, "wikiqa": 160}  # the first test pairs of each, in the order of the file
_PRECISIONS = ("float32", "int8")
_SINGLE_PAIRS = 30

_System = list[peers.Scorer] | Path
"""A peer in each of its settings, or the folder of a run or an export."""


def against_peers() -> Rows:
    """Time many pairs, one pair and a whole command, and store the table of docs/results.md."""
    threads = torch.get_num_threads()
    with _scratch() as folder:
        groups = {
            "MiniLM": {
                "sentence-transformers": peers.sentence_transformers(_MINILM, num_labels=5),
                **{f"ONNX Runtime, {x}": peers.onnx_runtime(_MINILM, folder, x == "int8") for x in _PRECISIONS},
                "CTranslate2, int8": peers.ctranslate2(_MINILM, folder),
                **_trained(folder, "cross-encoder", "isg"),
                **_exported(f"hf:{_RERANKER}", "ms-marco reranker", folder, "wikiqa"),
            },
            "DeBERTa-v3-xsmall": {
                "sentence-transformers": peers.sentence_transformers(_NLI),
                **_exported(f"hf:{_NLI}", "NLI model", folder, "snli"),
            },
        }
        speeds = [speed for encoder, systems in groups.items() for speed in _speeds(encoder, systems)]
    assert torch.get_num_threads() == threads, "a peer has changed torch's threads"
    store_export_speeds(speeds)
    for x in speeds:
        rates = f"{x.sick:.0f} pairs/s of SICK, {x.wikiqa:.0f} of WikiQA, {x.one_pair * 1e3:.1f} ms for one"
        yield f"{x.encoder}, {x.system}", rates + (f", {x.command:.2f} s for a command" if x.command else "")


def isg_over_its_encoder() -> Rows:
    """Time exported ISG against the exported cross-encoder, both from texts that are already parsed."""
    with _scratch() as folder:
        ours = {name: pairzoo.load(x) for name, x in _trained(folder, "cross-encoder", "isg").items()}
        for data in _PAIRS:
            pairs, parses = _test_pairs(data), dict[str, bytes]()
            ours["isg, int8"].probabilities(pairs, parses=parses)
            packed = [(parses[a], parses[b]) for a, b in pairs]
            for precision in _PRECISIONS:
                actions = [partial(ours[f"{x}, {precision}"].of_parses, packed) for x in ("isg", "cross-encoder")]
                isg, bare = medians(*actions, rounds=3)
                yield f"{data}, {precision}", f"{isg / bare:.2f}× its encoder, {len(pairs) / isg:.0f} pairs/s"


def _speeds(encoder: str, systems: dict[str, _System]) -> Iterator[ExportSpeed]:
    """Time the systems in turns. Each peer is credited with the fastest of its settings for each job."""
    scorers = [[pairzoo.load(x).predict] if isinstance(x, Path) else x for x in systems.values()]
    texts = generated_texts(2 * _SINGLE_PAIRS)
    singles = list(zip(texts, texts, strict=True))
    jobs = [*([_test_pairs(data)] for data in _PAIRS), [[pair] for pair in singles]]
    sick, wikiqa, one_pair = (medians(*(_fastest(group, calls) for group in scorers), rounds=3) for calls in jobs)
    for n, (name, system) in enumerate(systems.items()):
        rates = _PAIRS["sick"] / sick[n], _PAIRS["wikiqa"] / wikiqa[n]
        command = _command_seconds(system, singles[0]) if isinstance(system, Path) else None
        yield ExportSpeed(encoder, name, *rates, one_pair[n] / _SINGLE_PAIRS, command, processor_name())


def _fastest(scorers: list[peers.Scorer], calls: list[peers.Pairs]) -> partial[None]:
    def run(scorer: peers.Scorer) -> None:
        for pairs in calls:
            scorer(pairs)

    actions = [partial(run, scorer) for scorer in scorers]
    return actions[0] if len(actions) == 1 else actions[np.argmin(medians(*actions, rounds=1))]


def _command_seconds(folder: Path, pair: tuple[str, str]) -> float:
    command = [sys.executable, "-m", "pairzoo", "predict", str(folder), "--pair", *pair]
    return float(np.median([seconds(partial(subprocess.run, command, capture_output=True, check=True)) for _ in "123"]))


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder, silenced():
        yield Path(folder)


def _trained(folder: Path, *models: str) -> dict[str, Path]:
    """Return each model as a run and as its two exports. A single training step is enough for timing."""
    found = {}
    for model in models:
        options = {"data.limit": 8, "trainer.max_epochs": 1}
        run = pairzoo.train(model, "sick", preset="small", out=folder / model, options=options)
        found |= {f"{model}, run": run.path} | _exported(str(run.path), model, folder, "sick")
    return found


def _exported(source: str, name: str, folder: Path, data: str) -> dict[str, Path]:
    float32, int8 = (folder / f"{name}, {precision}" for precision in _PRECISIONS)
    pairzoo.export(source, float32)
    pairzoo.export(source, int8, int8=True, max_loss=np.inf, data=data, options={"data.limit": 32})
    return {float32.name: float32, int8.name: int8}


def _test_pairs(data: str) -> peers.Pairs:
    return [(pair.a, pair.b) for pair in catalog.data_module(data, {}).pairs("test")[: _PAIRS[data]]]

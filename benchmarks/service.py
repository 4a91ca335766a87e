"""These benchmarks measure the speed and memory of a run that `pairzoo.load` has opened."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import pairzoo
from pairzoo import Predictor, Run, catalog
from pairzoo.output.console import silenced

from .measuring import Rows, generated_texts, medians, seconds


def _run(name: str, folder: str) -> Run:
    with silenced():
        options = {"data.limit": 8, "trainer.max_epochs": 1}
        return pairzoo.train(name, "probe", preset="small", out=Path(folder, name), options=options)


def _loaded(name: str) -> Predictor:
    with tempfile.TemporaryDirectory() as folder:
        return pairzoo.load(_run(name, folder))


def latency() -> Rows:
    """Time calls of `predict` on a single pair, and report the median and the 95th percentile."""
    for name in ("isg", "mpwim", "cross-encoder"):
        matcher, texts = _loaded(name), generated_texts(440)
        times = [seconds(lambda: matcher.predict([pair])) for pair in zip(texts, texts, strict=True)]  # noqa: B023
        median, slow = np.percentile(times[20:], [50, 95]) * 1e3
        yield f"{name}, one pair of 12 words each", f"median {median:.1f} ms, 95th percentile {slow:.1f} ms"


def memory() -> Rows:
    """Measure whether a predictor's memory grows over 100,000 sentences, each of which has a word not seen before."""
    matcher, texts = _loaded("isg"), generated_texts(100_000, new_words=True)
    for done in range(20_000, 100_001, 20_000):
        for _ in range(200):
            matcher.predict(list(itertools.islice(zip(texts, texts, strict=True), 50)))
        resident = int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())]))
        yield f"after {done:,} new sentences", f"{resident / 2**10:.0f} MB"


def stream() -> Rows:
    """Measure the time and memory of `pairzoo predict` on a small file and on a large one.

    It uses the trivial `overlap` matcher, so that the figures mainly reflect reading and writing.
    """
    with tempfile.TemporaryDirectory() as folder:
        run, file = _run("overlap", folder), Path(folder, "pairs.csv")
        for rows in (10_000, 1_000_000):
            with file.open("w") as lines:
                lines.write("id,a,b\n")
                lines.writelines(f"{n},{text},A dog sees it\n" for n, text in enumerate(generated_texts(rows, True)))
            started, command = (
                time.perf_counter(),
                [sys.executable, "-m", "pairzoo", "predict", str(run.path), str(file)],
            )
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
                sizes = [
                    int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)])) if n % 5000 == 0 else 0
                    for n, _ in enumerate(process.stdout or ())
                ]
            yield f"{len(sizes):,} rows", f"{time.perf_counter() - started:.0f} s, at most {max(sizes) / 2**10:.0f} MB"


def mpwim_ranking() -> Rows:
    """Time mPWIM on WikiQA's first 100 test questions. The warm-up round parses the texts."""
    predictor = _loaded("mpwim")
    with silenced():
        groups = itertools.groupby(catalog.data_module("wikiqa", {}).pairs("test"), lambda pair: pair.group)
    questions = [[(pair.a, pair.b) for pair in pairs] for _, pairs in itertools.islice(groups, 100)]
    pairs, parses = list(itertools.chain(*questions)), dict[str, bytes]()
    actions = {
        "all questions, from parses": lambda: predictor.probabilities(pairs, parses=parses),
        "one question at a time, from parses": lambda: [predictor.probabilities(x, parses=parses) for x in questions],
    }
    for name, time_taken in zip(actions, medians(*actions.values(), rounds=3), strict=True):
        yield name, f"{len(pairs) / time_taken:.0f} pairs/s"

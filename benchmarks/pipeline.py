"""These benchmarks time the steps before training: starting the command, parsing, and loading a large data set."""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from pairzoo.output.console import silenced
from pairzoo.text.parse import Parse
from pairzoo.text.pipeline import DEFAULT_PARSER
from pairzoo.text.spacy_parser import SpacyParser

from .measuring import Rows, generated_texts, medians, seconds

# This script does the data's part of starting a run. It reads and checks the files, loads the cached parses, measures
# the vectors' coverage, and builds the first batch.
_WARM_START = """
import sys, time
from pairzoo.training.experiment import Experiment
from pairzoo.training.config import resolve
from pairzoo.system.hardware import peak_memory_mb
from pairzoo.training.request import Request
experiment = Experiment(resolve(Request.of({"model": "mpwim", "data": "snli"})))
before = peak_memory_mb()
experiment.prepare()
experiment.data.fingerprint, next(iter(experiment.data.train_dataloader()))
print(before, peak_memory_mb())
"""


def start() -> Rows:
    """Time `pairzoo --help` and `pairzoo list`, each in a new process."""
    for word in ("--help", "list"):
        command = partial(subprocess.run, [sys.executable, "-m", "pairzoo", word], capture_output=True, check=True)
        yield f"pairzoo {word}", f"{medians(command)[0]:.2f} s"


def parsing() -> Rows:
    """Measure how many uncached sentences spaCy parses per second, in one process and on all cores."""
    texts, parser = list(generated_texts(30_000)), SpacyParser(DEFAULT_PARSER)
    parser.parse_afresh(texts[:10])
    yield "one process", f"{3000 / seconds(lambda: parser.parse_afresh(texts[:3000])):.0f} sentences/s"
    with tempfile.TemporaryDirectory() as os.environ["PAIRZOO_CACHE"], silenced():
        yield "all cores, with their start", f"{len(texts) / seconds(lambda: parser.parse(texts)):.0f} sentences/s"


def large_data() -> Rows:
    """Measure the time and memory of starting a run on data of SNLI's size, with all parses already cached.

    The generated data has 550,000 training pairs of 730,000 sentences, and the cache holds a million sentences. They
    all have the same structure, so only one is really parsed, and the others reuse its tags and arcs.
    """
    texts, parser = list(generated_texts(1_000_000)), SpacyParser(DEFAULT_PARSER)
    shape = Parse.unpack(parser.parse_afresh(texts[:1])[texts[0]])
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PAIRZOO_CACHE"] = os.environ["PAIRZOO_DATA"] = folder
        for first in range(0, len(texts), 50_000):
            words = {text: text.replace(".", " .").split() for text in texts[first : first + 50_000]}
            parser.cache.put(
                {text: Parse(x, shape.tags, shape.entities, shape.arcs).pack() for text, x in words.items()}
            )
        yield "a cache of a million sentences", f"{parser.cache.path.stat().st_size / 2**20:.0f} MB"
        Path(folder, "snli").mkdir()
        for split, numbers in {"train": range(550_000), "dev": range(10_000), "test": range(10_000)}.items():
            with Path(folder, "snli", f"snli_1.0_{split}.jsonl").open("w") as file:
                file.writelines(json.dumps(_snli_row(texts[n // 3], texts[-n - 1], n)) + "\n" for n in numbers)
        os.sync()  # otherwise the timed start would compete with flushing those files to disk
        results: list[bytes] = []
        command = [sys.executable, "-c", _WARM_START]
        time = seconds(lambda: results.append(subprocess.check_output(command, stderr=subprocess.DEVNULL)))
    before, after = map(int, results[0].split())
    yield "warm start, imports included", f"{time:.1f} s, {after} MB, of which {after - before} MB after the imports"


def _snli_row(a: str, b: str, number: int) -> dict[str, object]:
    """Return a row in SNLI's format, including the fields that pairzoo does not read, at about their real length."""
    label = ("entailment", "neutral", "contradiction")[number % 3]
    row: dict[str, object] = {"annotator_labels": [label], "gold_label": label, "pairID": f"{number}.jpg#0r1n"}
    for name, text in [("sentence1", a), ("sentence2", b)]:
        row |= {name: text, f"{name}_binary_parse": text * 2, f"{name}_parse": text * 4}
    return row

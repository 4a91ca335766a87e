"""This benchmark runs the commands on large and awkward inputs, each in its own process under a memory cap."""

import csv
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from .measuring import Rows, generated_texts

_CAP_BYTES = 4 * 10**9
_PAIRZOO = [sys.executable, "-m", "pairzoo"]
_ON_CPU = ["--preset", "small", "--trainer.accelerator", "cpu"]

# A small process starts each command, because a child's peak memory includes that of its parent. The cap is on
# allocated memory, since the address space also holds torch's libraries.
_CAPPED = f"""
import resource, subprocess, sys
resource.setrlimit(resource.RLIMIT_DATA, ({_CAP_BYTES}, {_CAP_BYTES}))
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(code, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""
_RANK = """
import pathlib, pairzoo
rows = pairzoo.load("long").rank("Who sees a dog?", pathlib.Path("passages.txt").read_text().splitlines())
assert len(rows) == 256 and all(row["cut"] for row in rows)
"""


class _Measured(NamedTuple):
    seconds: float
    peak_bytes: int
    outcome: str

    def described(self, start_up: "_Measured | None" = None) -> str:
        beyond = f" ({self.seconds - start_up.seconds:+.1f} s beyond start-up)" if start_up else ""
        return f"{self.seconds:.1f} s{beyond}, {self.peak_bytes / 2**20:,.0f} MB{self.outcome}"


def within_the_limits() -> Rows:
    """Measure the time and peak memory of each case. Start-up is the same command on an ordinary small input."""
    for cases in (_long_texts, _odd_files, _large_comparison):
        with tempfile.TemporaryDirectory() as folder:
            yield from cases(Path(folder))


def _long_texts(folder: Path) -> Rows:
    sentences = generated_texts(10**6)
    passages = (" ".join(itertools.islice(sentences, 100)) for _ in itertools.count())
    _write_pairs(folder / "long.csv", itertools.islice(zip(passages, passages, strict=True), 130))
    (folder / "passages.txt").write_text("\n".join(itertools.islice(passages, 256)))
    train = [*_PAIRZOO, "train", "--model", "isg", "--data", "long.csv", "--out", "long", "--trainer.max_epochs", "1"]
    train += ["--data.batch_size", "16", *_ON_CPU]  # a step on 32 pairs of 100-word texts nearly fills the cap itself
    yield "train isg on 130 pairs of 1,100-word texts, 16 a step", _capped(folder, *train).described()
    yield "rank 256 such texts", _capped(folder, sys.executable, "-c", _RANK).described()
    usual, odd = (_capped(folder, *_PAIRZOO, "predict", "long", "--pair", "Stop", x) for x in ("Stop!", "!" * 10_000))
    yield "predict for 10,000 exclamation marks", odd.described(usual)


def _odd_files(folder: Path) -> Rows:
    import openpyxl

    texts = generated_texts(48)
    rows, workbook = list(_rows(zip(texts, texts, strict=True))), openpyxl.Workbook()
    for row in rows:
        workbook.worksheets[0].append(row)
    workbook.save(folder / "usual.xlsx")
    workbook.worksheets[0]["XFD20000"] = "note"
    workbook.save(folder / "stray.xlsx")
    with (folder / "label.csv").open("w", newline="") as file:
        csv.writer(file).writerows([*rows, ("A dog runs.", "It moves.", "x" * 500_000)])
    usual, stray, label = (_capped(folder, *_PAIRZOO, "data", x) for x in ("usual.xlsx", "stray.xlsx", "label.csv"))
    yield "data on a workbook with a cell at XFD20000", stray.described(usual)
    yield "data on a label of 500,000 characters", label.described(usual)


def _large_comparison(folder: Path) -> Rows:
    texts = [text[4:].partition(" near")[0] for text in generated_texts(256)] + [f"{n} dogs" for n in range(400)]
    pairs = itertools.product(texts, texts)  # few and short texts, so that the two runs are made quickly
    (folder / "pairs").mkdir()
    for split, size in {"train": 1000, "dev": 1000, "test": 300_000}.items():
        _write_pairs(folder / "pairs" / f"{split}.csv", itertools.islice(pairs, size))
    train = [*_PAIRZOO, "train", "--model", "overlap", "--data", "pairs", *_ON_CPU]
    with ThreadPoolExecutor() as threads:  # only the comparison is timed, and it fails if a run is missing
        list(threads.map(lambda n: _capped(folder, *train, "--trainer.max_epochs", n, "--out", f"run-{n}"), "12"))
    yield (
        "compare two runs with 300,000 test pairs",
        _capped(folder, *_PAIRZOO, "compare", "run-1", "run-2").described(),
    )


def _rows(pairs: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str, str]]:
    yield "sentence1", "sentence2", "label"
    yield from ((a, b, ("no", "yes")[number % 2]) for number, (a, b) in enumerate(pairs))


def _write_pairs(path: Path, pairs: Iterable[tuple[str, str]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(_rows(pairs))


def _capped(folder: Path, *command: str) -> _Measured:
    """Run a command in `folder` under the cap, with that folder's own parse cache."""
    started, environment = time.perf_counter(), os.environ | {"PAIRZOO_CACHE": str(folder / "cache")}
    done = subprocess.run(
        [sys.executable, "-c", _CAPPED, *command],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )
    code, peak = map(int, done.stdout.split())
    last_line = done.stderr.strip().rpartition("\n")[2][:100]
    outcome = {0: "", 2: f", refused: {last_line}"}.get(code, f", FAILED with code {code}: {last_line}")
    return _Measured(time.perf_counter() - started, peak, outcome)

"""The GPU check needs none of the packages that a bare GPU node lacks, nor an installed pairzoo."""

import os
import sys

import pytest

from support import ROOT, run_process, written

# Python runs this at the start of every process. A module that is None cannot be imported.
BARE = """
import sys
sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in repr(finder).lower()]
sys.modules.update(dict.fromkeys("chardet jsonargparse loky msgspec openpyxl platformdirs pooch spacy wandb".split()))
"""
TINY_TRAINING = """
import json, pathlib
from benchmarks.gpu_check.training import measured, random_encoders
encoders = random_encoders(pathlib.Path(), hidden_size=24, num_hidden_layers=1, intermediate_size=24)
print(json.dumps({name: measured(name, encoder, "cpu", "32-true", steps=2) for name, encoder in encoders.items()}))
"""


def test_without_a_gpu_it_says_why_and_fails():
    bare = os.environ | {"PYTHONPATH": str(written("bare/sitecustomize.py", BARE).parent)}
    report = run_process(sys.executable, "-m", "benchmarks.gpu_check", code=1, cwd=ROOT, env=bare).json
    assert not report["ok"]
    assert "GPU 0 cannot run torch" in report["error"]


@pytest.mark.slow
def test_it_times_both_matchers_on_the_stored_parses():
    program = BARE.replace("sys.meta_path[:]", "_") + TINY_TRAINING
    results = run_process(sys.executable, "-c", program, env=os.environ | {"PYTHONPATH": str(ROOT)}).json
    assert list(results) == ["isg", "mpwim"]
    assert all(result["pairs_per_second"] > 0 and result["loss"] > 0 for result in results.values())


def test_several_devices_are_set_against_one():
    from benchmarks.gpu_check.__main__ import _against_one

    one, four = {"isg/bf16/pairs_per_second": 800.0}, {"isg/bf16/pairs_per_second": 1000.0, "training/error": "x"}
    assert _against_one(one, four, 4) == {
        "4_devices/isg/bf16/pairs_per_second": 1000.0,
        "4_devices/isg/bf16/speed_up": 1.25,
        "4_devices/training/error": "x",
    }

"""`RunRecord` reads and writes `metrics.json`, and a task answers for itself."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from pairzoo import Pair, Run, UserError
from pairzoo.runs import RunRecord
from pairzoo.tasks import Classification, Ranking, Similarity, Task
from pairzoo.tasks.task import resample

from support import ROOT


def test_a_stored_record_keeps_every_key_and_gains_kinds_for_its_caveats():
    run = Run(ROOT / "tests/runs/format-1/treelstm")
    stored, written = run.metrics, json.loads(json.dumps(run.record.to_json()))
    assert written.pop("caveat_kinds") == ["synthetic", *["partial"] * 4, "warning"]
    assert (written["protocol"].pop("main_metric"), written["protocol"].pop("code_fingerprint")) == ("accuracy", None)
    assert (written.pop("parent"), written.pop("is_outside")) == (None, False)
    assert [written.pop(key) for key in ("text_columns", "fit_memory_mb", "pairs_per_second")] == [None] * 3
    assert [written["protocol"].pop(key) for key in ("select_by", "extra_fingerprint", "scoring_fingerprint")] == [
        None
    ] * 3
    assert written == stored
    assert RunRecord.from_json(run.record.to_json()) == run.record


@pytest.mark.parametrize(
    "task", [Classification(("0", "1")), Classification(("0", "1"), "max_f1"), Similarity(0, 1, 2), Ranking()], ids=str
)
def test_the_batched_bootstrap_equals_scoring_each_resample(task):
    random = np.random.default_rng(0)
    labels = [task.parse_label(str(x)) for x in random.integers(2, size=40)]
    pairs = [Pair(str(n), "", "", label, str(n // 5)) for n, label in enumerate(labels)]
    scores = random.random(40)
    rows = [{"score": x, "label": str(int(x > 0.5)), "probabilities": {"1": x}} for x in scores]
    counts = resample(task, pairs, resamples=20)
    assert task.resampled(pairs, rows, counts) == pytest.approx(Task.resampled(task, pairs, rows, counts), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "old", "new", "named"),
    [
        ("metrics.json", '"seed": 0', '"seed": null', "seed"),
        ("metrics.json", '"hard": {', '"other": {', "hard"),
        ("metrics.json", '"accuracy"', '"other"', "accuracy"),
        ("metrics.json", '"device"', '"other"', "device"),
        ("schema.json", '"threshold"', '"other"', "threshold"),
        ("schema.json", '"fingerprint"', '"other"', "fingerprint"),
        ("gold.json", '"words"', '"other"', "words"),
        ("gold.json", '"words": [', '"words": [1, ', "length"),
        ("predictions.jsonl", '"entailment":', '"other":', "entailment"),
    ],
)
def test_a_file_with_a_missing_or_mistyped_value_is_named(name, old, new, named):
    run = Run(shutil.copytree(ROOT / "tests/runs/format-1/isg", Path("run")))
    file = run.path / name
    file.write_text(file.read_text().replace(old, new, 1))
    with pytest.raises(UserError, match=f"damaged: {name}: .*{named}"):
        run.predictions() if file == run.predictions_file() else run.read(file)

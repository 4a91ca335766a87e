"""Seeds, folds, the choice of a metric, and other systems' scores."""

import csv
import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pairzoo
from pairzoo import Run, UserError
from pairzoo.datamodules.own_files import OwnFiles
from pairzoo.datamodules.probe import Probe

from support import written

QUICK = {"trainer.max_epochs": 1}


@pytest.mark.parametrize("seed", range(3))
def test_folds_test_every_pair_once_and_never_split_a_group(seed):
    random = np.random.default_rng(seed)
    rows = [
        {"a": f"a {n}", "b": f"b {n}", "label": "xyyy"[n % 4], "group": f"g{random.integers(60)}"} for n in range(200)
    ]
    folds = [OwnFiles(rows, folds=4, fold=fold, holdout=0.2) for fold in range(4)]
    assert sorted(pair.a for data in folds for pair in data.pairs("test")) == sorted(row["a"] for row in rows)
    assert len({data.fingerprint for data in folds}) == 1
    for data in folds:
        groups = Counter(group for name in data.split_names for group in {pair.group for pair in data.pairs(name)})
        assert set(groups.values()) == {1}
        assert len(data.pairs("test")) == pytest.approx(50, abs=4)
        assert len(data.pairs("dev")) == pytest.approx(30, abs=6)
        assert sum(pair.label == "x" for pair in data.pairs("test")) == pytest.approx(12.5, abs=4)


def test_seeds_and_folds_give_a_mean_a_spread_and_a_pooled_test(cli, pair_files):
    words = ["train", "--model", "overlap", "--data", pair_files["ranking"], "--folds", 3, "--trainer.max_epochs", 1]
    assert "runs/good" in cli(*words, "--seeds", "0,1", "--out", "runs/good").out
    blind = pairzoo.train(
        "overlap", pair_files["ranking"], folds=3, out="runs/blind", options=QUICK | {"optimizer.lr": 0}
    )
    assert [run.path.name for run in blind] == ["fold_0", "fold_1", "fold_2"]
    report = pairzoo.compare("runs", rename={"overlap (lr=0.0, max_epochs=1)": "blind"})
    scores = {"blind": [run.record.scores["test"]["map"] for run in blind]}
    scores["overlap"] = [Run(path).record.scores["test"]["map"] for path in Path("runs/good").iterdir()]
    for row, seeds in zip(report.to_pandas().itertuples(), (1, 2), strict=True):
        assert (row.mean, row.sd) == pytest.approx((np.mean(scores[row.model]), np.std(scores[row.model], ddof=1)))
        assert (row.data, row.seeds) == ("ranking (folds=3)", seeds)
    (test,) = report.tests
    assert len(report.arms[0].pairs) == 60
    assert test["difference"] == pytest.approx(-np.diff([np.mean(x) for x in scores.values()])[0])
    report.save("page.html")
    assert "the data is not at hand" not in Path("page.html").read_text()
    assert "only fold 1" in cli("compare", "runs/blind/fold_1").out
    assert "seed_1-fold_0" in cli("compare", *Path("runs/good").glob("seed_0*"), "runs/good/seed_1-fold_0").err


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["--seeds", "0,x"], "--seeds"),
        (["--seeds", "0,1", "--seed", 2], "--seed"),
        (["--folds", 1], "--folds"),
        (["--folds", 99], "--folds"),
        (["--folds", 10**9], "--folds"),
        (["--data.holdout", 0.5], "--data.holdout"),
        (["--select_by", "auc"], "--select_by"),
        (["--data.weight_classes", "true"], "--data.weight_classes"),
    ],
)
def test_bad_options_are_refused(words, reason, cli, pair_files):
    assert reason in cli("train", "--model", "overlap", "--data", pair_files["ranking"], *words, code=2).err


def test_select_by_chooses_the_checkpoint_and_a_lower_error_is_better(cli, pair_files):
    options = {"trainer.max_epochs": 3, "data.batch_size": 8}
    good = pairzoo.train("overlap", pair_files["similarity"], select_by="mse", options=options)
    logged = [row["dev/mse"] for row in csv.DictReader((good.path / "logs/metrics.csv").read_text().splitlines())]
    errors = [float(x) for x in logged if x]
    assert good.record.scores["dev"]["mse"] == pytest.approx(min(errors), rel=1e-4) != max(errors)
    assert good.record.selected_on == "dev mse"
    pairzoo.train("overlap", pair_files["similarity"], options={"trainer.max_epochs": 0})
    names = [
        "--rename",
        "overlap (max_epochs=0)=untrained",
        "--rename",
        f"{pairzoo.compare(good).arms[0].full_name}=tuned",
    ]
    assert "tuned is better" in cli("compare", "--metric", "mse", *names).out
    cli("compare", "--metric", "mse", *names, "--out", "table.tex")
    table = Path("table.tex").read_text()
    assert re.findall(r"(\w+) & .*selectfont ([\d.]+)", table) == [
        ("tuned", f"{good.record.scores['test']['mse']:.3f}")
    ]
    assert "--metric" in cli("compare", "--metric", "auc", code=2).err
    assert "--rename" in cli("compare", "--rename", "isg=ISG", code=2).err


def test_a_fold_must_have_both_classes():
    rows = [{"a": f"a {n}", "b": f"b {n}", "label": int(n < 4)} for n in range(50)]
    with pytest.raises(UserError, match="5"):
        OwnFiles(rows, folds=5).pairs("test")


def test_a_fold_of_a_benchmark_is_not_called_its_test_split():
    run = pairzoo.train("overlap", "probe", options=QUICK | {"data.limit": 8, "data.folds": 2, "data.fold": 1})
    assert pairzoo.evaluate(run).split == "fold 1 of the training pairs"
    assert pairzoo.evaluate(run, "probe").pairs == Probe().pairs("test")


def test_class_weights_work_on_a_benchmark():
    data = Probe(limit=15, weight_classes=True, parser="none")
    counts = Counter(pair.label for pair in data.pairs("train"))
    assert data.schema.task.class_weights == tuple(7.5 / counts[label] for label in data.task.labels)


def test_another_systems_labels_are_kept_as_a_run_that_compare_can_test(cli, pair_files, trained):
    data, own = pair_files["classification"], trained("overlap")
    output = written("theirs.txt", "same\n" * 6)
    assert cli("score", "--data", data, output, "--out", "theirs", "--json").json["accuracy"] == 0.5
    report = pairzoo.compare([own, "theirs"], baseline="theirs")
    assert report.tests[0]["difference"] == pytest.approx(own.record.scores["test"]["accuracy"] - 0.5)
    report.save("page.html")
    assert "theirs,classification,outside" in cli("compare", "theirs", "--per_run").out
    assert "different" in cli("errors", "theirs").out
    assert "--out" in cli("score", "--data", data, output, "--out", "theirs", code=2).err
    for words in (["predict", "theirs", data], ["train", "--init", "theirs"]):
        assert "theirs" in cli(*words, code=2).err


def test_evaluate_returns_data_and_takes_a_data_frame(cli, trained, pair_files):
    other = written("other.csv", pair_files["classification"].read_text().replace("The", "One"))
    run, frame = trained("overlap"), pd.read_csv(other)
    assert pairzoo.evaluate(run).metrics == pytest.approx(run.record.scores["test"])
    result = pairzoo.evaluate(run, frame)
    assert result.metrics == cli("evaluate", run.path, "--data", "other.csv", "--json").json
    rows = result.to_pandas()
    assert (rows.gold == rows.label).mean() == result.metrics["accuracy"]
    assert rows["probabilities.same"].between(0, 1).all() and list(rows.a) == list(frame.sentence1)


BENCHMARK = """
from pathlib import Path
from pairzoo import Benchmark, Row
from pairzoo.tasks import Classification

Path("imported").touch()

class Mine(Benchmark):
    terms = "Mine."
    task = Classification(("no", "yes"))
    files = {split: [split] for split in ("train", "dev", "test")}
    sizes = {}

    def __init__(self, size: int = 8, **kwargs):
        super().__init__(**kwargs)
        self.size = size

    def read_rows(self, file):
        return [Row(file, n, f"{file} {n}", f"{file} {n * (n % 2)}", self.task.labels[n % 2]) for n in range(self.size)]
"""


def test_a_benchmark_can_come_from_a_file_that_the_user_names(cli):
    file = written("my_benchmark.py", BENCHMARK)
    cli("train", "--model", "overlap", "--data", file.name, "--data.size", 10, "--out", "run")
    record = Run(Path("run")).record
    assert (record.data, record.pairs["test"], record.is_public) == ("my_benchmark", 10, False)
    assert cli("evaluate", "run", "--data", file, "--json").json == pytest.approx(record.scores["test"])
    assert cli("data", file, "--json").json["splits"]["dev"]["pairs"] == 8

    Path("imported").unlink()
    file.write_text(BENCHMARK + "# changed, so it would be imported again\n")
    sweep = written("sweep.yaml", json.dumps({"method": "grid", "parameters": {"data": {"value": str(file)}}}))
    for words in (
        ["evaluate", "run"],
        ["errors", "run"],
        ["train", "--resume", "run"],
        ["train", "--init", "run"],
        ["data", "--config", "run/config.yaml"],
        ["data", "--config", written("slash.yaml", f"data: {file}/")],
        ["sweep", sweep, "--model", "overlap"],
    ):
        assert "code" in cli(*words, code=2).err
    assert not Path("imported").exists()


def test_a_benchmark_can_be_a_class():
    exec(BENCHMARK, names := {"__name__": "mine"})
    run = pairzoo.train("overlap", names["Mine"], options=QUICK | {"data.size": 6})
    assert (run.record.data, run.record.pairs["test"]) == ("Mine", 6)
    assert pairzoo.evaluate(run, names["Mine"]).metrics == pytest.approx(run.record.scores["test"])
    assert pairzoo.train("overlap", Probe, options=QUICK | {"data.limit": 8}).record.data == "probe"
    with pytest.raises(UserError, match="options="):
        pairzoo.train("overlap", Probe())


@pytest.mark.parametrize(("metric", "sign"), [("spearman", 1), ("mse", -1)])
def test_dev_main_is_the_metric_of_select_by_and_higher_is_better(metric, sign, pair_files):
    options = {"trainer.max_epochs": 3, "optimizer.schedule": "plateau"}
    run = pairzoo.train("overlap", pair_files["similarity"], select_by=metric, options=options)
    with (run.path / "logs/metrics.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["dev/main"]]
    logged = [float(row["dev/main"]) for row in rows]
    assert logged == [sign * float(row[f"dev/{metric}"]) for row in rows]
    assert run.record.main_score("dev") == pytest.approx(max(logged), abs=1e-5)

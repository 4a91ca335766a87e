import csv
import inspect
import json
import re
import shlex
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import pairzoo
from pairzoo import Run
from pairzoo.analysis import plots
from pairzoo.analysis.breakdown import disagreements
from pairzoo.analysis.curves import learning_curve
from pairzoo.analysis.groups import RunGroup
from pairzoo.analysis.names import full_name, short_names
from pairzoo.analysis.tables import tables
from pairzoo.output.latex import latex_table, latex_text
from pairzoo.output.markup import csv_table, markdown_text
from pairzoo.runs.fingerprint import scoring_fingerprint
from pairzoo.training.memory import PeakMemory

from support import ROOT, tiny, written

MARKUP = "<script>alert(1)</script> $x_1$ & 5% |"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A matcher that learns, with three seeds, and one that is given nothing to read, with two."""
    folder = tmp_path_factory.mktemp("compared")
    data = tiny.pair_file(folder / "mine.csv", "similarity", questions=80)
    data.write_text(data.read_text().replace("The ", f"{MARKUP} "))
    options = {"data.batch_size": 8, "trainer.max_epochs": 2}
    for seed in range(3):
        pairzoo.train("overlap", data, seed=seed, out=folder / f"good{seed}", options=options)
    for seed in range(2):
        pairzoo.train("isg", data, seed=seed, out=folder / f"blind{seed}", options=BLIND)
    return folder


BLIND = {"model": dict.fromkeys(["use_semantics", "use_tags", "use_relations"], False), "trainer.max_epochs": 1}


def table(cli, *words):
    cli("compare", *words, "--out", "table.csv")
    with Path("table.csv").open() as file:
        return list(csv.DictReader(file))


def test_means_spreads_and_a_verdict_against_the_baseline(cli, runs):
    blind, good = table(cli, runs, "--baseline", "isg")
    scores = [Run(runs / f"good{seed}").metrics["test"]["pearson"] for seed in range(3)]
    assert (float(good["mean"]), float(good["sd"])) == pytest.approx(
        (np.mean(scores), np.std(scores, ddof=1)), abs=1e-6
    )
    assert float(good["low"]) < float(good["mean"]) < float(good["high"])
    assert (good["model"], good["seeds"], good["verdict"]) == ("overlap", "3", "overlap is better")
    assert (blind["seeds"], blind["verdict"], blind["published"]) == ("2", "", "")
    assert " ↑" in cli("compare", runs, "--baseline", "isg").out
    assert "--baseline" in cli("compare", runs, "--baseline", "esim", code=2).err


@pytest.mark.parametrize("what", ["scoring_fingerprint", "data_fingerprint", "recipe"])
def test_unlike_runs_are_never_averaged(what, cli, runs):
    for name in ("good0", "good1"):
        run = Run(shutil.copytree(runs / name, Path("copies", name)))
    if what == "recipe":
        run.config_file.write_text(run.config_file.read_text().replace("lr: 0.05", "lr: 0.06"))
    else:
        record = run.metrics
        record["protocol"][what] = "other"
        run.metrics_file.write_text(json.dumps(record))
    assert [row["seeds"] for row in table(cli, "copies")] == ["1", "1"]
    assert "#2" in cli("compare", "copies").out


def test_equal_runs_show_no_difference_and_a_repeated_seed_counts_once(cli, runs):
    for name in ("first", "again", "other"):
        run = Run(shutil.copytree(runs / "good0", Path("copies", name)))
    run.metrics_file.write_text(json.dumps(run.metrics | {"model": "twin"}))
    result = cli("compare", "copies")
    assert "copies/first" in result.err
    assert "no detectable difference (seed variation unknown)" in result.out
    assert "‡ One seed" in result.out


def test_a_benchmark_shows_its_published_figure_and_partial_data(cli, real_data, tiny_vectors):
    pairzoo.train("mpwim", "sick", options={"model.encoder": tiny_vectors, "data.limit": 8, "trainer.max_epochs": 1})
    (row,) = table(cli)
    assert (row["data"], row["published"], row["partial"]) == ("sick (limit=8)", "0.887", "True")
    assert "† Partial data" in cli("compare").out


def test_the_page_is_self_contained_and_texts_stay_text(cli, runs):
    cli("compare", runs, "--out", "page.html")
    page = Path("page.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert page.count("<svg") == 4  # the scores, the costs, the learning curves, and the scores by feature
    assert not any(tag in page for tag in ("<script", "<link", " src="))
    assert all(part in page for part in ("disagree most", "share of words in common", "<svg"))


def test_runs_disagree_only_where_their_labels_differ(trained):
    first, second = (RunGroup([trained("overlap")], name) for name in ("first", "second"))
    first.predictions = [[{"id": "", "label": "same", "probabilities": {"different": 0.0, "same": 1.0}}] * 6]
    second.predictions = [  # a tuned threshold can choose the less probable label
        [{"label": "same", "probabilities": {"different": 0.7, "same": 0.3}}] * 5
        + [{"label": "different", "probabilities": {"different": 0.4, "same": 0.6}}]
    ]
    assert [row[-2:] for row in disagreements(first, second).rows] == [["same (1.00)", "different (0.40)"]]


def test_the_page_needs_no_data(cli, runs):
    for name in ("good0", "blind0"):
        config = Run(shutil.copytree(runs / name, Path("copies", name))).config_file
        config.write_text(config.read_text().replace("mine.csv", "gone.csv"))
    cli("compare", "copies", "--out", "page.html")
    assert "the data is not at hand" in Path("page.html").read_text()


def test_markup_is_escaped_in_every_format(cli, runs):
    assert markdown_text("a|b <i> *x* max_f1 [l](u)") == r"a\|b \<i\> \*x\* max_f1 [l]\(u)"
    assert latex_text(r"5% a_b & \x") == r"5\% a\_b \& \textbackslash{}x"
    assert csv_table(["x"], [["=1+1"], ["-0.5"]]) == "x\n'=1+1\n-0.5\n"
    cli("compare", runs, "--rename", "overlap=5% a_b", "--out", "my table.tex")
    text = Path("my table.tex").read_text()
    mean = np.mean([Run(runs / f"good{seed}").metrics["test"]["pearson"] for seed in range(3)])
    assert rf"5\% a\_b & {{\fontseries{{b}}\selectfont {mean:.3f}}} & $\pm$" in text
    assert not re.search(r"\d\.\d{4}", text)
    labels = [f"tab:my-table-{name}" for name in ("scores", "settings", "details", "differences")]
    assert (re.findall(r"\\label{(.*?)}", text), text.count(r"\caption{")) == (labels, 4)


def test_latex_lines_up_the_numbers():
    text = latex_table(["name", "score", "n"], [["a-1", "-0.500 ± 0.010", 1200], ["b", "0.250", None]], "", "")
    assert r"{tabular}{lr@{ }lr}" in text
    assert r"a-1 & $-$0.500 & $\pm$ 0.010 & 1,200 \\" in text
    assert r"b & 0.250 &  &  \\" in text


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        ([{"model.hidden": 8}], ["isg"]),
        ([{"model.a": 1}, {"model.a": 1, "optimizer.lr": 0.00031234}], ["isg", "isg (lr=0.000312)"]),
        ([{"model.encoder": "/my/bert"}, {"preset": "paper"}], ["isg (encoder=bert)", "isg (paper)"]),
        ([{}, {"model.a": "x" * 99}], ["isg", "isg (variant 1)"]),
        ([{"model.encoder": "a/bert"}, {"model.encoder": "b/bert"}], ["isg (variant 1)", "isg (variant 2)"]),
    ],
)
def test_a_name_has_only_what_tells_its_row_apart(rows, names):
    by_name = {full_name("isg", row): row for row in rows}
    assert short_names("isg", by_name) == dict(zip(by_name, names, strict=True))


def test_the_settings_table_has_what_differs():
    folder = ROOT / "tests/runs/format-1"
    report = pairzoo.compare(folder, baseline="treelstm (hidden=4, max_epochs=2)")
    report.trials = {(folder / "isg").resolve(): 8}
    settings = tables(report)[1]
    assert report.baseline == "treelstm"
    assert dict(zip(settings.header, zip(*settings.rows, strict=True), strict=True)) == {
        "matcher": ("isg", "treelstm"),
        "encoder": ("tiny-bert", "spacy"),
        "lr": ("1e-3", "2e-3"),
        "encoder lr": ("1e-4", None),
        "graph lr": ("5e-3", None),
        "frozen": ("word pieces", "word vectors"),
        "trials": (8, None),
        "other changes": ("graph_width=4, hidden=8", "hidden=4"),
    }
    assert re.findall(r"\d+", settings.caption) == ["16", "2"]  # the batch size and the epochs
    assert [(row["pairs_per_second"], row["memory_mb"]) for row in report.scores] == [(None, None)] * 2


def test_costs_of_different_machines_are_never_mixed(runs):
    for name, seconds, device in [("good0", 2, "A"), ("good1", 90, "cpu"), ("good2", 4, "A"), ("blind0", 7, "A")]:
        run = Run(shutil.copytree(runs / name, Path("copies", name)))
        stored = run.metrics
        assert stored["pairs_per_second"] > 0 and (sys.platform != "linux" or stored["fit_memory_mb"] > 0)
        stored["hardware"]["device"] = device
        costs = {"fit_seconds": seconds, "pairs_per_second": 10 * seconds, "fit_memory_mb": 100 * seconds}
        run.metrics_file.write_text(json.dumps(stored | costs))
    report = pairzoo.compare("copies")
    assert [row[-3:] for row in tables(report)[2].rows] == [["7.0", 70, 700], ["3.0", 30, 300]]
    drawn = [ax.lines[-1].get_xydata().tolist() for ax in plots.against_cost(report, report.arms).axes]
    assert drawn == [[[cost, report.scores[1]["mean"]]] for cost in (3, 30, 300)]
    mixed = pairzoo.compare(["copies/blind0", "copies/good1"])
    assert [row["machine"] == "A" for row in mixed.scores] == [True, False]
    assert sorted(row[-1] for row in tables(mixed)[2].rows) == [1, 2]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_runs_memory_is_its_weights_and_what_it_adds():
    matcher = SimpleNamespace(device=torch.device("cpu"), parameters=lambda: [torch.empty(10 * 2**18)])
    memory = PeakMemory()
    memory.on_fit_start(None, matcher)
    activations = torch.ones(40 * 2**18)
    memory.on_before_backward()
    del activations
    memory.on_train_batch_end()
    memory.on_train_end(None, matcher)
    assert memory.megabytes == pytest.approx(50, abs=5)


def test_the_figure_has_each_difference_and_its_interval(cli, runs):
    report = pairzoo.compare([runs / "good0", runs / "blind0"])
    (test,), (_, interval, point) = report.tests, plots.differences(report).axes[0].lines
    assert [*interval.get_xdata(), *point.get_xdata()] == [test["low"], test["high"], test["difference"]]
    for name, start in {"it.pdf": b"%PDF", "it.svg": b"<?xml", "it.png": b"\x89PNG"}.items():
        report.save(name)
        assert Path(name).read_bytes().startswith(start)
    assert "--out" in cli("compare", runs / "good0", "--out", "alone.pdf", code=2).err
    assert not Path("alone.pdf").exists()


def test_a_learning_curve_follows_the_log(runs):
    run = Run(runs / "good0")
    epochs, scores = learning_curve(run, "dev/pearson").T
    assert epochs.tolist() == list(range(1, run.record.epochs + 1))
    assert scores[run.record.best_epoch - 1] == pytest.approx(run.record.scores["dev"]["pearson"], abs=1e-5)
    written("long/logs/metrics.csv", "epoch,train/loss\n" + "".join(f"0,{n}\n" for n in range(120)) + "1")
    assert learning_curve(Run(Path("long")), "train/loss")[:, 1].tolist() == [n + 0.5 for n in range(0, 120, 2)]
    assert len(learning_curve(Run(Path("gone")), "train/loss")) == 0


def test_the_per_run_table_grows_and_its_command_repeats_a_row(cli, runs):
    table(cli, runs / "good0", "--per_run")
    rows = table(cli, runs / "good0", runs / "good1", "--per_run")
    assert table(cli, runs / "good1", "--per_run") == rows
    assert [(row["seed"], row["metric"]) for row in rows[2:4]] == [("0", "mse"), ("1", "pearson")]
    cli(*shlex.split(rows[3]["command"])[1:], "--out", "again")
    assert Run(Path("again")).metrics["test"]["pearson"] == pytest.approx(float(rows[3]["value"]), abs=1e-6)
    other = written("other.csv", "my,own\n")
    assert "other.csv" in cli("compare", runs, "--per_run", "--out", other, code=2).err


def test_the_per_run_table_has_every_test_split_and_names_a_gpu(cli):
    run = pairzoo.train("overlap", "probe", options={"data.limit": 16, "trainer.max_epochs": 1})
    record = run.metrics
    record["hardware"]["device"] = "Some GPU"
    run.metrics_file.write_text(json.dumps(record))
    rows = {row["metric"]: row for row in table(cli, run.path, "--per_run")}
    assert float(rows["hard/accuracy"]["value"]) == pytest.approx(record["hard"]["accuracy"])
    assert rows["accuracy"]["processor"] == "Some GPU"


@pytest.mark.parametrize(
    ("before", "after", "counts"),
    [
        ("import torch\n", "import os, torch  # a comment\n", False),
        ('"""mPWIM (', '"""The matcher mPWIM (', False),
        ("_UNFOCUSED = 0.1", "_UNFOCUSED = 0", True),  # a helper
        ("hidden: int = 256", "hidden: float = 256", False),
        ("12**0.5", "1", True),  # the featurizer
        ("losses.mean()", "losses.sum()", True),  # the task's loss
    ],
)
def test_the_code_fingerprint_covers_what_decides_a_score(before, after, counts, tiny_vectors, monkeypatch):
    model, source = tiny.matcher("mpwim", encoder=tiny_vectors, hidden=4), inspect.getsource
    unchanged, seen = scoring_fingerprint(model), []
    monkeypatch.setattr(inspect, "getsource", lambda x: seen.append(source(x)) or seen[-1].replace(before, after))
    assert (scoring_fingerprint(model) != unchanged) == counts
    assert before in "".join(seen)
    assert "class Matcher(" not in "".join(seen)


@pytest.mark.parametrize(("lacking", "seeds"), [("data.weight_classes", ["2"]), ("data.batch_size", ["1", "1"])])
def test_an_option_that_one_run_lacks_counts_only_if_the_other_changed_it(lacking, seeds, cli, runs):
    for name in ("good0", "good1"):
        run = Run(shutil.copytree(runs / name, Path("copies", name)))
    run.config_file.write_text(re.sub(rf"  {lacking.partition('.')[2]}: .*\n", "", run.config_file.read_text()))
    assert [row["seeds"] for row in table(cli, "copies")] == seeds

import csv
import inspect
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import pairzoo
from pairzoo import Run
from pairzoo.analysis.breakdown import disagreements
from pairzoo.analysis.groups import RunGroup
from pairzoo.output.markup import csv_table, latex_text, markdown_text
from pairzoo.runs.fingerprint import scoring_fingerprint

from support import tiny, written

MARKUP = "<script>alert(1)</script> $x_1$ & 5% |"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A matcher that learns, with three seeds, and one that is given nothing to read, with two."""
    folder = tmp_path_factory.mktemp("compared")
    data = tiny.pair_file(folder / "mine.csv", "similarity", questions=150)
    data.write_text(data.read_text().replace("The ", f"{MARKUP} "))
    for seed in range(3):
        pairzoo.train("overlap", data, seed=seed, out=folder / f"good{seed}", options={"data.batch_size": 8})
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
    assert (good["model"], good["seeds"], good["verdict"]) == (
        "overlap (batch_size=8)",
        "3",
        "overlap (batch_size=8) is better",
    )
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
    cli("compare", runs, "--out", "table.tex")
    assert r"overlap (batch\_size=8) & " in Path("table.tex").read_text()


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

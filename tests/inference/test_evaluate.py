import pytest
import torch
from sklearn.metrics import precision_score, recall_score

import pairzoo
from pairzoo import UserError, catalog
from pairzoo.tasks import Classification, Ranking, Similarity
from pairzoo.tasks.transfer import transferred

from support import written

SNLI, SCITAIL, PROBE, QUORA = (catalog.data_class(name).task for name in ("snli", "scitail", "probe", "quora"))


def labels(own, other, probabilities):
    return [row["label"] for row in transferred(own, other, torch.tensor(probabilities), True)[1]]


def test_labels_map_by_name():
    three_way = [[0.1, 0.8, 0.1], [0.3, 0.4, 0.3], [0.9, 0.05, 0.05]]  # contradiction, entailment, neutral
    assert labels(SNLI, SCITAIL, three_way) == ["entails", "neutral", "neutral"]
    assert labels(SNLI, PROBE, three_way) == ["entailment", "not_entailment", "not_entailment"]
    assert labels(SNLI, Classification(("neutral", "contradiction", "entailment")), three_way)[::2] == [
        "entailment",
        "contradiction",
    ]
    assert labels(SCITAIL, PROBE, [[0.2, 0.8], [0.8, 0.2]]) == ["entailment", "not_entailment"]
    assert labels(QUORA, Classification(("yes", "no")), [[0.2, 0.8]]) == ["yes"]


@pytest.mark.parametrize(
    ("own", "other", "reason"),
    [
        (SNLI, QUORA, "0, 1"),
        (SCITAIL, SNLI, "contradiction"),
        (SNLI, Ranking(), "ranking"),
    ],
)
def test_it_refuses_with_the_reason(own, other, reason):
    with pytest.raises(UserError, match=reason):
        transferred(own, other, torch.zeros(0, own.outputs), True)


def test_another_benchmarks_scale_is_met():
    _, rows = transferred(Similarity(1, 5, 5), Similarity(0, 5, 6), torch.eye(5)[[0, 4]], True)
    assert [row["score"] for row in rows] == [0, 5]


@pytest.mark.parametrize(("scores", "has_mse"), [("01", False), ("15", True), ("19", False)])
def test_mse_is_given_only_on_the_runs_own_scale(scores, has_mse, cli, trained):
    rows = "".join(f"a dog {n},the dog {n},{scores[n % 2]}\n" for n in range(12))
    result = cli("evaluate", trained("overlap", "similarity").path, "--data", written("x.csv", "a,b,label\n" + rows))
    assert "pearson" in result.out
    assert ("mse" in result.out) == has_mse


def test_another_file_is_relabelled_like_the_runs_own(cli, pair_files):
    text = pair_files["classification"].read_text() + "a dog,a cat,NA\n"
    run = pairzoo.train("overlap", written("mine.csv", text), options={"data.labels": "NA="})
    assert len(pairzoo.evaluate(run, written("x.csv", text.replace("The", "One"))).pairs) == 60


def test_a_three_way_run_on_the_probe(cli):
    rows = [f"a b {n},{'a b c'[: n % 5 + 1]},{SNLI.labels[n % 3]}\n" for n in range(40)]
    run = pairzoo.train("overlap", written("nli.csv", "premise,hypothesis,label\n" + "".join(rows)))
    result = cli("evaluate", run.path, "--data", "probe", "--json")
    assert result.json["accuracy"] == 0.5  # word overlap is at chance there
    assert all(label in result.err for label in ("contradiction", "neutral", "not_entailment"))


def test_all_rows_of_another_file_count_and_thresholds_are_shown(cli, trained, pair_files):
    run, other = trained("isg"), written("other.csv", pair_files["classification"].read_text().replace("The", "One"))
    report = cli("evaluate", run.path, "--data", other).out
    assert len(pairzoo.evaluate(run, other).pairs) == 60
    assert f"{run.record.task.threshold:.4f}" in report
    gold = [row["label"] == "same" for row in cli("data", other, "--dump", "train").rows]
    chosen = [row["probabilities"]["same"] >= 0.4 for row in cli("predict", run.path, other).rows]
    line = next(line for line in report.splitlines() if line.strip().startswith("0.4000"))
    assert line.split()[1:3] == [f"{score(gold, chosen):.4f}" for score in (precision_score, recall_score)]


def test_a_copy_of_the_training_file_is_scored_on_its_test_split_alone(cli, trained, pair_files):
    copy = written("copy.csv", pair_files["classification"].read_bytes())
    assert len(pairzoo.evaluate(trained("isg"), copy).pairs) == 6


def test_another_file_and_a_changed_one_are_read_like_the_training_file(cli, pair_files):
    text = (
        pair_files["ranking"]
        .read_text()
        .replace("question,answer", "x,y")
        .replace(",1\n", ",p\n")
        .replace(",0\n", ",q\n")
    )
    options = {"data.columns": "a=x,b=y", "data.task": "ranking", "data.positive": "q", "data.batch_size": 4}
    run = pairzoo.train("overlap", written("mine.csv", text), options=options)
    assert (
        cli("evaluate", run.path, "--data", written("other.csv", text.replace("The", "One")), "--json").json["map"] == 1
    )
    written("mine.csv", text + "new,row,p\n")
    assert len(pairzoo.evaluate(run).pairs) == 61 - run.record.pairs["train"]

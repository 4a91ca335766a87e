"""`pairzoo errors` finds the wrong pairs, and puts each with its own row of the user's file."""

import csv
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

import pairzoo
from pairzoo import catalog
from pairzoo.analysis.mistakes import study_errors
from pairzoo.files import write_json_lines
from pairzoo.inference.run_data import data_of
from pairzoo.output.marking import marked
from pairzoo.records import Pair
from pairzoo.runs import Run
from pairzoo.tasks import Classification, Ranking, Similarity

from support import json_lines, written

LABELS = ["maybe", "no", "yes"]
MARKUP = "=1+1 <script>alert(1)</script> | [x](y)"


def table(rows=300):
    """The labels are noise. `row` repeats the number in the second text, every id occurs often, and some rows drop."""
    labels = np.random.default_rng(0).choice(LABELS, rows)
    return pd.DataFrame(
        {
            "id": n % 7,
            "sentence1": f"{MARKUP} {'very ' * (n % 5)}{n}",
            "sentence2": f"{'very ' * (n % 3)}{n}",
            "label": "" if n % 23 == 0 else labels[n],
            "row": n,
            "<i>topic": ["<b>news", "@sport", ""][n % 3],
        }
        for n in range(rows)
    )


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("noisy")
    table().to_csv(folder / "noise.csv", index=False)
    return pairzoo.train("overlap", folder / "noise.csv", out=folder / "run", options={"trainer.max_epochs": 1})


def with_labels(run, labels):
    """A copy of a run that predicts these labels."""
    copy = Run(shutil.copytree(run.path, Path("copy")))
    write_json_lines(
        copy.predictions_file(), (x | {"label": y} for x, y in zip(run.predictions(), labels, strict=True))
    )
    return copy


@pytest.mark.parametrize("split", ["test", "dev"])
def test_the_figures_are_scikit_learns(noisy, split):
    pairs, study = data_of(noisy).pairs(split), study_errors(noisy, by="<i>topic", split=split)
    gold, predicted = [pair.label for pair in pairs], [row["label"] for row in noisy.predictions(split)]
    labels = list(study.confusion)
    assert study.to_pandas("confusion").values.tolist() == confusion_matrix(gold, predicted, labels=labels).tolist()
    expected = precision_recall_fscore_support(gold, predicted, labels=labels, zero_division=np.nan)
    found = study.to_pandas("classes")[["precision", "recall", "f1", "pairs"]].to_numpy(float)
    np.testing.assert_allclose(found.T, expected)
    wrong = [(x.id, x.a, x.b, x.label, y) for x, y in zip(pairs, predicted, strict=True) if x.label != y]
    assert sorted(tuple(row.values())[:5] for row in study.wrong) == sorted(wrong) != []
    assert study.to_pandas()["probability"].is_monotonic_decreasing
    slices = study.to_pandas("slices")
    assert slices.groupby("by")[["pairs", "wrong"]].sum().values.tolist() == [[len(pairs), len(wrong)]] * 3
    news = [x.label == y for x, y in zip(pairs, predicted, strict=True) if int(x.b.split()[-1]) % 3 == 0]
    assert slices.set_index("value").accuracy["<b>news"] == pytest.approx(np.mean(news))


@pytest.mark.parametrize(
    "form", ["repeated ids", "no ids", "limit", "folder", "one line", "memory", "triplets", "folds"]
)
def test_a_column_follows_its_rows(form):
    frame, options, source = table(), {"limit": 9} if form == "limit" else {}, Path("pairs.csv")
    options |= {"folds": 3, "fold": 1} if form == "folds" else {}
    if form == "triplets":
        frame = frame.rename(columns={"label": "negative"}).assign(negative=frame.row.map("not {}".format))
    (frame.drop(columns="id") if form == "no ids" else frame).to_csv(source, index=False)
    source.write_text(source.read_text().replace("\n", "\n,,,,,\n\n", 5) if form == "limit" else source.read_text())
    if form in ("folder", "folds"):
        (source := Path("splits")).mkdir()
        frame[:200].to_csv(source / "train.csv", index=False)
        frame[200:].to_csv(source / "test.csv", index=False)
    if form == "one line":
        frame.to_json(source := Path("pairs.json"), orient="records")
    data = catalog.data_module(str(source), options, frame if form == "memory" else None)
    for split in ("dev", "test"):
        assert data.column(split, "row") == [pair.b.split()[-1] for pair in data.pairs(split)] != []


def test_a_sampled_answer_has_its_questions_cell():
    frame = table().drop(columns="label")
    data = catalog.data_module("", {"sample_negatives": 2}, frame)
    assert {pair.label for pair in data.pairs("test")} == {0, 1}
    assert data.column("test", "row") == [pair.a.split()[-1] for pair in data.pairs("test")]


def test_an_outside_system_is_studied_and_other_folds_are_refused(noisy, cli):
    table().to_csv("pairs.csv", index=False)
    Path("yes.txt").write_text("yes\n" * noisy.record.pairs["test"])
    cli("score", "--data", "pairs.csv", "yes.txt", "--out", "outside")
    study = study_errors("outside", noisy, by="id")
    assert {row["predicted"] for row in study.wrong} == {"yes"}
    assert {row["class"]: row["recall"] for row in study.classes} == {"maybe": 0, "no": 0, "yes": 1}
    assert "--split" in cli("errors", "outside", "--split", "dev", code=2).err
    table().assign(label=["yes", "no"] * 150).to_csv("pairs.csv", index=False)
    Path("yes.txt").write_text("yes\n" * 150)
    for fold in "01":
        cli("score", "--data", "pairs.csv", "--data.folds", 2, "--data.fold", fold, "yes.txt", "--out", fold)
    cli("errors", "0", "--against", "1", code=2)


def test_a_folder_of_folds_is_pooled(noisy, cli):
    table(60).to_csv("pairs.csv", index=False)
    runs = pairzoo.train("overlap", "pairs.csv", folds=2, out="folds", options={"trainer.max_epochs": 1})
    for split in ("test", "dev"):
        pooled, *parts = (study_errors(x, by="row", split=split) for x in ["folds", *runs])
        assert sorted(map(str, pooled.wrong)) == sorted(str(row) for part in parts for row in part.wrong) != []
        assert pooled.confusion == {x: {y: sum(part.confusion[x][y] for part in parts) for y in LABELS} for x in LABELS}
        by_fold = [row["accuracy"] for row in pooled.slices if row["by"] == "fold"]
        assert by_fold == pytest.approx([run.record.scores[split]["accuracy"] for run in runs])
    assert study_errors("folds", "folds", split=split).agreement["both"] == len(pooled.wrong)
    assert "folds" in cli("errors", "folds", "--against", noisy.path, code=2).err


def test_the_output_for_a_thousand_labels_grows_with_the_pairs(cli):
    frame = pd.DataFrame({"a": f"a {n}", "b": f"b {n}", "label": f"class{n % 1000}"} for n in range(2000))
    for split in ("train", "dev", "test"):
        written(f"mine/{split}.csv", frame.assign(a=frame.a + split).to_csv(index=False))
    written("labels.txt", "".join(f"class{n % 1000 // 2}\n" for n in range(2000)))
    cli("score", "--data", "mine", "--data.task", "classification", "labels.txt", "--out", "run")
    assert len(cli("errors", "run", "--out", "page.html").out) < 100_000
    assert Path("page.html").stat().st_size < 1_000_000
    study = study_errors("run")
    assert (study.confusion["class9"]["class4"], study.confusion["class9"]["class9"]) == (2, 0)
    assert study.to_pandas("confusion").to_numpy().sum() == 2000


def test_many_numbers_are_divided_at_their_quartiles(noisy):
    parts = [row for row in study_errors(noisy, by="row").slices if row["by"] == "row"]
    numbers = [int(pair.b.split()[-1]) for pair in data_of(noisy).pairs("test")]
    assert len(parts) == 4
    for part in parts:
        low, high = map(int, part["value"].split(" to "))
        assert part["pairs"] == sum(low <= number <= high for number in numbers)


def test_against_shows_what_only_one_run_gets_wrong(noisy, cli):
    pairs, own = data_of(noisy).pairs("test"), [row["label"] for row in noisy.predictions()]
    other = ["maybe" if n % 2 else pair.label for n, pair in enumerate(pairs)]
    study = study_errors(noisy, with_labels(noisy, other))
    first, second = ({x.b for x, y in zip(pairs, labels, strict=True) if x.label != y} for labels in (own, other))
    for name, expected in {"run": first - second, "against": second - first, "both": first & second}.items():
        assert {row["b"] for row in study.wrong if row["wrong_in"] == name} == expected
        assert study.agreement[name] == len(expected) > 0
    assert sum(study.agreement.values()) == len(pairs)
    assert f"Wrong only in the run ({len(first - second)})" in cli("errors", noisy.path, "--against", "copy").out


def test_a_run_without_errors_still_has_its_tables(noisy, cli):
    perfect = with_labels(noisy, [pair.label for pair in data_of(noisy).pairs("test")])
    assert ": 0 of " in cli("errors", perfect.path, "--out", "none.csv").out
    assert Path("none.csv").read_text() == "id,a,b,gold\n"
    assert study_errors(perfect).to_pandas().empty


def test_text_stays_text_in_every_format(noisy, cli):
    for suffix in ("html", "md", "csv", "jsonl"):
        cli("errors", noisy.path, "--by", "<i>topic", "--out", f"it.{suffix}")
    assert cli("errors", noisy.path).out.count(f"a: {MARKUP}") == len(json_lines("it.jsonl"))
    assert json_lines("it.jsonl") == study_errors(noisy, by="<i>topic").wrong
    with Path("it.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {row["a"][:5] for row in rows} == {"'=1+1"}
    assert {row["<i>topic"] for row in rows} == {"<b>news", "'@sport", ""}
    assert not re.search(r"(?<!\\)<|\]\(", Path("it.md").read_text())
    tags, parser, page = [], HTMLParser(), Path("it.html").read_text()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.feed(page)
    assert {"td", "mark"} <= set(tags)
    assert not {"b", "i", "link"} & set(tags) and " src=" not in page
    assert tags.count("script") == 1 and "alert" not in page.partition("<script>")[2]  # the one that sorts


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (
            "A man  sleeps.",
            "a tall woman sleeps",
            [["A ", "man", "  sleeps", ".", ""], ["a ", "tall woman", " sleeps"]],
        ),
        ("we go now", "now we go", [["we go ", "now", ""], ["", "now", " we go"]]),
        ("我爱猫", "我爱狗", [["我爱", "猫", ""], ["我爱", "狗", ""]]),
        ("same", "same", [["same"], ["same"]]),
    ],
)
def test_the_words_that_differ_are_marked(a, b, expected):
    assert [text.parts for text in marked(a, b)] == expected


def test_moved_data_is_given_again_and_changed_data_is_refused(noisy, cli):
    moved = Run(shutil.copytree(noisy.path, Path("moved")))
    moved.config_file.write_text(moved.config_file.read_text().replace("noise.csv", "gone.csv"))
    assert "gone.csv" in cli("errors", "moved", code=2).err
    table().assign(added="later").to_csv("here.csv", index=False)
    assert "later" in cli("errors", "moved", "--data", "here.csv", "--by", "added").out
    assert study_errors(moved, data=table()).wrong == study_errors(noisy).wrong
    table(298).to_csv("here.csv", index=False)
    assert "here.csv" in cli("errors", "moved", "--data", "here.csv", code=2).err


def test_bad_requests_are_refused(noisy, trained, cli):
    for words, message in {
        ("--by", "rows"): "rows",
        ("--split", "train"): "--split",
        ("--out", "it.txt"): "it.txt",
        ("--out", noisy.path.parent / "noise.csv"): "noise.csv",
        ("--against", "nowhere"): "nowhere",
        ("--against", "hf:some/model"): "hf:some/model",
        ("--against", trained("overlap").path): trained("overlap").path.name,
    }.items():
        assert message in cli("errors", noisy.path, *words, code=2).err


def verdicts(task, gold, predictions, groups=None, is_outside=False):
    pairs = [Pair("", "", "", label, groups and groups[n]) for n, label in enumerate(gold)]
    return task.verdicts(pairs, [x if isinstance(x, dict) else {"score": x} for x in predictions], is_outside).rows


def test_a_score_is_wrong_beyond_a_quarter_of_the_scale():
    task, gold = Similarity(1, 5, 5), [1, 2.5, 5, 4]
    rows = verdicts(task, gold, [2, 3.6, 5, 1.5])
    assert [row[:3] for row in rows] == [(0, 1, False), (1, 2, True), (3, 3, False), (3, 0, True)]
    assert not any(row.is_wrong for row in verdicts(task, gold, [0.1, 0.4, 0.9, 0.7], is_outside=True))


def test_a_candidate_is_wrong_on_the_wrong_side_of_its_questions_top():
    rows = verdicts(Ranking(), [1, 0, 1, 0, 1, 0, 1, 0], [9, 8, 7, 6, -1, -2, 0, 0], groups="aaaabbcc")
    assert [row.is_wrong for row in rows] == [False, True, True, False, False, False, True, True]
    assert [row.answer["rank"] for row in rows] == [1, 2, 3, 4, 1, 2, 2, 1]


def test_labels_need_no_probabilities():
    rows = verdicts(Classification(("0", "1")), "01", [{"label": "1"}, {"label": "1", "probabilities": {"1": 7}}])
    assert [row[2:4] for row in rows] == [(True, {"predicted": "1"}), (False, {"predicted": "1", "score": 7})]


@pytest.mark.parametrize(("kind", "metric"), [("similarity", "pearson"), ("ranking", "map")])
def test_every_task_has_its_own_metric(kind, metric, trained):
    run = trained("overlap", kind)
    study = study_errors(run, by="label" if kind == "ranking" else "score")
    assert all(metric in row for row in study.slices)
    assert sum(row["pairs"] for row in study.classes) == run.record.pairs["test"]
    if kind == "ranking":  # every question goes with its right answer
        assert study.slices[-1]["map"] == pytest.approx(run.record.scores["test"]["map"])

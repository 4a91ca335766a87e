"""A threshold for a target reaches that target on new pairs."""

import json
import random
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest, norm

import pairzoo
from pairzoo import UserError, catalog
from pairzoo.tasks.thresholds import Target

from support import tiny, written

GAP = 2.5  # between the mean scores of the simulated positive and negative pairs, in standard deviations


def true_rate(metric, threshold, share):
    found, mistaken = share * norm.sf(threshold - GAP), (1 - share) * norm.sf(threshold)
    return found / (found + mistaken if metric == "precision" else share)


@pytest.mark.parametrize("text", ["precision=0.9", "recall=0.95"])
@pytest.mark.parametrize(("pairs", "share"), [(200, 0.5), (2000, 0.2)])
def test_at_most_one_sample_in_twenty_gives_a_threshold_that_misses(text, pairs, share):
    chance, target, rates = np.random.default_rng(0), Target.of(text), []
    for _ in range(500):
        gold = chance.random(pairs) < share
        with suppress(UserError):  # a refusal promises nothing
            choice = target.chosen_on(gold, chance.normal(GAP * gold), "pairs")
            rates.append(true_rate(target.metric, choice.threshold, share))
    assert len(rates) > 350
    assert binomtest(int(np.less(rates, target.least).sum()), 500, 0.05, alternative="greater").pvalue > 0.05
    assert np.median(rates) < 0.99  # nor is it needlessly strict


def test_recall_takes_the_highest_threshold_whose_exact_bound_reaches_the_target():
    scores = np.arange(200.0)
    fewest = next(n for n in range(200) if binomtest(n, 200, alternative="greater").proportion_ci().low >= 0.9)
    assert Target.of("recall=0.9").chosen_on([True] * 200, scores, "pairs") == (199.5 - fewest, 1, fewest / 200)


@pytest.mark.parametrize(("text", "fewest"), [("precision=0.9", 29), ("recall=0.95", 59)])
def test_a_refusal_says_about_how_many_pairs_it_takes(text, fewest):
    def chosen(positives):
        gold = np.arange(2 * positives) >= positives
        return Target.of(text).chosen_on(gold, gold, "dev pairs")

    with pytest.raises(UserError, match="20 dev pairs are too few") as refusal:
        chosen(10)
    needed = int(str(refusal.value).partition("about ")[2].split()[0])
    assert 2 * fewest <= needed <= 3 * fewest
    assert chosen(needed // 2 + 1) == (0.5, 1, 1)


def test_a_target_that_no_number_of_pairs_would_show_is_refused_as_such():
    with pytest.raises(UserError, match="highest precision is 0.500"):
        Target.of("precision=0.9").chosen_on([False, True] * 50, -np.arange(100), "pairs")


@pytest.mark.parametrize("text", ["precision=90", "recall=1", "f1=0.9", "precision", "precision=nan"])
def test_a_malformed_target_is_refused_before_anything_is_loaded(text, cli):
    assert "precision=0.9" in cli("predict", "no-run", "--pair", "a", "b", "--threshold", text, code=2).err


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    """Pairs that are the likelier to match the more words they share."""
    chance, rows = random.Random(0), ["a,b,label"]
    for n in range(600):
        shared, words = chance.randrange(11), [f"w{n}x{k}" for k in range(20)]
        label = "same" if shared + chance.gauss(0, 1.5) > 5 else "different"
        rows.append(f"{' '.join(words[:10])},{' '.join(words[10 - shared : 20 - shared])},{label}")
    return written(tmp_path_factory.mktemp("noisy") / "pairs.csv", "\n".join(rows))


OPTIONS = {"trainer.max_epochs": 2, "optimizer.lr": 0.1, "data.parser": "none"}


@pytest.fixture(scope="module")
def run(noisy):
    return pairzoo.train("overlap", noisy, out=noisy.parent / "run", options=OPTIONS | {"data.holdout": 0.3})


def chosen(text, noisy, predictions):
    splits = catalog.data_module(str(noisy), {}, None).splits().values()
    by_id = {pair.id: pair.label for split in splits for pair in split.pairs}
    gold = [by_id[str(row["id"])] == "same" for row in predictions]
    return Target.of(text).chosen_on(gold, [row["probabilities"]["same"] for row in predictions], "").threshold


@pytest.mark.parametrize("target", ["precision=0.9", "recall=0.95"])
def test_every_command_applies_the_threshold_that_dev_gives(target, run, noisy, cli):
    number = chosen(target, noisy, run.predictions("dev"))
    for words in (["predict", run.path, noisy], ["evaluate", run.path, "--json"], ["errors", run.path]):
        own, by_target, by_number = (cli(*words, *x) for x in ([], ["--threshold", target], ["--threshold", number]))
        assert own.out != by_target.out == by_number.out
        assert f"{number:.6g}" in by_target.err
    rows = pairzoo.load(run).predict(tiny.pairs_in(noisy), threshold=target)
    assert all((row["label"] == "same") == (row["probabilities"]["same"] >= number) for row in rows)
    texts = [" ".join(f"w{k}" for k in range(start, start + 10)) for start in range(0, 60, 3)]
    assert list(pairzoo.dedupe(run, texts, target)) == list(pairzoo.dedupe(run, texts, number))


def test_an_export_stores_the_threshold(run, noisy, cli):
    number = chosen("precision=0.9", noisy, run.predictions("dev"))
    cli("export", run.path, "--out", "export", "--threshold", "precision=0.9")
    assert pairzoo.load("export").task.decision_threshold == pytest.approx(number)
    assert pairzoo.load(run).task.decision_threshold != pytest.approx(number)
    expected = [row["label"] for row in cli("predict", run.path, noisy, "--threshold", number).rows]
    assert [row["label"] for row in cli("predict", "export", noisy).rows] == expected


def test_a_target_needs_no_data_unless_the_run_is_older_than_its_stored_dev_labels(run, noisy):
    copy = Path(shutil.copytree(run.path, noisy.parent / "copy"))
    expected = chosen("recall=0.9", noisy, run.predictions("dev"))
    moved = noisy.rename(noisy.with_suffix(".moved"))
    try:
        assert pairzoo.load(copy).task_at("recall=0.9").decision_threshold == expected
    finally:
        moved.rename(noisy)
    gold = json.loads((copy / "gold.json").read_text())
    del gold["dev_label"]
    written(copy / "gold.json", json.dumps(gold))
    assert pairzoo.load(copy).task_at("recall=0.9").decision_threshold == expected


def test_a_folder_of_folds_uses_the_test_pairs_of_all(noisy, cli):
    runs = pairzoo.train("overlap", noisy, folds=3, out="folds", options=OPTIONS)
    predict = ["predict", "--pair", "a b", "a c", "--threshold", "recall=0.95"]
    assert "too few" in cli(*predict, runs[0].path, code=2).err
    expected = chosen("recall=0.95", noisy, [x for run in runs for x in run.predictions()])
    assert f"{expected:.6g}" in cli(*predict, "folds").err
    assert pairzoo.load("folds").task_at("recall=0.95").decision_threshold == expected


def test_a_target_is_for_two_labels(trained):
    with pytest.raises(UserError, match="two labels"):
        pairzoo.evaluate(trained("overlap", "similarity"), threshold="recall=0.9")


def test_an_int8_export_chooses_on_its_own_scores_and_measures_its_loss_at_the_runs_threshold(run):
    exported = pairzoo.export(run, "export", threshold="recall=0.95", int8=True, max_loss=0.1)
    assert exported.float32_score == pytest.approx(run.record.scores["dev"][exported.metric])
    dev = pairzoo.evaluate("export", split="dev")
    gold, scores = [x.label == "same" for x in dev.pairs], [x["probabilities"]["same"] for x in dev.predictions]
    expected = Target.of("recall=0.95").chosen_on(gold, scores, "").threshold
    assert exported.threshold == pairzoo.load("export").task.decision_threshold == pytest.approx(expected, abs=1e-6)

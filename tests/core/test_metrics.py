"""Metrics against outside oracles."""

import itertools

import numpy as np
import pytest
import pytrec_eval
import torch
from scipy import stats
from sklearn import metrics as sklearn

from pairzoo import Pair, catalog
from pairzoo.tasks import Classification, Ranking, Similarity, Task, task_from_json
from pairzoo.tasks.entailment import THREE_WAY, Entailment
from pairzoo.tasks.task import resample, resample_blocks

seeds = pytest.mark.parametrize("seed", range(10))


def pairs_of(labels, groups=None):
    return [Pair(str(n), "a", "b", label, groups and groups[n]) for n, label in enumerate(labels)]


def scored(scores):
    return [{"score": float(score)} for score in scores]


@seeds
def test_map_and_mrr_are_trec_evals_with_negative_scores_ties_and_no_answer(seed):
    random = np.random.default_rng(seed)
    groups = [f"q{n}" for n in random.integers(15, size=120)]
    gold = (random.random(120) < 0.15).astype(int).tolist()
    scores = random.integers(-3, 3, 120) + random.integers(2, size=120) * 1e-9  # ties, some only in 32 bits
    judged, run = {group: {} for group in groups}, {group: {} for group in groups}
    for row, group in enumerate(groups):
        judged[group][f"{row:04}"], run[group][f"{row:04}"] = gold[row], float(scores[row])
    oracle = pytrec_eval.RelevanceEvaluator(judged, {"map", "recip_rank"}).evaluate(run)
    assert len(oracle) == len(judged)
    assert Ranking(trec_ties=True).metrics(pairs_of(gold, groups), scored(scores)) == pytest.approx(
        {
            ours: np.mean([q[theirs] for q in oracle.values()])
            for ours, theirs in [("map", "map"), ("mrr", "recip_rank")]
        }
    )


@seeds
def test_ties_score_the_mean_of_trec_evals_over_all_orders(seed):
    random = np.random.default_rng(seed)
    gold, scores = random.integers(2, size=6).tolist(), random.integers(1 + seed % 4, size=6).tolist()
    orders = {str(order): [str(n) for n in order] for order in itertools.permutations(range(6))}  # ids break ties
    judged, run = ({q: dict(zip(ids, x, strict=True)) for q, ids in orders.items()} for x in (gold, scores))
    oracle = pytrec_eval.RelevanceEvaluator(judged, {"map", "recip_rank"}).evaluate(run).values()
    found = Ranking().metrics(pairs_of(gold, ["q"] * 6), scored(scores))
    assert list(found.values()) == pytest.approx([np.mean([q[x] for q in oracle]) for x in ("map", "recip_rank")])


def test_only_trec_evals_rule_rounds_scores_to_32_bits():
    pairs, rows = pairs_of([1, 0], ["q", "q"]), scored([1 - 1e-12, 1 - 1e-11])
    stored = task_from_json({"kind": "ranking"})  # by a run of release 0.1
    assert stored == catalog.data_class("wikiqa").task == catalog.data_class("trecqa").task
    for task, expected in [(task_from_json(Ranking().to_json()), 1), (stored, 0.5)]:
        assert task.metrics(pairs, rows)["map"] == expected
        assert task.verdicts(pairs, rows, False).rows[0].is_wrong == (expected < 1)
    probabilities, pairs = np.array([[1e-12, 1 - 1e-12], [1e-11, 1 - 1e-11]]), pairs_of(["1", "0"])
    task = Classification(("0", "1"), "f1").calibrated(pairs, probabilities)
    assert set(task.metrics(pairs, task.decode(probabilities)).values()) == {1}


@seeds
def test_classification_metrics_are_sklearns(seed):
    random = np.random.default_rng(seed)
    gold = random.random(200) < 0.3
    scores = (0.3 * gold + 0.7 * random.random(200)).round(1)
    pairs, probabilities = pairs_of(np.where(gold, "yes", "no").tolist()), torch.tensor(np.c_[1 - scores, scores])
    task = Classification(("no", "yes"), select_on="max_f1")
    precision, recall, _ = sklearn.precision_recall_curve(gold, scores)
    best = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-12))
    assert task.metrics(pairs, task.decode(probabilities)) == pytest.approx(
        {
            "accuracy": sklearn.accuracy_score(gold, scores >= 0.5),
            "f1": sklearn.f1_score(gold, scores >= 0.5),
            "max_f1": best,
            "average_precision": sklearn.average_precision_score(gold, scores),
            "auc": sklearn.roc_auc_score(gold, scores),
            "macro_f1": sklearn.f1_score(gold, scores >= 0.5, average="macro"),
        }
    )
    tuned = task.calibrated(pairs, probabilities)
    assert tuned.metrics(pairs, tuned.decode(probabilities))["f1"] == pytest.approx(best)


@seeds
def test_similarity_metrics_are_scipys(seed):
    random = np.random.default_rng(seed)
    gold = random.integers(0, 6, 90).astype(float)
    scores = (gold + random.normal(size=90)).round()
    pairs = pairs_of(gold.tolist(), ["small"] * 30 + ["large"] * 60)
    assert Similarity(0, 5, 6).metrics(pairs, scored(scores)) == pytest.approx(
        {
            "pearson": stats.pearsonr(gold, scores)[0],
            "spearman": stats.spearmanr(gold, scores)[0],
            "mse": sklearn.mean_squared_error(gold, scores),
        }
    )
    weighted = (stats.pearsonr(gold[:30], scores[:30])[0] + 2 * stats.pearsonr(gold[30:], scores[30:])[0]) / 3
    assert Similarity(0, 5, 6, per_group=True).metrics(pairs, scored(scores))["pearson"] == pytest.approx(weighted)


@seeds
def test_dev_chooses_the_most_accurate_threshold_unless_the_protocol_fixes_it(seed):
    random = np.random.default_rng(seed)
    gold = random.random(100) < 0.5
    scores = (0.5 + 0.2 * gold + 0.29 * random.random(100)).round(2)
    pairs, probabilities = pairs_of(np.where(gold, "yes", "no").tolist()), torch.tensor(np.c_[1 - scores, scores])
    tuned = Classification(("no", "yes")).calibrated(pairs, probabilities)
    best = max(sklearn.accuracy_score(gold, scores >= threshold) for threshold in scores)
    assert tuned.metrics(pairs, tuned.decode(probabilities))["accuracy"] == pytest.approx(best)
    assert Classification(("no", "yes"), tunes_threshold=False).calibrated(pairs, probabilities).threshold == 0.5


@seeds
def test_r3_is_sklearns_on_a_resample_too(seed):
    random, task = np.random.default_rng(seed), Entailment(THREE_WAY, reports_correlation=True)
    gold, predicted = random.choice(THREE_WAY, 40), random.choice(THREE_WAY[: 2 + seed % 2], 40)
    pairs = pairs_of(gold.tolist())
    counts = resample(task, pairs, resamples=2, seed=seed)
    found = task.resampled_metrics(pairs, [{"label": label} for label in predicted], counts)
    assert found["r3"] == pytest.approx([sklearn.matthews_corrcoef(gold, predicted, sample_weight=x) for x in counts])


@pytest.mark.parametrize("seed", range(3))
def test_every_metric_on_a_resample_is_that_of_the_drawn_pairs(seed):
    random = np.random.default_rng(seed)
    for task in (Classification(("no", "yes")), Classification(THREE_WAY), Similarity(0, 2, 3), Ranking()):
        labels = getattr(task, "labels", range(task.outputs))
        pairs = pairs_of([labels[n % task.outputs] for n in range(24)], [f"q{n // 4}" for n in range(24)])
        predictions = task.decode(torch.tensor(random.integers(3, size=(24, task.outputs))).double().softmax(1))
        counts = resample(task, pairs, resamples=3, seed=seed)
        for metric in task.metrics(pairs, predictions):
            one_by_one = Task.resampled(task, pairs, predictions, counts, metric)
            assert task.resampled(pairs, predictions, counts, metric) == pytest.approx(one_by_one), metric


def test_macro_f1_is_sklearns_when_a_class_is_absent_and_can_choose_the_threshold():
    gold, predicted = ["a", "a", "b", "b"], ["a", "c", "b", "a"]
    found = Classification(tuple("abcd")).metrics(pairs_of(gold), [{"label": label} for label in predicted])
    assert found["macro_f1"] == pytest.approx(sklearn.f1_score(gold, predicted, average="macro"))
    random = np.random.default_rng(0)
    truth = random.random(100) < 0.1
    scores = (0.2 * truth + 0.8 * random.random(100)).round(2)
    pairs, probabilities = pairs_of(np.where(truth, "yes", "no").tolist()), torch.tensor(np.c_[1 - scores, scores])
    tuned = Classification(("no", "yes")).tuned_for("macro_f1").calibrated(pairs, probabilities)
    best = max(sklearn.f1_score(truth, scores >= threshold, average="macro") for threshold in set(scores))
    assert tuned.metrics(pairs, tuned.decode(probabilities))["macro_f1"] == pytest.approx(best)


def test_resamples_are_the_same_in_blocks_of_any_size(monkeypatch):
    task, pairs = Classification(("0", "1")), pairs_of(["0"] * 10)
    whole = resample(task, pairs)
    monkeypatch.setattr("pairzoo.tasks.task._COUNTS_PER_BLOCK", 70)
    blocks = list(resample_blocks(task, pairs))
    assert max(block.size for block in blocks) == 70
    assert np.array_equal(np.concatenate(blocks), whole)


def test_ties_under_trec_evals_rule_are_reported_with_their_range():
    pairs = pairs_of([0, 0, 1], ["q"] * 3)
    (warning,) = Ranking(trec_ties=True).warnings(pairs, scored([1, 1, 1]))
    assert "0.333" in warning and "1.000" in warning
    assert (
        Ranking(trec_ties=True).warnings(pairs, scored([1, 1, 2])) == Ranking().warnings(pairs, scored([1] * 3)) == []
    )


def test_a_constant_score_correlates_at_zero():
    assert Similarity(1, 5, 5).metrics(pairs_of([1.0, 2.0, 5.0]), scored([3, 3, 3]))["pearson"] == 0


@pytest.mark.parametrize("per_group", [False, True])
@pytest.mark.parametrize("metric", ["pearson", "spearman"])
def test_rounding_errors_do_not_correlate_but_small_scores_do(metric, per_group):
    gold = np.array([1.0, 5.0, 2.0, 4.0])
    task, pairs = Similarity(1, 5, 5, per_group), pairs_of(gold, ["x", "x", "y", "y"])
    for scores, expected in ((2.66 + gold * 1e-7, 0), (gold * 1e-7, 1), (2.66 + gold * 1e-3, 1)):
        assert task.metrics(pairs, scored(scores))[metric] == pytest.approx(expected)
        assert task.resampled(pairs, scored(scores), np.ones((1, 4)), metric) == pytest.approx([expected])


def test_the_two_point_target_decodes_to_its_score():
    task = Similarity(1, 5, 5)
    targets = task.targets([3.6, 1.0, 5.0])
    torch.testing.assert_close(targets[0], torch.tensor([0, 0, 0.4, 0.6, 0]))
    assert [row["score"] for row in task.decode(targets)] == pytest.approx([3.6, 1, 5])


def test_class_weights_count_in_a_batch_of_one_class():
    logits, targets = torch.zeros(4, 2), torch.ones(4, dtype=torch.long)
    weighted = Classification(("0", "1"), class_weights=(0.5, 3.0))
    assert weighted.loss(logits, targets) == pytest.approx(3 * np.log(2))

import numpy as np
import pytest
from scipy import stats

from pairzoo import Pair
from pairzoo.analysis.statistics import estimate, holm
from pairzoo.tasks import Classification, Ranking, Similarity
from pairzoo.tasks.task import resample

PAIRS = 300
COUNTS = resample(Classification(("0", "1")), [None] * PAIRS, resamples=300)


def simulated(random, seeds, seed_spread, pair_spread, advantage=0.0):
    """Two arms' accuracies. Pairs differ in difficulty, and in which matcher they suit; seeds differ in skill."""
    difficulty = random.normal(size=PAIRS)
    arms = []
    for skill in (1 + advantage, 1):
        margins = skill + difficulty + random.normal(0, pair_spread, PAIRS) + random.normal(0, seed_spread, (seeds, 1))
        arms.append((margins + random.normal(0, 0.5, (seeds, PAIRS)) > 0) @ COUNTS.T.astype(float) / PAIRS)
    return arms


@pytest.mark.parametrize(
    ("seeds", "seed_spread", "pair_spread"), [(1, 0, 0.5), (3, 0, 0.5), (3, 0.1, 0.5), (3, 0.3, 0.2), (5, 0.2, 0)]
)
def test_with_no_difference_the_test_rejects_about_one_time_in_twenty(seeds, seed_spread, pair_spread):
    random = np.random.default_rng(0)
    rejected = np.mean([estimate(*simulated(random, seeds, seed_spread, pair_spread)).p < 0.05 for _ in range(1000)])
    print(f"rejected {rejected:.3f}")
    assert 0.025 <= rejected <= 0.07


def test_a_real_difference_is_found():
    random = np.random.default_rng(0)
    assert np.mean([estimate(*simulated(random, 3, 0.05, 0.3, advantage=0.5)).p < 0.05 for _ in range(100)]) > 0.9


def test_where_only_seeds_vary_it_is_welchs_test():
    a, b = np.array([0.80, 0.82, 0.85]), np.array([0.78, 0.79, 0.80, 0.77])
    result, oracle = estimate(*(np.tile(x[:, None], 50) for x in (a, b))), stats.ttest_ind(a, b, equal_var=False)
    assert (result.p, result.low, result.high) == pytest.approx((oracle.pvalue, *oracle.confidence_interval()))


def test_an_arm_does_not_differ_from_itself():
    arm, _ = simulated(np.random.default_rng(0), 1, 0, 0)
    assert estimate(arm, arm) == (0, 0, 0, 1)


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@pytest.mark.parametrize(
    "task", [Classification(("0", "1")), Classification(("0", "1"), "max_f1"), Similarity(0, 1, 2), Ranking()], ids=str
)
def test_weighted_metrics_equal_the_plain_ones_on_the_drawn_rows(task):
    random, is_ranking = np.random.default_rng(0), task.kind == "ranking"
    gold, scores = random.integers(2, size=60).tolist(), random.random(60).round(1).tolist()
    pairs = [Pair("", "", "", str(x) if task.kind == "classification" else x, str(n // 4)) for n, x in enumerate(gold)]
    rows = [{"score": x, "label": str(int(x > 0.5)), "probabilities": {"1": x}} for x in scores]
    counts = resample(task, pairs, resamples=3)
    assert counts.shape == (4, 15 if is_ranking else 60)
    for drawn, value in zip(counts.astype(int), task.resampled(pairs, rows, counts), strict=True):
        units = enumerate(np.repeat(range(len(drawn)), drawn))
        chosen = [(copy, n) for copy, unit in units for n in (range(4 * unit, 4 * unit + 4) if is_ranking else [unit])]
        plain = task.metrics([pairs[n]._replace(group=str(copy)) for copy, n in chosen], [rows[n] for _, n in chosen])
        assert value == pytest.approx(plain[task.main_metric])

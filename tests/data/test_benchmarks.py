"""On the real files, against the published sizes and the organisers' published scores."""

import itertools
import re

import pytest
from scipy import stats

import pairzoo
from pairzoo import catalog

from support import tiny, written

pytestmark = pytest.mark.usefixtures("real_data")

TEST_SIZES = {
    "snli": 9824,
    "quora": 10_000,
    "scitail": 2126,
    "paws": 8000,
    "twitter": 9324,
    "pit2015": 838,
    "sts2014": 3750,
    "wikiqa": 2351,
    "trecqa": 1517,
    "sick": 4927,
}


@pytest.mark.parametrize("name", TEST_SIZES)
def test_it_has_its_published_size_and_no_escapes(name):
    data = catalog.data_module(name, {})
    assert len(data.pairs("test")) == TEST_SIZES[name]
    assert list(data.partial_splits()) == ["train"] * (name in ("snli", "quora", "scitail", "paws"))
    assert not [text for text in data.texts() if re.search(r"-[lr][rsc]b-|(^| )``( |$)", text, re.IGNORECASE)]


@pytest.mark.parametrize(("name", "model"), list(zip(TEST_SIZES, itertools.cycle(["isg", "mpwim", "cross-encoder"]))))
def test_a_main_matcher_trains_on_it(name, model, tiny_bert, tiny_vectors):
    options = {"model": tiny.options(model, tiny_bert, tiny_vectors), "data.limit": 16, "trainer.max_epochs": 1}
    record = pairzoo.train(model, name, options=options).metrics
    assert 0 < record["pairs"]["test"] <= 16
    assert record["partial"]


@pytest.mark.parametrize("name", ["twitter", "sts2014"])
def test_no_first_text_straddles_a_held_out_dev_split(name):
    data = catalog.data_module(name, {})
    assert not {pair.a for pair in data.pairs("train")} & {pair.a for pair in data.pairs("dev")}


def test_the_options_of_sick_and_trecqa(cli):
    assert cli("data", "sick", "--data.task", "entailment", "--json").json["splits"]["test"]["labels"] == {
        "contradiction": 720,
        "entailment": 1414,
        "neutral": 2793,
    }
    clean = cli("data", "trecqa", "--data.clean", "true", "--json").json
    assert (clean["splits"]["test"]["pairs"], clean["splits"]["test"]["questions"]) == (1442, 68)
    assert not clean["partial"]


def test_pits_logistic_regression_scores_as_published(cli, real_data):
    (output,) = (real_data / "pit2015/systemoutputs").glob("*LG*")
    metrics = cli("score", "--data", "pit2015", output, "--json").json
    assert (round(metrics["max_f1"], 3), round(metrics["f1"], 3)) == (0.601, 0.589)


def test_wikiqas_cnn_scores_as_published(cli, real_data):
    metrics = cli("score", "--data", "wikiqa", real_data / "wikiqa/emnlp-table/WikiQA.CNN.test.rank", "--json").json
    assert metrics == pytest.approx({"map": 0.6284, "mrr": 0.6373}, abs=5e-5)
    lines = (real_data / "wikiqa/emnlp-table/WikiQA.CNN.test.rank").read_text().splitlines()
    assert cli("score", "--data", "wikiqa", written("sorted", "\n".join(sorted(lines))), "--json").json == metrics


@pytest.mark.parametrize("first_id", [0, 1])
def test_a_trec_run_on_trecqa_is_matched_by_its_ids(first_id, cli):
    rows = enumerate(cli("data", "trecqa", "--dump", "test").rows, first_id)
    run = written("run", "\n".join([f"{row['group']} Q0 {n} 0 {row['label']} tag" for n, row in rows][::-1]))
    assert cli("score", "--data", "trecqa", run, "--json").json["map"] == pytest.approx(89 / 95)


def test_trecqa_gives_a_constant_score_no_credit_for_the_gold_order(cli):
    gold = [row["label"] for row in cli("data", "trecqa", "--dump", "test").rows]
    assert cli("score", "--data", "trecqa", written("constant", "1\n" * len(gold)), "--json").json["map"] < 0.5
    best = cli("score", "--data", "trecqa", written("gold", "\n".join(map(str, gold))), "--json").json
    assert best["map"] == pytest.approx(89 / 95)


def test_sts_is_the_weighted_mean_of_six_domains(cli):
    rows = cli("data", "sts2014", "--dump", "test").rows
    metrics = cli("score", "--data", "sts2014", written("s", "".join(f"{len(r['a'])}\n" for r in rows)), "--json").json
    expected = 0
    for domain in {row["group"] for row in rows}:
        part = [row for row in rows if row["group"] == domain]
        r = stats.pearsonr([row["label"] for row in part], [len(row["a"]) for row in part])[0]
        assert metrics[f"pearson/{domain}"] == pytest.approx(r)
        expected += r * len(part) / len(rows)
    assert metrics["pearson"] == pytest.approx(expected)
    assert sum(key.startswith("pearson/") for key in metrics) == 6


@pytest.mark.parametrize(
    ("sample", "labels"),
    [
        ("glue-qqp.tsv", "0 1"),
        ("twitter-url.txt", "0 1"),
        *(
            (name, "contradiction entailment neutral")
            for name in ("glue-mnli.tsv", "glue-snli.tsv", "multinli.txt", "snli-train.jsonl")
        ),
    ],
)
def test_no_row_of_a_real_sample_is_lost(sample, labels, cli, real_data):
    path = real_data / "formats" / sample
    summary = cli("data", path, "--json").json["splits"].values()
    rows = sum(bool(line.strip()) for line in path.read_bytes().split(b"\n")) - sample.startswith(("glue", "multi"))
    assert sum(split["pairs"] + sum(split["dropped"].values()) for split in summary) == rows
    dumped = cli("data", path, "--dump", "train").rows
    assert {row["label"] for row in dumped} <= set(labels.split())
    assert not any(row["a"].startswith("( ") for row in dumped)  # a parse column, taken for the text

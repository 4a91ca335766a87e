"""`auto` picks a trained start, a start competes as a checkpoint, and chance is never hidden."""

import itertools
from pathlib import Path

import numpy as np
import pytest
import yaml
from sklearn.metrics import average_precision_score, roc_auc_score

import pairzoo
from pairzoo import Pair, Run, recipes
from pairzoo.tasks import Classification, Ranking
from pairzoo.tasks.trivial import trivial_answer
from pairzoo.training.fitting import epochs_for

from support import PAIRZOO, flags, run_process, signal_after, tiny, written

TEXTS = {
    "english": "The invoice for order {} was sent to the wrong address",
    "codes": "SONY WH-{}XM4 BLK 30H ANC",
    "german": "Die Rechnung für die Bestellung {} wurde an die falsche Adresse geschickt",
    "french": "La facture de la commande {} a été envoyée à la mauvaise adresse",
    "chinese": "订单{}的发票被寄到了错误的地址",
}
NLI = ["contradiction", "entailment", "neutral"]


@pytest.mark.parametrize(
    ("language", "header", "expected"),
    [
        ("english", "a,b", "auto-nli"),
        ("codes", "a,b", "auto-nli"),
        ("english", "question,answer", "auto-reranker"),
        ("french", "a,b", "auto-multilingual"),
        ("chinese", "a,b", "auto-multilingual"),
        ("german", "question,answer", "auto-multilingual-reranker"),
    ],
)
def test_auto_picks_by_the_task_and_the_language(language, header, expected, cli):
    text = TEXTS[language].format
    rows = (f"{text(n // 2)},{text(100 + n)},{n % 2}\n" for n in range(40))
    file = written("pairs.csv", f"{header},label\n" + "".join(rows))
    config = yaml.safe_load(cli("train", "--data", file, "--print_config").out)
    assert config["model"]["name"] == expected
    assert len(config["model"]["encoder"].partition("@")[2]) == 40
    assert recipes.options(expected, "", "paper") == recipes.options(expected, "", "small")


def test_auto_makes_an_ordinary_run_from_python_and_is_accepted_in_a_sweep(tiny_bert, pair_files, cli):
    options = {"model.encoder": tiny.classifier(Path("nli"), tiny_bert, NLI)}
    rows = [{"a": a, "b": b, "label": n % 2} for n, (a, b) in enumerate(tiny.pairs_in(pair_files["classification"]))]
    run = pairzoo.train(data=rows, options=options | {"data.task": "classification"})
    assert (run.record.model, run.metrics["protocol"]["epochs"]) == ("auto-nli", epochs_for(48))
    sweep = {"method": "grid", "parameters": {"model": {"value": "auto"}, "trainer.max_epochs": {"value": 1}}}
    words = ["--data", pair_files["ranking"], *flags(options), "--dry_run"]
    assert "--model=auto" in cli("sweep", written("auto.yaml", yaml.safe_dump(sweep)), *words).out


def test_fewer_pairs_get_more_epochs():
    assert [epochs_for(pairs) for pairs in (10, 100, 500, 2000, 4900, 10**6)] == [10, 7, 4, 2, 1, 1]


@pytest.mark.parametrize("positive", ["same", "different"])
def test_a_head_for_two_labels_starts_from_entailment(positive, tiny_bert, pair_files):
    name, pairs = tiny.classifier(Path("nli"), tiny_bert, NLI), tiny.pairs_in(pair_files["classification"])[:6]
    options = {"trainer.max_epochs": 0, "data.positive": positive}
    run = pairzoo.train(init=f"hf:{name}", data=pair_files["classification"], options=options)
    theirs = np.log([[row["probabilities"][x] for x in NLI] for row in pairzoo.load(f"hf:{name}").predict(pairs)])
    same = np.array([row["probabilities"]["same"] for row in pairzoo.load(run).predict(pairs)])
    np.testing.assert_allclose(np.log(same / (1 - same)), theirs @ [-0.5, 1, -0.5], atol=1e-4)


@pytest.fixture
def ruinous(tiny_bert, pair_files):
    """The words of a training that spoils a good start: its labels are the reverse of those of dev and test."""
    header, *rows = pair_files["similarity"].read_text().splitlines()
    reverse = [f"{texts},{6 - float(score)}" for texts, _, score in (row.rpartition(",") for row in rows[:28])]
    for split, lines in {"train": reverse, "dev": rows[28:44], "test": rows[44:]}.items():
        written(f"data/{split}.csv", "\n".join([header, *lines]))
    options = {"data.batch_size": 4, "trainer.max_epochs": 2, "optimizer.lr": 0.5, "optimizer.encoder_lr": 0.01}
    return ["train", "--init", f"hf:{tiny.embedder(Path('embedder'), tiny_bert)}", "--data", "data", *flags(options)]


def test_training_never_ends_below_its_start_even_if_resumed(ruinous, cli):
    cli(*ruinous, "--trainer.max_epochs", 0, "--out", "start")
    assert "Before training" in cli(*ruinous, "--out", "trained").err
    with signal_after(9):
        cli(*ruinous, "--out", "resumed", code=143)
    cli(*ruinous, "--out", "resumed")
    for run in map(Run, map(Path, ("trained", "resumed"))):
        assert run.record.best_epoch == 0
        assert run.predictions() == Run(Path("start")).predictions()
        assert "start" in [caveat.kind for caveat in run.record.caveats]


@pytest.mark.slow
@pytest.mark.usefixtures("loopback_ranks")
def test_the_start_competes_on_two_ranks(ruinous):
    run_process(*PAIRZOO, *ruinous, "--trainer.devices", 2, "--out", "run")
    assert Run(Path("run")).record.best_epoch == 0


def test_the_trivial_answers():
    pairs = [Pair(id=str(n), a="a", b="b", label=x) for n, x in enumerate(["no", "no", "no", "yes"])]
    task = Classification(("no", "yes"))
    assert trivial_answer(task, pairs, "accuracy").metrics["accuracy"] == 0.75
    assert trivial_answer(task, pairs, "f1").metrics["f1"] == pytest.approx(2 / 5)
    gold = [1, 0, 0, 1, 0]
    candidates = [Pair(id=str(n), a="q", b="b", label=x, group="q") for n, x in enumerate(gold)]
    by_chance = np.mean([average_precision_score(gold, order) for order in itertools.permutations(range(5))])
    assert trivial_answer(Ranking(trec_ties=True), candidates, "map").metrics["map"] == pytest.approx(by_chance)


def test_a_run_at_chance_is_marked_in_its_summary_and_in_a_comparison(cli):
    options = {"trainer.max_epochs": 1, "data.limit": 100, "data.parser": "none"}
    summary = cli("train", "--model", "overlap", "--data", "probe", *flags(options), "--out", "runs/chance").out
    labels = Run(Path("runs/chance")).read(Path("runs/chance/gold.json"))["label"]
    commonest = max(map(labels.count, labels)) / len(labels)
    assert f"{commonest:.4f}" in next(line for line in summary.splitlines() if "test, always" in line)
    assert "trivial" in [caveat.kind for caveat in Run(Path("runs/chance")).record.caveats]
    (row,) = pairzoo.compare("runs").to_pandas().itertuples()
    assert (row.trivial, row.beats_trivial) == (pytest.approx(commonest), False)
    assert "§" in cli("compare", "runs").out


def test_a_run_that_has_learned_is_not_marked(pair_files):
    run = pairzoo.train("overlap", pair_files["similarity"], options={"optimizer.lr": 0.1, "data.holdout": 0.2})
    assert "trivial" not in [caveat.kind for caveat in run.record.caveats]
    assert pairzoo.compare(run).to_pandas()["beats_trivial"].tolist() == [True]


@pytest.mark.parametrize(("kind", "metric"), [("similarity", "pearson"), ("ranking", "map"), ("classification", "auc")])
def test_a_hub_model_is_a_row_of_a_comparison(kind, metric, trained, tiny_bert):
    run, name = trained("overlap", kind), f"hf:{tiny.embedder(Path('embedder'), tiny_bert)}"
    report = pairzoo.compare([run, name], metric=metric)
    result = pairzoo.evaluate(run)
    cosines = [row["score"] for row in pairzoo.load(name).predict([(pair.a, pair.b) for pair in result.pairs])]
    if kind == "classification":
        expected = roc_auc_score([pair.label == "same" for pair in result.pairs], cosines)
    else:
        expected = run.record.task.metrics(result.pairs, [{"score": x} for x in cosines])[metric]
    assert report.to_pandas().set_index("model")["mean"][name] == pytest.approx(expected, abs=1e-6)
    assert len(report.tests) == 1
    report.save("page.html")
    assert name in Path("page.html").read_text()

"""The challenge sets, on made-up files in their publishers' layouts, and on the real ones."""

import csv
import json
import shutil
from pathlib import Path

import pytest
import torch
from sklearn.metrics import accuracy_score, matthews_corrcoef

import pairzoo
from pairzoo import catalog
from pairzoo.catalog import challenge_sets
from pairzoo.experiments.recorded import Recorded
from pairzoo.tasks import Classification
from pairzoo.tasks.entailment import THREE_WAY
from pairzoo.tasks.transfer import transferred

from support import written

PAIRS = [(f"a b {n}", "a b c"[: n % 5 + 1], THREE_WAY[n % 3]) for n in range(30)]


@pytest.fixture
def made_up(monkeypatch):
    hans = ["gold_label\tsentence1_parse\tsentence1\tsentence2\tpairID\theuristic"]
    glue = ["Lexical Semantics\tPredicate-Argument Structure\tLogic\tKnowledge\tDomain\tPremise\tHypothesis\tLabel"]
    med, breaking = ["index\tgenre\tsentence1\tsentence2\tgold_label"], []
    for n, (a, b, label) in enumerate(PAIRS):
        is_entailed = label == "entailment"
        hans.append(f"{'non-' * (not is_entailed)}entailment\t(S)\t{a}\t{b}\tex{n}\tsubsequence")
        glue.append(f'\t{"Datives" * (n < 9)}\t{"Negation;Universal" * (n > 5)}\t\tNews\t"{a}\t{b}\t{label}')
        med.append(f"{n}\tcrowd:{'NPI:' * (n % 2)}upward_monotone\t{a}\t{b}\t{label if is_entailed else 'neutral'}")
        breaking.append(
            json.dumps({"sentence1": a, "sentence2": b, "gold_label": label, "pairID": n, "category": "colors"})
        )
    for name, lines in {"hans": hans, "glue-ax": glue, "med": med, "breaking-nli": breaking}.items():
        cls = catalog.data_class(name)
        written(f"benchmarks/{name}/{cls.files['test'][0]}", "\r\n".join(lines))
        monkeypatch.setattr(cls, "sizes", {"test": [len(PAIRS)]})


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("entailment"), [{"a": a, "b": b, "label": label} for a, b, label in PAIRS]
    two_way = [row | {"label": "entails" if row["label"] == "entailment" else "neutral"} for row in rows]
    for name, data, seed in [("three0", rows, 0), ("three1", rows, 1), ("two", two_way, 0)]:
        file = written(folder / f"{name.rstrip('01')}.jsonl", "\n".join(map(json.dumps, data)))
        pairzoo.train("overlap", file, seed=seed, out=folder / "runs" / name, options={"trainer.max_epochs": 2})
    return folder / "runs"


@pytest.fixture
def runs(originals, made_up):
    return shutil.copytree(originals, Path("runs"))


def test_a_three_way_run_chooses_first_and_is_then_converted():
    hans = catalog.data_class("hans").task
    _, rows = transferred(Classification(THREE_WAY), hans, torch.tensor([[0.3, 0.4, 0.3], [0.5, 0.4, 0.1]]), True)
    assert [row["label"] for row in rows] == ["entailment", "non-entailment"]


def test_a_pair_counts_in_each_of_its_slices(cli, runs):
    found = cli("evaluate", runs / "three0", "--data", "glue-ax", "--json").json
    predicted = [row["label"] for row in pairzoo.load(runs / "three0").predict((f'"{a}', b) for a, b, _ in PAIRS)]
    gold, expected = [label for _, _, label in PAIRS], {}
    first, last = slice(9), slice(6, None)
    slices = {"": slice(None), "/Logic": last, "/Logic/Negation": last, "/Logic/Universal": last}
    slices |= {"/Predicate-Argument Structure": first, "/Predicate-Argument Structure/Datives": first}
    for name, rows in slices.items():
        expected[f"accuracy{name}"] = accuracy_score(gold[rows], predicted[rows])
        expected[f"r3{name}"] = matthews_corrcoef(gold[rows], predicted[rows])
    assert found == pytest.approx(expected)


def test_a_two_way_run_is_scored_on_two_labels_and_says_so(cli, runs):
    result = cli("evaluate", runs / "two", "--data", "glue-ax", "--json")
    predicted = [row["label"] for row in pairzoo.load(runs / "two").predict((f'"{a}', b) for a, b, _ in PAIRS)]
    gold = ["entails" if label == "entailment" else "neutral" for _, _, label in PAIRS]
    assert result.json["accuracy"] == pytest.approx(accuracy_score(gold, predicted))
    assert "mcc" in result.json and "r3" not in result.json
    assert "count as one" in result.err
    assert "count as one" in cli("compare", runs / "two").out


def test_other_runs_and_training_are_refused(cli, made_up, trained):
    assert "trained on entailment data" in cli("evaluate", trained("overlap").path, "--data", "med", code=2).err
    for name in challenge_sets():
        assert f"evaluate RUN --data {name}" in cli("train", "--model", "overlap", "--data", name, code=2).err
        assert cli("data", name, "--json").json["splits"]["test"]["pairs"] == len(PAIRS)


@pytest.mark.parametrize("form", ["ex{},{}", '"ex{}";"{}";', "ex{}\t{}"])
def test_a_table_of_ids_and_three_way_labels_is_scored_in_any_order(form, cli, made_up):
    lines = [form.format(n, "entailment" if n == 0 else label) for n, (_, _, label) in enumerate(PAIRS)]
    output = written("out.txt", "\n".join(["pairID,gold_label", *lines[::-1]]))
    assert cli("score", "--data", "hans", output, "--json", "--out", "theirs").json == pytest.approx(
        {"accuracy": 29 / 30, "accuracy/subsequence/entailment": 1, "accuracy/subsequence/non-entailment": 19 / 20}
    )
    assert pairzoo.compare("theirs").scores[0]["mean"] == pytest.approx(29 / 30)
    assert len(pairzoo.study_errors("theirs").wrong) == 1


def test_compare_shows_what_evaluate_kept_and_can_score_the_rest(cli, runs):
    seeds = [cli("evaluate", runs / f"three{seed}", "--data", "hans", "--json").json for seed in range(2)]
    cli("evaluate", runs / "three0", "--data", "med", "--symmetric")
    cli("evaluate", runs / "three0", "--data", "glue-ax", "--data.limit", 10)
    cli("compare", runs, "--out", "table.csv")
    rows = [row for row in csv.DictReader(Path("table.csv").read_text().splitlines()) if "trained on" in row["data"]]
    assert {row["data"] for row in rows} == {"hans (trained on three)"}
    assert {row["metric"]: float(row["mean"]) for row in rows} == pytest.approx(
        {key: (seeds[0][key] + seeds[1][key]) / 2 for key in seeds[0]}, abs=1e-6
    )
    assert float(rows[0]["low"]) < float(rows[0]["mean"]) < float(rows[0]["high"])

    cli("compare", runs / "three0", "--challenges", "--out", "page.html")
    page = Path("page.html").read_text()
    assert all(f"{name} (trained on three)" in page for name in challenge_sets())
    assert "upward_monotone" in page

    (runs / "three0/challenges/med.json").write_text('{"format": 1}')
    assert "damaged: med.json" in cli("compare", runs, code=2).err


def test_recorded_results_hold_the_challenge_sets(cli, runs):
    seeds = [cli("evaluate", runs / f"three{seed}", "--data", "hans", "--json").json for seed in range(2)]
    recorded = Recorded(Path("recorded"))
    recorded.add([pairzoo.Run(runs / "three0"), pairzoo.Run(runs / "three1")])
    (group,) = recorded.systems("three", "hans").values()
    assert group.resampled[:, 0] == pytest.approx([seed["accuracy"] for seed in seeds], abs=1e-4)
    cell = "accuracy/subsequence/entailment"
    assert group.values(f"hans/{cell}") == pytest.approx([seed[cell] for seed in seeds])
    assert recorded.systems("three", "med") == {}


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("hans", {"lexical_overlap/entailment": 5000, "constituent/non-entailment": 5000}),
        ("med", {"upward_monotone": 1818, "downward_monotone": 3272, "non_monotone": 292}),
        ("breaking-nli", {"antonyms": 1147, "planets": 60}),
        ("glue-ax", {"Lexical Semantics": 368, "Predicate-Argument Structure": 424, "Logic": 364, "Knowledge": 284}),
    ],
)
def test_the_real_sets_have_their_published_sizes(name, sizes, real_data):
    data = catalog.data_module(name, {})
    assert not data.partial_splits()
    assert {key: len(rows) for key, rows in data.task.slices(data.pairs("test")).items()}.items() >= sizes.items()


@pytest.mark.parametrize(
    ("output", "percent"),
    [
        ("decomp_attn_heur_preds", [50.3, 98.9, 99.6, 96.7, 0.8, 2.4, 3.3]),
        ("esim_heur_preds", [50.0, 98.2, 99.8, 98.5, 1.0, 1.8, 0.8]),
        ("spinn_preds_heur", [50.5, 95.8, 95.6, 93.2, 2.1, 5.9, 10.5]),
        ("bert_preds", [54.8, 94.6, 99.3, 98.4, 16.4, 3.9, 16.1]),
    ],
)
def test_the_hans_authors_outputs_get_their_accuracies(output, percent, cli, real_data):
    found = cli("score", "--data", "hans", real_data / f"hans/predictions/{output}.txt", "--json").json
    heuristics = ("lexical_overlap", "subsequence", "constituent")
    cells = [f"accuracy/{heuristic}/{label}" for label in ("entailment", "non-entailment") for heuristic in heuristics]
    assert [100 * found[key] for key in ["accuracy", *cells]] == pytest.approx(percent, abs=0.051)

import json
import random

import pytest
import pytrec_eval

import pairzoo

from support import json_lines, tiny, written


@pytest.mark.parametrize("kind", tiny.KINDS)
def test_a_runs_predictions_score_as_the_run_did_in_any_order(kind, cli, pair_files):
    run = pairzoo.train("overlap", pair_files[kind])
    backwards = written("backwards.jsonl", "\n".join(map(json.dumps, json_lines(run.predictions_file())[::-1])))
    for file in (run.predictions_file(), backwards):
        assert cli("score", "--data", pair_files[kind], file, "--json").json == run.metrics["test"]


def test_one_label_per_line(cli, pair_files):
    data = pair_files["classification"]
    labels = [row["label"].upper() for row in cli("data", data, "--dump", "test").rows]
    assert cli("score", "--data", data, written("out.txt", "\r\n".join(labels)), "--json").json["accuracy"] == 1


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        (["1"] * 5, "out.txt"),
        (["1", "2", "nan", "1", "2", "3"], "line 3"),
        (['{"id": "other", "score": 1}'] * 6, "line 1"),
        ([f"q Q0 doc{n} {n} {n} tag" for n in range(6)], "line 1"),
    ],
)
def test_a_wrong_output_is_refused(lines, named, cli, pair_files):
    assert named in cli("score", "--data", pair_files["ranking"], written("out.txt", "\n".join(lines)), code=2).err


def folder(test, train=None):
    """Without `train`, the training rows are the test rows with other texts."""
    train = train or [row | {"b": f"{row['b']} again", "a": f"{row['a']} again"} for row in test]
    for name, rows in {"train": train, "test": test}.items():
        path = written(f"data/{name}.jsonl", "\n".join(map(json.dumps, rows)))
    return path.parent


def score(cli, data, lines, *more, code=0):
    return cli("score", "--data", data, written("out.txt", "\n".join(map(str, lines))), "--json", *more, code=code)


@pytest.mark.parametrize(("in_data", "in_run"), [("q{q}-d{d}",) * 2, ("d{d}",) * 2, ("", "{d}"), ("", "{n}")])
def test_a_trec_run_is_matched_by_its_ids(in_data, in_run, cli):
    chance, rows, judged, run = random.Random(0), [], {}, {}
    for n, (q, d) in enumerate(divmod(n, 4) for n in range(20)):
        id_, label, name = in_data.format(q=q, d=d), int(d == q % 4), in_run.format(q=q, d=d, n=n)
        rows.append({"group": f"q{q}", "id": id_, "a": f"what {q}", "b": f"this {n}", "label": label})
        judged.setdefault(f"q{q}", {})[name], run.setdefault(f"q{q}", {})[name] = label, chance.random()
    lines = [f"{q} Q0 {name} 0 {value} tag" for q in run for name, value in run[q].items()]
    chance.shuffle(lines)
    oracle = pytrec_eval.RelevanceEvaluator(judged, {"map"}).evaluate(run).values()
    data = folder(rows)
    assert score(cli, data, lines + lines[:3]).json["map"] == pytest.approx(sum(q["map"] for q in oracle) / 5)
    assert "out.txt" in score(cli, data, lines[1:], code=2).err
    assert "line 21" in score(cli, data, [*lines, lines[0].replace(" 0.", " 9.")], code=2).err


@pytest.mark.parametrize("separator", ",\t ")
def test_a_table_is_matched_by_its_ids_which_are_never_taken_for_scores(separator, cli):
    data = folder([{"a": f"a {n}", "b": f"b {n}", "score": n / 4} for n in range(12)])
    lines = [f"{n + 1}{separator}{-n}" for n in reversed(range(12))]
    assert score(cli, data, [f"id{separator}score", *lines]).json["pearson"] == pytest.approx(-1)
    assert "line 1" in score(cli, data, [f"7{line}" for line in lines], code=2).err


def test_the_right_answer_of_several_triplets_counts_once(cli):
    def triplets(word):
        return [{"anchor": f"{word} {n // 5}", "positive": "yes", "negative": f"no {n}"} for n in range(20)]

    data, scores = folder(triplets("what"), triplets("who")), [0.8, 0.9, 0.8, 0.1, 0.8, 0.2, 0.8, 0.3, 0.8, 0.4] * 4
    assert score(cli, data, scores, "--out", "theirs").json == {"map": 0.5, "mrr": 0.5}
    assert pairzoo.compare("theirs").scores[0]["mean"] == 0.5
    assert pairzoo.study_errors("theirs").confusion["1"] == {"0": 4, "1": 0}


def test_a_constant_score_gets_the_mean_over_all_orders(cli):
    rows = [{"group": n // 5, "a": f"what {n // 5}", "b": f"this {n}", "label": int(n % 5 == 4)} for n in range(20)]
    for order in (rows, rows[::-1]):
        assert score(cli, folder(order), [0.5] * 20).json["map"] == pytest.approx(0.4567, abs=5e-5)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", tiny.KINDS)
def test_shuffling_or_repeating_rows_changes_nothing(kind, seed, cli):
    chance = random.Random(seed)
    rows = [
        {"a": f"What {n // 5}", "b": f"This {n}", "label": chance.randrange(5 if kind == "similarity" else 2)}
        | {"group": n // 5, "id": f"p{n}", "theirs": chance.randrange(4) / 3}  # with many ties
        for n in range(30)
    ]
    rows.append(rows[0] | {"id": "conflict", "label": int(not rows[0]["label"])})
    copies = [row | {"id": f"copy{n}", "b": row["b"].upper()} for n, row in enumerate(chance.sample(rows, 9))]
    other = chance.sample(rows + chance.choices(rows, k=20) + copies, 60)
    train = [row | {"a": f"Who {row['group']}"} for row in rows]
    options = ["--data.task", kind, "--data.columns", "a=a,b=b,label=label"]
    expected = pytest.approx(score(cli, folder(rows, train), [row["theirs"] for row in rows], *options).json)
    data, theirs = folder(other, train), {row["id"]: row["theirs"] for row in other}
    for lines in (
        [row["theirs"] for row in other],
        [theirs[row["id"]] for row in cli("data", data, "--dump", "test", *options).rows],
        [f"{id_},{value}" for id_, value in sorted(theirs.items())],
    ):
        assert score(cli, data, lines, *options).json == expected


def test_rare_positives_are_led_by_f1_at_the_threshold_of_dev_also_in_an_older_run():
    rows = [{"a": f"a {n} {n % 3}", "b": f"b {n % 4} {n % 3}", "label": int(n % 7 == 0)} for n in range(140)]
    run = pairzoo.train("overlap", rows, options={"trainer.max_epochs": 1, "data.parser": "none"})
    scores, stored = run.record.scores, run.metrics_file.read_text()
    assert scores["dev"]["f1"] == scores["dev"]["max_f1"] and scores["test"]["f1"] < scores["test"]["max_f1"]
    for text in (stored, stored.replace(': "f1"', ': "max_f1"')):
        run.metrics_file.write_text(text)
        assert run.record.main_metric == "f1"
        assert pairzoo.compare(run).scores[0]["mean"] == pytest.approx(scores["test"]["f1"])

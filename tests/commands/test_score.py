import json

import pytest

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
    ("lines", "complaint"),
    [
        (["1"] * 5, "has 5 predictions, but the split has 6 pairs"),
        (["1", "2", "nan", "1", "2", "3"], "line 3: expected a score"),
        (['{"id": "other", "score": 1}'] * 6, "line 1: the id is 'other'"),
    ],
)
def test_a_wrong_output_is_refused(lines, complaint, cli, pair_files):
    assert complaint in cli("score", "--data", pair_files["ranking"], written("out.txt", "\n".join(lines)), code=2).err

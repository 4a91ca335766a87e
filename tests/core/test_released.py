"""What was written against a release, or stored by one, still works."""

import re
import shutil
from pathlib import Path

import pytest

import pairzoo

from support import ROOT, json_lines

STORED = ROOT / "tests/runs"


def test_an_unfinished_run_of_format_1_resumes_to_the_answers_that_it_would_have_given():
    """That also holds the order of the batches and the stream of dropout."""
    run = pairzoo.train(resume=shutil.copytree(STORED / "format-1-unfinished/decatt", "run"))
    expected = json_lines(STORED / "format-1-unfinished/decatt-expected.jsonl")
    again = pairzoo.train(config=run.config_file)
    for rows in (run.predictions(), again.predictions()):
        assert [row["probabilities"] for row in rows] == [pytest.approx(x["probabilities"], abs=1e-5) for x in expected]


def numbers_in(report):
    """The scores, intervals, p-values and sizes."""
    return sorted(re.findall(r"[+-]?\d\.\d{3,}|\d+,\d{3}", report))


def test_runs_of_format_1_compare_to_the_same_figures(cli):
    expected = (STORED / "format-1-compared.md").read_text(encoding="utf-8")
    report = re.sub("§ Not.*", "", cli("compare", STORED / "format-1").out)  # the trivial answer's score is newer
    assert numbers_in(report) == numbers_in(expected)


@pytest.fixture
def released(monkeypatch):
    """A copy of runs and exports of release 0.1, with the files that they were made from."""
    monkeypatch.chdir(shutil.copytree(STORED / "release-0.1", "released"))  # the configs name files relative to it
    return Path()


def assert_same(rows, expected):
    for row, old in zip(rows, expected, strict=True):
        assert row.get("label") == old.get("label")
        assert row.get("probabilities", row.get("score")) == pytest.approx(
            old.get("probabilities", old.get("score")), abs=1e-4
        )


@pytest.mark.parametrize("name", ["cross-encoder", "bi-encoder", "isg", "isg-export"])
def test_a_run_or_export_of_release_0_1_gives_its_answers_and_its_scores(name, released):
    matcher = pairzoo.load(released / name, parses=released / "parses.conllu" if "isg" in name else None)
    expected = json_lines(released / f"{name}-expected.jsonl")
    assert_same(matcher.predict(expected), expected)
    assert pairzoo.evaluate(matcher).metrics == pytest.approx(matcher.record.scores["test"], abs=1e-4)


def test_an_int8_export_of_release_0_1_gives_its_answers(released):
    expected = json_lines(released / "int8-export-expected.jsonl")
    rows = pairzoo.load(released / "int8-export").predict(expected)
    # A rounding to int8 can fall otherwise on another processor.
    assert [row["probabilities"] for row in rows] == [pytest.approx(x["probabilities"], abs=1e-3) for x in expected]


def test_an_unfinished_run_of_release_0_1_resumes_to_its_answers(released):
    run = pairzoo.train(resume=released / "unfinished")
    assert_same(run.predictions(), json_lines(released / "unfinished-expected.jsonl"))


def test_a_finished_run_of_release_0_1_is_still_taken_for_finished(released):
    before = (released / "isg/metrics.json").read_bytes()
    run = pairzoo.train(config=released / "isg/config.yaml", out=released / "isg")
    assert run.metrics_file.read_bytes() == before


def test_runs_of_release_0_1_are_compared_and_studied(released):
    runs = [released / "cross-encoder", released / "outside"]
    accuracy = pairzoo.Run(runs[0]).record.scores["test"]["accuracy"]
    assert [row["mean"] for row in pairzoo.compare(runs).scores] == pytest.approx([accuracy] * 2)
    assert pairzoo.study_errors(*runs).agreement["neither"] == round(6 * accuracy)


def test_a_run_whose_file_now_gives_other_pairs_predicts_but_is_not_scored_on_it(released):
    config, data = released / "cross-encoder/config.yaml", released / "classification.csv"
    config.write_text(config.read_text().replace("legacy_reading: false", "legacy_reading: true"))
    data.write_text(data.read_text() + "a dog,a cat,NA\n")
    expected = json_lines(released / "cross-encoder-expected.jsonl")
    assert_same(pairzoo.load(config.parent).predict(expected), expected)
    with pytest.raises(pairzoo.UserError, match="classification.csv"):
        pairzoo.evaluate(config.parent)


@pytest.mark.parametrize(("name", "tolerance"), [("run", 1e-5), ("float32", 1e-5), ("int8", 1e-3)])
def test_exports_of_format_2_and_their_run_give_their_answers(name, tolerance):
    expected = json_lines(STORED / f"export-format-2/{name}-expected.jsonl")
    rows = pairzoo.load(STORED / "export-format-2" / name).predict(expected)
    assert [(x["label"], x.get("cut")) for x in rows] == [(x["label"], x.get("cut")) for x in expected]
    assert [x["probabilities"] for x in rows] == [pytest.approx(x["probabilities"], abs=tolerance) for x in expected]

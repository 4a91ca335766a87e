"""What was written against a release, or stored by one, still works."""

import shutil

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


def test_runs_of_format_1_compare_as_they_did(cli):
    assert cli("compare", STORED / "format-1").out == (STORED / "format-1-compared.md").read_text(encoding="utf-8")

"""What was written against a release, or stored by one, still works."""

import importlib
import inspect
import re
import shutil
import sys
from pathlib import Path

import pytest

import pairzoo

from support import ROOT, json_lines, run_process, written

STORED = ROOT / "tests/runs"
# A line for each released module: its name, and then its public names, with the arguments of each function.
RELEASED = [line.split() for line in (STORED / "released-names.txt").read_text().splitlines()]


@pytest.mark.filterwarnings("ignore:pairzoo.* has moved")
@pytest.mark.parametrize("line", RELEASED, ids=lambda line: line[0])
def test_every_released_name_imports_and_takes_its_arguments(line, monkeypatch):
    monkeypatch.undo()  # the other tests' guard on Download.fetch
    module = importlib.import_module(line[0])
    for entry in line[1:]:
        path, *arguments = re.findall(r"[\w.*]+", entry)
        found = module
        for name in path.split("."):
            found = getattr(found, name)
        if arguments:
            now = [name for name in inspect.signature(found).parameters if name != "self"]
            by_position = arguments[: arguments.index("*")] if "*" in arguments else arguments
            assert now[: len(by_position)] == by_position, entry
            assert set(arguments) - {"*"} <= set(now), entry


def test_an_old_path_gives_the_same_object_and_a_warning_at_the_callers_line():
    script = """
import warnings
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    import pairzoo.recipes
    from pairzoo import catalog
    from pairzoo.training.request import recipe_of
from pairzoo.options import catalog as new
from pairzoo.runs.config import without_runtime_options
assert catalog is new is pairzoo.catalog and recipe_of is without_runtime_options
assert pairzoo.recipes.__name__ == pairzoo.recipes.__spec__.name == "pairzoo.options.recipes"
print(*(f"{x.category.__name__} {x.filename} {x.message}" for x in caught), sep="\\n")
"""
    lines = run_process(sys.executable, "-c", script).out.splitlines()
    assert "DeprecationWarning <string> pairzoo.recipes has moved to pairzoo.options.recipes." in lines
    assert [line for line in lines if "moved" in line and not line.startswith("DeprecationWarning <string> ")] == []


def test_an_unfinished_run_of_format_1_resumes_to_the_answers_that_it_would_have_given():
    """That also holds the order of the batches and the stream of dropout."""
    run = pairzoo.train(resume=shutil.copytree(STORED / "format-1-unfinished/decatt", "run"))
    expected = json_lines(STORED / "format-1-unfinished/decatt-expected.jsonl")
    again = pairzoo.train(config=run.config_file)
    for rows in (run.predictions(), again.predictions()):
        assert [row["probabilities"] for row in rows] == [pytest.approx(x["probabilities"], abs=1e-5) for x in expected]


def test_an_older_run_on_a_users_file_keeps_its_pairs_and_its_command_still_finds_it(cli, pair_files):
    data = written("mine.csv", pair_files["classification"].read_text() + "a dog,a cat,NA\n")
    words = ["train", "--model", "overlap", "--data", data, "--trainer.max_epochs", 1, "--out", "run"]
    cli(*words, "--data.legacy_reading", "true", "--data.parser", "en_core_web_lg")
    config = pairzoo.Run(Path("run")).config_file
    config.write_text(re.sub(r" *(legacy_reading|labels|max_dropped|init|folds): .*\n", "", config.read_text()))
    assert "test, 6 pairs" in cli("evaluate", "run").out
    assert "finished already" in cli(*words).err
    assert "line 62" in cli(*words[:-2], code=2).err  # a new run checks its labels


def test_runs_of_format_1_compare_as_they_did(cli):
    assert cli("compare", STORED / "format-1").out == (STORED / "format-1-compared.md").read_text(encoding="utf-8")

"""The docs' commands work, and their links lead somewhere."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path
from unittest import mock

import pytest
from fastapi.testclient import TestClient

from pairzoo import Run
from pairzoo.cli import COMMANDS

from support import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), ROOT / "experiments/significance.md"]


def run_examples(cli, *pages):
    """Run the sh and python blocks of these pages in order, and return the names that each python block defined.

    A block that is followed by "Save it as `FILE`" is written to that file instead.
    """
    defined = []
    text = "".join((ROOT / f"docs/{page}.md").read_text(encoding="utf-8") for page in pages)
    for language, code, file in re.findall(r"```(sh|python)\n(.*?)```(?:\s+Save it as `(.*?)`)?", text, re.DOTALL):
        if file:
            Path(file).write_text(code)
        elif language == "python":
            defined.append({})
            exec(code, defined[-1])
        else:
            for command, _, target in (line.partition(" > ") for line in code.splitlines()):
                program, *words = shlex.split(command, comments=True)
                assert program == "pairzoo"
                result = cli(*words)
                if target:
                    Path(target.split()[0]).write_text(result.out)
    return defined


def test_the_how_to_pages_run_as_written(cli):
    defined = run_examples(cli, "data", "train", "evaluate", "use")
    assert len(Path("answers.jsonl").read_text().splitlines()) == 100
    assert len(Path("answers.csv").read_text().splitlines()) == 101
    assert [len(json.loads(line)["results"]) for line in Path("ranked.jsonl").read_text().splitlines()] == [2, 2]
    assert {0, 3} <= set(json.loads(Path("clusters.jsonl").read_text().splitlines()[0])["indices"])
    assert "Mary" in Path("why.html").read_text()
    assert "By group" in Path("errors.html").read_text()
    assert "Against the other run" in Path("errors.md").read_text()
    (service,) = (x for x in defined if "app" in x)
    pairs = [["A man is playing.", "Someone plays."], ["", "Nothing"]]
    assert TestClient(service["app"]).post("/predict", json=pairs).json() == service["matcher"].predict(pairs)
    shutil.rmtree("my-export")  # its parser is large


def test_the_page_on_extending_runs_as_written(cli):
    with mock.patch.dict(os.environ):  # one example sets PAIRZOO_DATA, and seed_everything sets a variable too
        *_, lightning = run_examples(cli, "extend")
    assert Run(Path("lightning_logs/aligned-probe/version_0")).is_finished
    record = Run(Path("headlines-run")).record
    assert (record.data, record.partial, record.pairs["test"]) == ("headlines", False, 20)
    assert "id" in lightning["batches"][0][0]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_make_targets_exist(page):
    text = page.read_text(encoding="utf-8")
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], file
    targets = re.search(r"\.PHONY:(.*)", (ROOT / "Makefile").read_text())[1].split()
    assert set(re.findall(r"(?:^|`)make ([\w-]+)", text, re.MULTILINE)) <= set(targets)


def test_the_reference_has_every_command():
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `([a-z]+)[ `]", reference, re.MULTILINE)) >= {command.name for command in COMMANDS}

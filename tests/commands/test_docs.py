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

from pairzoo.cli import _COMMANDS

from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"```(sh|python)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_the_how_to_pages_run_as_written(cli):
    names = {}
    for name in ("own-data", "predict", "export", "lists", "explain", "fine-tune", "small-data"):
        for language, code in blocks(ROOT / f"docs/{name}.md"):
            if language == "python":
                exec(code, names.setdefault(code, {}))
                continue
            for command, _, target in (line.partition(" > ") for line in code.splitlines()):
                program, *words = shlex.split(command, comments=True)
                assert program == "pairzoo"
                result = cli(*words)
                if target:
                    Path(target.split()[0]).write_text(result.out)
    assert len(Path("answers.jsonl").read_text().splitlines()) == 100
    assert len(Path("answers.csv").read_text().splitlines()) == 101
    assert [len(json.loads(line)["results"]) for line in Path("ranked.jsonl").read_text().splitlines()] == [2, 2]
    assert {0, 3} <= set(json.loads(Path("clusters.jsonl").read_text().splitlines()[0])["indices"])
    assert "Mary" in Path("why.html").read_text()
    (service,) = (x for x in names.values() if "app" in x)
    pairs = [["A man is playing.", "Someone plays."], ["", "Nothing"]]
    assert TestClient(service["app"]).post("/predict", json=pairs).json() == service["matcher"].predict(pairs)
    shutil.rmtree("my-export")  # its parser is large


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_the_plain_lightning_examples_run(page):
    (code,) = (code for _, code in blocks(ROOT / page) if "L.Trainer" in code)
    names = {}
    with mock.patch.dict(os.environ):  # seed_everything sets a variable
        exec(code, names)
    assert "id" in names["batches"][0][0]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_make_targets_exist(page):
    text = page.read_text(encoding="utf-8")
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
    targets = re.search(r"\.PHONY:(.*)", (ROOT / "Makefile").read_text())[1].split()
    assert set(re.findall(r"(?:^|`)make ([\w-]+)", text, re.MULTILINE)) <= set(targets)


def test_the_reference_has_every_command():
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `([a-z]+)[ `]", reference, re.MULTILINE)) >= set(_COMMANDS)

"""No command and no `save` method loses anything of the user's."""

import errno
import json
import os
import shutil
import signal
import stat
import sys
from pathlib import Path

import pytest

import pairzoo
from pairzoo import Run, UserError
from pairzoo.files import filling, replacing, write_text
from pairzoo.runs.export import Export
from pairzoo.runs.outputs import output_file

from support import ROOT, run_process, tiny, written

EXPORT = ROOT / "tests/runs/export-format-1/cross-encoder"
QUICK = {"trainer.max_epochs": 1}


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A run on `own.csv` and `extra.json`, a copy of it, and two more names for `own.csv`."""
    folder = tmp_path_factory.mktemp("home")
    own = tiny.pair_file(folder / "own.csv", "classification")
    shutil.copy(own, folder / "other.csv")
    extra = [{"a": f"x {n}", "b": f"y {n}", "label": ["same", "different"][n % 2]} for n in range(40)]
    options = QUICK | {"data.extra_train": str(written(folder / "extra.json", json.dumps(extra)))}
    shutil.copytree(pairzoo.train("overlap", own, out=folder / "run", options=options), folder / "unread")
    (folder / "soft.csv").symlink_to("own.csv")
    (folder / "hard.csv").hardlink_to(own)
    return folder


@pytest.mark.parametrize(
    "line",
    [
        "compare run --out own.csv",
        "compare . --out soft.csv",
        "compare run --per_run --out run/logs/metrics.csv",
        "compare run --out unread/README.md",
        "predict run other.csv --out own.csv",
        "predict run other.csv --out hard.csv",
        "predict run other.csv --out other.csv",
        "predict run other.csv --out run/predictions.jsonl",
        "explain run a b --out run/metrics.json",
        "explain run a b --out extra.json",
        "errors run --out run/../own.csv",
        "errors run --data other.csv --out other.csv",
        "errors run --out unread/predictions-dev.jsonl",
        "export run --out run/challenges",
        "train --model overlap --data own.csv --out run/checkpoints/inner",
    ],
)
def test_a_command_spares_its_inputs_their_data_and_every_run(line, home, cli, monkeypatch):
    monkeypatch.chdir(home)
    before = contents(home)
    assert line.split()[-1] in cli(*line.split(), code=2).err
    assert contents(home) == before


@pytest.mark.parametrize(
    ("make", "names"),
    [
        (pairzoo.compare, ["own.csv", "unread/README.md"]),
        (pairzoo.study_errors, ["own.csv", "unread/README.md"]),
        (lambda run: pairzoo.load(run).explain("a", "b"), ["unread/schema.json", "extra.json"]),
    ],
    ids=["compare", "errors", "explain"],
)
def test_a_save_method_spares_them_from_any_working_directory(make, names, home, monkeypatch, tmp_path):
    monkeypatch.chdir(home)
    result, before = make("run"), contents(home)
    monkeypatch.chdir(tmp_path)
    for name in names:
        with pytest.raises(UserError, match=name):
            result.save(home / name)
    assert contents(home) == before


def test_every_file_of_a_run_or_an_export_is_spared_but_not_the_users_beside_them(home):
    for folder in (shutil.copytree(home / "run", Path("run")), shutil.copytree(EXPORT, Path("export"))):
        for file in contents(folder):
            with pytest.raises(UserError, match=file.name):
                output_file(file, [file.suffix])
        assert output_file(written(folder / "mine.csv", "earlier"), [".csv"], [folder])
    assert output_file(written("overlap/mine.csv", "named like the matcher"), [".csv"], [home / "run"])
    written("config.yaml", "seed: 1")  # a project of the user's is no run
    assert output_file(written("predictions.jsonl", "earlier"), [".jsonl"])


def test_of_a_folder_of_data_the_splits_are_spared_and_of_a_benchmark_or_a_model_all(home):
    run = Run(shutil.copytree(home / "run", Path("run")))
    files = [written(name, "a,b\n") for name in ("data/train.csv", "benchmarks/quora/pairs.csv", "model/vocab.csv")]
    for data, file in zip(["data", "quora"], files, strict=False):
        run.config_file.write_text(f"data: {{name: {data}}}")
        with pytest.raises(UserError, match=file.name):
            output_file(file, [".csv"], [run])
        assert output_file(written("data/results.csv", ""), [".csv"], [run])
    with pytest.raises(UserError, match="vocab.csv"):
        output_file(files[2], [".csv"], ["hf:model"])


def test_a_link_is_followed_and_a_mode_is_kept(home, cli):
    target = written("elsewhere/private.csv", "earlier")
    target.chmod(0o600)
    Path("link.csv").symlink_to(target)
    cli("predict", home / "run", home / "other.csv", "--out", "link.csv")
    assert Path("link.csv").is_symlink()
    assert (len(target.read_text().splitlines()), stat.S_IMODE(target.stat().st_mode)) == (61, 0o600)
    assert list(target.parent.iterdir()) == [target]
    target.chmod(0o400)
    assert "link.csv" in cli("compare", home / "run", "--out", "link.csv", code=2).err


def test_a_pipe_and_a_mounted_file_are_written_in_place(monkeypatch):
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_text(Path("pipe"), "new")
        assert reader.read() == "new"

    def busy(*_):
        raise OSError(errno.EBUSY, "busy")

    monkeypatch.setattr(Path, "replace", busy)
    write_text(file := written("mounted", "old"), "new")
    assert file.read_text() == "new"


def test_an_export_fills_the_working_directory_and_the_folder_stays(home, cli, monkeypatch):
    Path("disk/lost+found").mkdir(parents=True)
    Path("disk").chmod(0o700)
    monkeypatch.chdir("disk")
    before = Path().stat()
    cli("export", home / "run", "--out", ".")
    assert (Path().stat().st_ino, Path().stat().st_mode) == (before.st_ino, before.st_mode)
    assert "label" in pairzoo.load(".").predict([("a", "b")])[0]
    assert not list(Path().glob(".*"))
    assert "own.csv" in cli("predict", ".", home / "other.csv", "--out", home / "own.csv", code=2).err


@pytest.mark.parametrize("exists", [False, True])
def test_the_draft_of_a_killed_process_goes_and_that_of_a_live_one_stays(exists):
    Path("out" if exists else "other").mkdir()
    script = """
import os, pathlib, pairzoo.files as files
with files.filling(pathlib.Path("out"), "") as folder, files.replacing(pathlib.Path("it.csv")) as file:
    (folder / "big").touch(), os.kill(os.getpid(), 9)
"""
    run_process(sys.executable, "-c", script, code=-signal.SIGKILL)
    assert len(list(Path().rglob(".*"))) == 2
    with replacing(Path("it.csv")) as draft:
        draft.write_text("whole")
        with filling(Path("out"), "big") as folder:
            (folder / "big").touch()
    assert contents(".") == {Path("it.csv"): b"whole", Path("out/big"): b""}
    assert not list(Path().rglob(".*"))


def test_any_changed_value_in_export_json_is_damage_but_another_layout_is_not():
    export = Export(shutil.copytree(EXPORT, Path("out")))
    manifest = json.loads(export.manifest_file.read_text())
    export.write(
        {key: x for key, x in manifest.items() if key != "format"} | {"task": manifest["task"] | {"threshold": 0.25}}
    )
    whole = export.manifest_file.read_text()
    export.manifest_file.write_text(json.dumps(json.loads(whole), sort_keys=True))
    assert export.read()["task"]["threshold"] == 0.25
    for old, new in [("0.25", "0.75"), ('"format": 2', '"format": 1'), ("own_checksum", "own_checksun")]:
        export.manifest_file.write_text(whole.replace(old, new))
        with pytest.raises(UserError, match="export.json"):
            pairzoo.load(export.path)

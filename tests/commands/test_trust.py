"""A file imports no code but Lightning's and our own, unless the command line allows it."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import yaml

import pairzoo
from pairzoo.options import typed_options

from support import ROOT, written

OVERLAP = ["--model", "overlap", "--data", "probe"]
LAMBDA = "lightning.pytorch.callbacks.LambdaCallback"


@pytest.fixture(autouse=True)
def _stranger(monkeypatch, tmp_path):
    written("stranger.py", "import lightning\nclass Hook(lightning.Callback): pass\ndef hook(*_): pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("stranger", None)


def config(options):
    return written("config.yaml", yaml.safe_dump(options))


@pytest.mark.parametrize(
    "trainer",
    [
        {"callbacks": [{"class_path": "stranger.Hook"}]},
        {"callbacks": "stranger.Hook"},
        {"callbacks+": ["stranger.Hook"]},
        {"callbacks": json.dumps([{"class_path": "stranger.Hook"}])},
        {"callbacks": {"class_path": LAMBDA, "init_args": {"on_fit_start": "stranger.hook"}}},
        {"strategy": json.dumps({"class_path": "stranger.Hook"})},  # which may also be a plain string
        {"strategy": '{"class_path": "stranger\\u002eHook"}'},
        {"callbacks": "[{class_path: stranger.Hook}]"},
    ],
)
def test_no_spelling_imports_a_strangers_code(trainer, cli):
    error = cli("train", *OVERLAP, "--config", config({"trainer": trainer}), "--print_config", code=2).err
    assert "names the code stranger." in error
    assert "--trust_code" in error
    assert "stranger" not in sys.modules


def test_lightnings_classes_and_ours_need_no_flag_nor_does_the_command_line(cli):
    known = [{"class_path": name} for name in ("ModelSummary", "pairzoo.training.fitting.Throughput")]
    words = ["train", *OVERLAP, "--config", config({"trainer": {"callbacks": known}}), "--print_config"]
    shown = yaml.safe_load(cli(*words, "--trainer.callbacks+", "stranger.Hook").out)["trainer"]["callbacks"]
    assert [x["class_path"].partition(".")[0] for x in shown] == ["lightning", "pairzoo", "stranger"]


def test_only_the_user_can_give_the_flag(cli):
    run = shutil.copytree(ROOT / "tests/runs/format-1-unfinished/decatt", Path("run"))
    stored = (run / "config.yaml").read_text().replace("callbacks: null", "callbacks: [{class_path: stranger.Hook}]")
    written("run/config.yaml", f"trust_code: true\n{stored}")
    cli("train", "--resume", run, code=2)
    written("run/config.yaml", stored)
    with pytest.raises(pairzoo.UserError, match="trust_code=True"):
        pairzoo.train(resume=run)
    assert "stranger" not in sys.modules
    assert "stranger.Hook" in cli("train", "--resume", run, "--trust_code", "--print_config").out


def test_the_options_of_a_loaded_run_are_held_to_the_same_rule():
    class Takes:
        def __init__(self, kind: type = dict) -> None: ...

    assert typed_options(Takes, "model", {}, {}) == {"kind": dict}
    with pytest.raises(pairzoo.UserError, match=r"names the code stranger\.Hook"):
        typed_options(Takes, "model", {}, {"model.kind": "stranger.Hook"})
    assert "stranger" not in sys.modules


@pytest.mark.parametrize(
    ("parameters", "command"),
    [
        ({"trainer.callbacks": "stranger.Hook"}, []),
        ({"trainer.callbacks": "stranger.Hook", "trust_code": True}, []),
        ({}, ["--trust_code", "--trainer.callbacks", "stranger.Hook"]),
        ({"model": "stranger.py"}, []),
    ],
)
def test_a_sweep_file_is_a_config_too(parameters, command, cli):
    values = {key: {"value": x} for key, x in ({"model": "overlap", "data": "probe"} | parameters).items()}
    file = config({"method": "grid", "parameters": values, "command": ["train", *command]})
    assert "trust_code" in cli("sweep", file, code=2).err
    assert "stranger" not in sys.modules
    assert not Path("lightning_logs").exists()


@pytest.mark.parametrize("allowing", ["--trust_code", "--trainer.callbacks=stranger.Hook"])
def test_the_command_line_of_a_sweep_can_allow_code(allowing, cli):
    file = config({"method": "grid", "parameters": {"trainer.callbacks": {"value": "stranger.Hook"}}})
    assert allowing in cli("sweep", file, *OVERLAP, allowing, "--dry_run").out


def test_a_path_through_lightning_to_other_code_is_refused(cli):
    hook = {"class_path": LAMBDA, "init_args": {"on_fit_start": "lightning.pytorch.trainer.trainer.os.abort"}}
    assert "--trust_code" in cli("train", *OVERLAP, "--config", config({"trainer": {"callbacks": hook}}), code=2).err


def test_a_text_that_looks_like_an_import_path_is_no_code(cli):
    words = ["train", *OVERLAP, "--config", config({"wandb": {"project": "stranger.Hook"}}), "--print_config"]
    assert yaml.safe_load(cli(*words).out)["wandb"]["project"] == "stranger.Hook"

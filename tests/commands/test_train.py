import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from lightning.pytorch import Callback

import pairzoo
from pairzoo import Run, UserError, catalog
from pairzoo.testing import check_matcher
from pairzoo.training.config import resolve
from pairzoo.training.experiment import Experiment
from pairzoo.training.request import Request

from support import ROOT, json_lines, run_process, tiny, written
from support.faulty_matcher import Faulty

PROBE = ["--data", "probe", "--data.limit", "24"]


def test_a_run_holds_what_the_interface_promises(cli, tiny_bert):
    result = cli("train", "--model", "isg", *PROBE, f"--model.encoder={tiny_bert}", "--seed", 3, "--data.max_words", 8)
    run = Run(Path("lightning_logs/isg-probe/version_0"))
    record = run.metrics
    assert [record[key] for key in ("format", "model", "data", "preset", "seed")] == [1, "isg", "probe", "small", 3]
    assert record["pairs"]["test"] == 24
    assert record["partial"]
    assert 0 < record["statistics"]["test"]["density"] < 1
    assert re.match(r"isg on probe \(synthetic\), preset small", result.err)
    assert f"train: 24 pairs, {record['protocol']['cut']['train']} cut" in result.err
    assert all(
        part in result.out for part in (f"{record['test']['accuracy']:.4f}", "Example test predictions", "passive")
    )
    assert "Epoch" not in result.out
    gold = cli("data", *PROBE, "--dump", "test").rows
    assert [row["id"] for row in json_lines(run.predictions_file())] == [row["id"] for row in gold]
    assert torch.load(run.best_checkpoint, weights_only=True)["state_dict"]


@pytest.mark.parametrize("name", ["isg", "mpwim"])
def test_the_same_seed_gives_the_same_run_and_its_config_repeats_it(name, tiny_bert, tiny_vectors, pair_files):
    options = {"model": tiny.options(name, tiny_bert, tiny_vectors), "trainer.max_epochs": 2}
    first = pairzoo.train(name, pair_files["similarity"], seed=1, options=options)
    again, other = pairzoo.train(config=first.config_file), pairzoo.train(config=first.config_file, seed=2)
    assert again.path.name == "version_1"
    assert again.metrics["test"] == first.metrics["test"] != other.metrics["test"]
    assert again.predictions_file().read_text() == first.predictions_file().read_text()


@pytest.mark.parametrize(
    ("name", "preset", "has_dropout"),
    [("isg", "paper", True), ("isg", "small", False), ("cross-encoder", "small", False), ("pwim", "small", False)],
)
def test_the_encoder_has_its_recipes_dropout_in_every_training_step(name, preset, has_dropout, tiny_bert, pair_files):
    """Dropout lowers the cosines that a matcher learns from, and not those that it is scored on."""
    varies = []

    class Watch(Callback):
        def on_train_batch_start(self, trainer, matcher, batch, _):
            varies.append(not torch.equal(matcher.encoder(batch).a, matcher.encoder(batch).a))

    options = {"model": name, "data": str(pair_files["ranking"]), "preset": preset, "model.encoder": tiny_bert}
    config = resolve(Request.of(options | {"trainer.max_epochs": "2", "data.batch_size": "32"}))
    config.trainer_options["callbacks"] = [Watch()]
    Experiment(config).run()
    assert varies == [has_dropout] * 4


def test_dev_chooses_the_checkpoint_and_stops_training(cli):
    """Dev's labels are the opposite of train's, so training only makes it worse."""
    for split, (like, unlike) in {"train": (5, 1.5), "dev": (1.5, 5), "test": (5, 1.5)}.items():
        rows = [f"a b c {n},{'a b c'[: n % 6]} {split},{like if n % 6 > 3 else unlike}\n" for n in range(30)]
        written(f"mine/{split}.csv", "a,b,score\n" + "".join(rows))
    options = ["--trainer.max_epochs", 50, "--trainer.patience", 2, "--optimizer.schedule", "constant", "--out", "run"]
    shown = re.findall(r"dev pearson (\S+),", cli("train", "--model", "overlap", "--data", "mine", *options).err)
    record = Run(Path("run")).metrics
    assert record["protocol"]["epochs"] == record["protocol"]["best_epoch"] + 2 == len(shown)
    assert record["dev"]["pearson"] == pytest.approx(max(map(float, shown)), abs=1e-4)


def test_recipes_layer_as_model_then_data_then_file_then_command_line(cli):
    def epochs(*more):
        return re.search(r"max_epochs: (\d+)", cli("train", "--model", "isg", "--print_config", *more).out)[1]

    config = written("c.yaml", "trainer:\n  max_epochs: 8\n")
    assert epochs("--data", "probe", "--preset", "paper") == "5"
    assert epochs("--data", "probe") == "1"
    assert epochs("--data", "probe", "--config", config) == "8"
    assert epochs("--data", "probe", "--trainer.max_epochs=9", "--config", config) == "9"


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ("--model mpwin --data probe", "mpwim"),
        ("--model isg --data snil", "snli"),
        ("--model isg --data probe --model.alpah 1", "--model.alpha"),
        ("--model isg --data probe --max_epochs 1", "--trainer.max_epochs"),
        ("--model isg --data probe --model.alpha high", "model.alpha"),
        ("--model isg --data probe --model.alpha 2", "--model.alpha"),
        ("--model isg --data probe --preset tiny", "tiny"),
        ("--model isg --data probe --data.batch_size 0", "--data.batch_size"),
        ("--model isg --data probe --trainer.accumulate_grad_batches 0", "--trainer.accumulate_grad_batches"),
        ("--model isg --data probe --trainer.patience -1", "--trainer.patience"),
        ("--model isg --data probe --trainer.checkpoint_minutes .nan", "--trainer.checkpoint_minutes"),
        ("--model isg --data probe --trainer.precision 12", "precision"),
        ("--model isg --data probe --seed", "--seed"),
        ("--model isg", "--data"),
        ("--model overlap --data probe --seeds 0,4294967296", "4294967296"),
        ("--config nowhere.yaml", "nowhere.yaml"),
    ],
)
def test_a_mistake_exits_2_with_its_remedy_and_leaves_no_run(words, remedy, cli):
    assert remedy in cli("train", *words.split(), code=2).err
    assert not Path("lightning_logs").exists()


def test_a_folder_with_other_files_is_never_written_to(cli):
    notes = written("mine/notes.txt", "keep")
    assert "mine" in cli("train", "--model", "overlap", *PROBE, "--out", "mine", code=2).err
    assert list(notes.parent.iterdir()) == [notes]


def test_a_later_seeds_folder_is_checked_before_the_first_seed_trains(cli):
    notes = written("mine/seed_1/notes.txt", "keep")
    assert "seed_1" in cli("train", "--model", "overlap", *PROBE, "--seeds", "0,1", "--out", "mine", code=2).err
    assert list(Path("mine").absolute().iterdir()) == [notes.parent]


def test_a_run_goes_through_a_link_into_a_new_disk(cli):
    Path("disk/lost+found").mkdir(parents=True)
    Path("link").symlink_to("disk")
    cli("train", "--model", "overlap", *PROBE, "--trainer.max_epochs", 1, "--out", "link")
    assert Run(Path("disk")).is_finished


def how_to_code():
    return re.search(r"```python\n(.*?)```", (ROOT / "docs/extend.md").read_text(), re.DOTALL)[1]


def test_the_how_tos_matcher_is_short_and_works(cli, pair_files, tiny_vectors):
    assert len(how_to_code().splitlines()) < 40
    file = written("aligned.py", how_to_code())
    check_matcher(file, encoder=tiny_vectors)
    options = ["--model.encoder", tiny_vectors, "--trainer.max_epochs", 1, "--trainer.log_every_n_steps", 1]
    for kind in tiny.KINDS:
        cli("train", "--model", file, "--data", pair_files[kind], *options, "--out", kind)
        assert "train/loss_entropy" in Path(kind, "logs/metrics.csv").read_text()
    assert "aligned.py" in cli("train", "--config", "ranking/config.yaml", code=2).err


def test_a_file_in_models_is_all_it_takes(cli, tmp_path, monkeypatch, tiny_vectors):
    import pairzoo.models

    copy = shutil.copytree(ROOT / "models", tmp_path / "models")
    (copy / "my_idea.py").write_text(how_to_code())
    monkeypatch.setattr(pairzoo.models, "__path__", [str(copy)])
    monkeypatch.setattr(pairzoo.models.__spec__.loader, "path", str(copy / "__init__.py"))
    assert "my-idea" in catalog.matchers()
    cli("train", "--model", "my-idea", *PROBE, "--model.encoder", tiny_vectors, "--trainer.max_epochs", 1)
    assert Run(Path("lightning_logs/my-idea-probe/version_0")).metrics["model"] == "my-idea"


def test_make_passes_its_variables_on():
    command = [
        "make",
        "-n",
        "-o",
        ".venv/.ready",
        "-C",
        ROOT,
        "experiment",
        "MODEL=esim",
        "DATA=my pairs.csv",
        "SEED=2",
    ]
    shown = run_process(*command, "PRESET=paper", "ARGS=--trainer.devices 4").out
    assert re.search(r"--model 'esim' --data 'my pairs.csv'[\s\\]+--seed 2 --preset paper --trainer.devices 4", shown)


def test_the_help_fits_a_screen_or_two_and_all_gives_the_rest(cli):
    usual, whole = (cli("train", "--model", "isg", "--data", "sick", "--help", *more).out for more in ([], ["all"]))
    assert len(usual.splitlines()) <= 110
    assert all(option in usual for option in ("--model.alpha 0.8", "--optimizer.name adamw", "--trainer.devices"))
    assert ("--trainer.profiler" in usual, "--trainer.profiler" in whole) == (False, True)


def test_python_takes_a_class_and_numpy_scalars(pair_files):
    options = {"trainer.max_epochs": np.int64(1), "optimizer.lr": np.float32(0.1), "trainer.keep_last": np.True_}
    run = pairzoo.train(Faulty, pair_files["similarity"], seed=np.uint8(2), options=options)
    assert run.path == Path("lightning_logs/Faulty-similarity/version_0")
    assert (run.record.seed, run.record.changes) == (2, {"optimizer.lr": 0.1, "trainer.max_epochs": 1})
    assert "keep_last: true" in run.config_file.read_text()
    rows = pairzoo.load(run).predict([("A dog eats", "A cat")])
    assert pairzoo.load(run, model=ROOT / "tests/support/faulty_matcher.py").predict([("A dog eats", "A cat")]) == rows
    assert catalog.matcher_name(catalog.matcher_class("cross-encoder")) == "cross-encoder"
    with pytest.raises(UserError, match="dict"):
        pairzoo.train(dict, "probe")
    with pytest.raises(UserError, match="trainer.callbacks"):
        pairzoo.train("isg", "probe", options={"trainer.callbacks": [Callback()]})


def test_an_option_that_lightning_refuses_only_once_it_has_the_data_exits_2(cli):
    error = cli("train", "--model", "overlap", *PROBE, "--trainer.val_check_interval", 999, code=2).err
    assert "val_check_interval" in error

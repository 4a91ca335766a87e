"""Matchers and data modules are standard Lightning modules: they work under a plain `Trainer`."""

import itertools
import json
import os
import sys
import threading
from dataclasses import replace
from pathlib import Path
from unittest import mock

import lightning as L
import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint

import pairzoo
from pairzoo import catalog
from pairzoo.datamodules.probe import Probe
from pairzoo.models.decatt import DecAtt
from pairzoo.models.overlap import Overlap
from pairzoo.optimization import Optimization

from support import run_process, tiny, written

QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}


@pytest.fixture(autouse=True)
def _own_global_seed():
    with mock.patch.dict(os.environ):
        yield


def fitted(model, data, *callbacks, **options):
    best = ModelCheckpoint(monitor="dev/main", mode="max", save_last=True)
    trainer = L.Trainer(callbacks=[best, *callbacks], **QUIET | {"max_epochs": 2} | options)
    trainer.fit(model, datamodule=data)
    return trainer, best


@pytest.mark.parametrize(("name", "kind"), list(zip(tiny.MATCHERS, itertools.cycle(tiny.KINDS))))
def test_every_matcher_fits_loads_validates_tests_and_predicts(name, kind, pair_files, tiny_bert, tiny_vectors):
    """The tasks take turns here, because test_zoo.py trains every matcher on all three."""
    data = catalog.data_module(str(pair_files[kind]), {})
    options = tiny.options(name, tiny_bert, tiny_vectors)
    model = tiny.matcher(name, data.task, inventory=data.schema.inventory, **options).train()
    model.optimization = Optimization(schedule="plateau")
    trainer, best = fitted(model, data, max_epochs=1)
    assert trainer.lr_scheduler_configs[0].scheduler.last_epoch == 1

    loaded = type(model).load_from_checkpoint(best.best_model_path)
    assert (loaded.schema, loaded.optimization, loaded.hparams) == (model.schema, model.optimization, model.hparams)
    (dev,) = trainer.validate(loaded, datamodule=data, verbose=False)
    assert dev["dev/main"] == dev[f"dev/{data.task.main_metric}"] == pytest.approx(best.best_model_score.item())
    (test,) = trainer.test(loaded, datamodule=data, verbose=False)
    rows = {row["id"]: row for batch in trainer.predict(loaded, datamodule=data) for row in batch}
    expected = data.task.metrics(data.pairs("test"), [rows.pop(pair.id) for pair in data.pairs("test")])
    assert not rows
    assert {name: test[f"test/{name}"] for name in expected} == pytest.approx(expected, abs=1e-6)


_PROGRAM = """
import json, sys
import lightning as L
from lightning.pytorch.callbacks import ModelCheckpoint
from pairzoo.datamodules.probe import Probe
from pairzoo.models.decatt import DecAtt
from pairzoo.optimization import Optimization

class Counted(L.Callback):
    rows = []
    def on_train_batch_start(self, trainer, module, batch, index):
        self.rows += batch.rows.tolist()

L.seed_everything(1)
data = Probe(limit=200)
model = DecAtt(data.schema, hidden=32)
model.optimization = Optimization(schedule="plateau")
best = ModelCheckpoint(monitor="dev/main", mode="max")
trainer = L.Trainer(max_epochs=3, callbacks=[best, Counted()], accelerator="cpu", devices=2)
trainer.fit(model, datamodule=data)
model = DecAtt.load_from_checkpoint(best.best_model_path)
scores = trainer.validate(model, datamodule=data)[0] | trainer.test(model, datamodule=data)[0]
ids = [row["id"] for batch in trainer.predict(model, datamodule=data) for row in batch]
with open(f"rank{trainer.global_rank}.json", "w") as file:
    json.dump({"scores": scores, "ids": ids, "trained": Counted.rows, "best": best.best_model_path}, file)
trainer.strategy.barrier()
"""


@pytest.mark.slow
def test_two_ranks_see_every_pair_once(loopback_ranks):
    run_process(sys.executable, written("program.py", _PROGRAM))
    first, second = (json.loads(Path(f"rank{rank}.json").read_text()) for rank in range(2))
    data, model, trainer = Probe(limit=200), DecAtt.load_from_checkpoint(first["best"]), L.Trainer(**QUIET)
    assert sorted(first["trained"] + second["trained"]) == sorted([*range(200)] * 3)
    assert sorted(first["ids"] + second["ids"]) == sorted(pair.id for pair in data.pairs("test"))
    alone = trainer.validate(model, datamodule=data)[0] | trainer.test(model, datamodule=data)[0]
    assert {"dev/accuracy", "test/accuracy", "hard/accuracy"} <= alone.keys()
    assert first["scores"] == second["scores"] == pytest.approx(alone)


def test_seed_everything_decides_the_weights_the_batches_and_dropout(tiny_vectors):
    def trained(seed):
        L.seed_everything(seed)
        data = Probe(limit=24, batch_size=8)
        model = DecAtt(data.schema, tiny_vectors, hidden=4)
        fitted(model, data)
        assert data.seed == model.seed == seed
        return torch.nn.utils.parameters_to_vector(model.parameters())

    assert torch.equal(trained(1), trained(1))
    assert not torch.equal(trained(1), trained(2))


def test_fit_resumes_from_lightnings_own_checkpoint(tiny_vectors):
    def trained(epochs, start=None):
        L.seed_everything(1)
        data = Probe(limit=24, batch_size=8)
        model = DecAtt(data.schema, tiny_vectors, hidden=4)
        model.optimization = Optimization(schedule="constant")
        trainer = L.Trainer(max_epochs=epochs, default_root_dir=f"{epochs}-{bool(start)}", **QUIET)
        trainer.fit(model, datamodule=data, ckpt_path=start)
        return torch.nn.utils.parameters_to_vector(model.parameters()), trainer.checkpoint_callback.best_model_path

    assert torch.equal(trained(3, start=trained(1)[1])[0], trained(3)[0])


def test_only_fit_changes_the_threshold_and_a_checkpoint_may_be_tested_on_other_data():
    class AfterSanityCheck(L.Callback):
        def on_train_start(self, trainer, module):
            assert module.schema.task.threshold == 0.5

    data = Probe(limit=40)
    model = Overlap(replace(data.schema, task=replace(data.task, select_on="max_f1")))
    trainer, best = fitted(model, data, AfterSanityCheck(), max_epochs=1)
    chosen = model.schema.task.threshold
    fresh = Overlap(data.schema)
    trainer.validate(fresh, datamodule=data, verbose=False)
    assert fresh.schema.task.threshold == 0.5 != chosen
    trainer.test(fresh, datamodule=Probe(limit=8), ckpt_path=best.best_model_path, verbose=False)
    assert fresh.schema.task.threshold == chosen


def test_one_data_module_serves_matchers_with_different_encoders_and_parses_once_for_each(tiny_vectors):
    data = Probe(limit=8)
    for model in (Overlap(data.schema), DecAtt(data.schema, tiny_vectors, hidden=4)):
        trainer, _ = fitted(model, data)
        built = data.datasets["dev"]
        assert "test/accuracy" in trainer.test(model, datamodule=data, verbose=False)[0]
        assert data.datasets["dev"] is built


def test_a_checkpoint_holds_plain_values_and_none_of_the_users_texts(pair_files):
    class WithPath(Overlap):
        def __init__(self, schema, notes=Path("notes.txt"), lock=threading.Lock(), sizes=(1, 2)):  # noqa: B008
            super().__init__(schema)

    rows = [{"a": f"Secret {n}", "b": f"Secret {n + n % 2}", "label": n % 2} for n in range(0, 200, 5)]
    data = catalog.data_module(catalog.IN_MEMORY, {}, rows)
    _, best = fitted(WithPath(data.schema), data)
    assert torch.load(best.best_model_path, weights_only=True)["hyper_parameters"] == {"sizes": (1, 2)}
    assert b"Secret" not in Path(best.best_model_path).read_bytes()


def test_a_runs_checkpoint_loads_as_lightnings_do(trained):
    run = trained("decatt")
    model, expected = DecAtt.load_from_checkpoint(run.best_checkpoint), pairzoo.load(run).matcher
    assert model.schema.task == expected.schema.task
    torch.testing.assert_close(model.state_dict(), expected.state_dict())


def test_pairzoo_train_still_scores_a_matcher_that_overrides_the_hooks(pair_files):
    code = """
from pairzoo.models import overlap
class Mine(overlap.Overlap):
    def on_validation_epoch_end(self):
        self.log("dev/twice", 2 * self.trainer.callback_metrics["dev/map"])
"""
    run = pairzoo.train(str(written("mine.py", code)), pair_files["ranking"], options={"trainer.max_epochs": 1})
    assert "dev/twice" in (run.path / "logs/metrics.csv").read_text()

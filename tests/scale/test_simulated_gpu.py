"""What only the simulated GPU can show: a step's work, that no code is fetched, and runs that change machines."""

import json
import shutil
import socket
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from lightning.pytorch import Trainer
from lightning.pytorch.utilities import move_data_to_device

import pairzoo
from pairzoo import MatcherOutput, recipes
from pairzoo.errors import Interrupted
from pairzoo.models.overlap import Overlap
from pairzoo.optimization import Optimization
from pairzoo.testing import batch_of, random_pairs

from support import signal_after, tiny

PAIRS = random_pairs([(5, 7), (9, 3), (1, 1)])
MACHINES = {"a card with bf16": (8, 0), "an older card": (7, 5), "a CPU": None}


@pytest.fixture
def small(tiny_bert, tiny_vectors):
    return lambda name, preset: tiny.matcher(name, preset=preset, **tiny.options(name, tiny_bert, tiny_vectors))


def waits_in_a_step(gpu, model, batch):
    with gpu() as work:
        model, batch = model.to("cuda").train(), move_data_to_device(batch, torch.device("cuda"))
        work.clear()
        sum(model.losses(model(batch), batch).values()).backward()
        return list(work.waits)


def test_it_sees_each_kind_of_wait(gpu):
    with gpu() as work:
        x = torch.arange(4, device="cuda:0")
        x[x], x.sum(), x.sort(), x.to("cuda")
        assert not work.waits
        x.nonzero(), x[x > 1], x.unique(), x.bincount(), x.tolist(), bool(x.any()), x.sum().item(), x.cpu()
        assert len(work.waits) == 8
    assert not torch.cuda.is_available()


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (lambda logits: logits + torch.zeros(logits.shape), "same device"),
        (lambda logits: logits * logits.detach().numpy().max(), "can't convert"),
        (lambda logits: logits + (logits.long().T @ logits.long()).sum(), "not implemented"),
        (lambda logits: torch.nn.GRU(2, 2, device="cuda:0").eval()(logits.float())[0], "training mode"),
    ],
)
def test_a_planted_fault_stops_a_run(fault, error, gpu, pair_files, monkeypatch):
    forward = Overlap.forward
    monkeypatch.setattr(Overlap, "forward", lambda *x: MatcherOutput({"x": fault(*forward(*x).logits.values())}))
    with gpu(), pytest.raises((RuntimeError, TypeError), match=error):
        pairzoo.train("overlap", pair_files["ranking"])


@pytest.mark.parametrize("preset", recipes.PRESETS)
@pytest.mark.parametrize("name", tiny.MATCHERS)
def test_a_step_waits_twice_at_most(name, preset, gpu, small):
    model = small(name, preset)
    waits = waits_in_a_step(gpu, model, batch_of(model, PAIRS, "abc"))
    assert len(waits) <= (0 if name == "mpwim" else 2), waits


@pytest.mark.parametrize("name", ["isg", "mpwim", "esim-tree"])
def test_a_batch_without_the_loaders_structures_scores_the_same_and_waits_more(name, gpu, small):
    model = small(name, "paper")
    batch = batch_of(model, PAIRS, "abc")
    bare = replace(batch, structures={})
    assert torch.equal(model(bare).probabilities, model(batch).probabilities)
    assert len(waits_in_a_step(gpu, model, bare)) > 2


@pytest.mark.parametrize("name", ["adamw", "rmsprop"])
@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
def test_an_optimisers_work_does_not_grow_with_the_number_of_parameters(name, precision, gpu):
    def operations(count):
        parameters = [torch.ones(3, device="cuda:0", requires_grad=True) for _ in range(count)]
        optimizer = Optimization(name, schedule="constant").configure([{"params": parameters}], trainer)["optimizer"]
        sum(parameters).sum().backward()
        optimizer.step()  # the first creates the state
        work.clear()
        optimizer.step()
        return work.operations.total()

    with gpu() as work:
        trainer = Trainer(precision=precision, gradient_clip_val=1, logger=False)
        assert 0 < operations(2) == operations(50) <= 8


@pytest.mark.parametrize("setting", [{}, {"attn_implementation": "kernels-community/flash-attn2"}])
def test_a_transformer_trains_and_predicts_without_fetching_code(setting, gpu, pair_files, tiny_bert, monkeypatch):
    def configure(folder):
        file = Path(folder, "config.json")
        file.write_text(json.dumps(json.loads(file.read_text()) | setting))

    attempts = []

    def refuse(*address, **_):
        attempts.append(address)
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    configure(shutil.copytree(tiny_bert, "bert"))
    with gpu():
        options = {"model.encoder": "bert", "trainer.max_epochs": 1}
        run = pairzoo.train("cross-encoder", pair_files["ranking"], options=options)
        configure(run.encoder_folder)
        matcher = pairzoo.load(run, "cuda")
        assert 0 < matcher.predict([("A dog", "A cat")])[0]["score"] < 1
    assert (attempts, matcher.matcher.word_encoder.model.use_kernels) == ([], False)


@pytest.mark.parametrize("way", ["--resume", "the same command"])
@pytest.mark.parametrize(
    ("first", "second"),
    [("a card with bf16", "a CPU"), ("a card with bf16", "an older card"), ("a CPU", "a card with bf16")],
)
def test_a_run_goes_on_on_another_machine(way, first, second, gpu, pair_files, tiny_bert):
    def on(machine):
        return gpu(MACHINES[machine]) if MACHINES[machine] else nullcontext()

    def train():
        options = {"model.encoder": tiny_bert, "trainer.max_epochs": 2, "data.batch_size": 24}
        return pairzoo.train("cross-encoder", pair_files["ranking"], options=options, out="run")

    with on(first), signal_after(steps=2), pytest.raises(Interrupted):
        train()
    with on(second):
        record = (pairzoo.train(resume="run") if way == "--resume" else train()).record
    assert (record.preset, record.epochs) == ("small" if first == "a CPU" else "paper", 2)
    assert record.hardware["device"] == ("cpu" if second == "a CPU" else "Simulated GPU")
    assert record.hardware["precision"] == ("bf16-mixed" if second == "a card with bf16" else "32-true")


def test_later_seeds_keep_the_preset_of_the_first(gpu, pair_files):
    arguments = {"model": "overlap", "data": pair_files["ranking"], "out": "runs", "options": {"trainer.max_epochs": 1}}
    with gpu():
        pairzoo.train(**arguments, seeds=[0])
    assert [run.record.preset for run in pairzoo.train(**arguments, seeds=[0, 1])] == ["paper", "paper"]

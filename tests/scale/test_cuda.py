"""On a CUDA GPU, with the CPU as the oracle. `--cuda --device cpu` rehearses these tests without one.

Without `--cuda`, those that are marked `simulated` run on the simulated GPU.
They need no spaCy, no wandb and no network. Those that go through pairzoo's options skip without jsonargparse.
"""

import copy
import importlib.util
import os
import warnings
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import torch
from lightning.pytorch import Trainer
from lightning.pytorch.utilities import move_data_to_device

import pairzoo
from pairzoo import Run, UserError, catalog
from pairzoo.errors import Interrupted
from pairzoo.inference.torch_backend import score
from pairzoo.testing import batch_of, random_pairs
from pairzoo.training import gpus

from support import PAIRZOO, faulty_training, run_process, signal_after, tiny

pytestmark = pytest.mark.cuda
simulated = pytest.mark.simulated
every_matcher = pytest.mark.parametrize("name", tiny.MATCHERS)
needs_options = pytest.mark.skipif(not importlib.util.find_spec("jsonargparse"), reason="needs jsonargparse")
needs_a_real_gpu = pytest.mark.skipif("config.getoption('device') != 'cuda'", reason="a CPU cannot stand in")
PAIRS = [("The dog eats the bread", "A dog eats bread"), ("Cat", "The tall woman sings in the old garden today")]


@pytest.fixture
def device(pytestconfig, request):
    with nullcontext() if pytestconfig.getoption("cuda") else request.getfixturevalue("gpu")():
        yield pytestconfig.getoption("device")


@pytest.fixture
def parses(pair_files):
    """A CoNLL-U file in the parser's place."""
    texts = [text for file in pair_files.values() for pair in tiny.pairs_in(file) for text in pair]
    return tiny.conllu(Path("parses.conllu").absolute(), [*texts, *(text for pair in PAIRS for text in pair)])


@pytest.fixture
def small(tiny_bert, tiny_vectors):
    def build(name, **options):
        return tiny.matcher(name, preset="paper", **tiny.options(name, tiny_bert, tiny_vectors) | options)

    return build


def batch_for(model):
    return move_data_to_device(batch_of(model, random_pairs([(5, 7), (9, 3), (1, 1)]), "abc"), model.device)


def step(model, half=None):
    """Probabilities and gradients, on the CPU."""
    batch = batch_for(model)
    with torch.autocast(model.device.type, half, enabled=half is not None):
        output = model(batch)
        loss = sum(model.losses(output, batch).values())
    loss.backward()
    return output.probabilities.cpu(), {k: p.grad.cpu() for k, p in model.named_parameters() if p.grad is not None}


def without_dropout(model):
    """cuDNN's recurrent layers have no gradient in eval mode."""
    for layer in model.modules():
        layer.training = isinstance(layer, torch.nn.RNNBase)
    return model


@simulated
@every_matcher
def test_outputs_and_gradients_are_the_cpus(name, small, device):
    model = without_dropout(small(name).double())
    on_gpu = copy.deepcopy(model).to(device)
    torch.testing.assert_close(step(on_gpu), step(model), atol=1e-6, rtol=1e-5)


@every_matcher
@pytest.mark.parametrize("half", [torch.bfloat16, torch.float16], ids=str)
def test_mixed_precision_stays_close(name, half, small, device):
    model = without_dropout(small(name)).to(device)
    (exact, _), (mixed, gradients) = step(copy.deepcopy(model)), step(model, half)
    torch.testing.assert_close(mixed, exact, atol=0.05, rtol=0)
    assert all(gradient.isfinite().all() for gradient in gradients.values())


@simulated
def test_an_lstm_stays_in_float32_under_autocast(small, device):
    model, dtypes = without_dropout(small("mpwim")).to(device), set()
    model.bilstm.layers[0].onward.register_forward_hook(lambda _, __, output: dtypes.add(output[0].dtype))
    step(model, torch.bfloat16)
    assert dtypes == {torch.float32}


@every_matcher
@pytest.mark.parametrize(
    ("precision", "kind"),
    [("32-true", "classification"), pytest.param("bf16-mixed", "similarity", marks=simulated), ("16-mixed", "ranking")],
)
def test_it_trains_and_then_scores_as_on_the_cpu(name, precision, kind, small, device, pair_files, parses):
    data = catalog.data_module(str(pair_files[kind]), {"parses": parses, "batch_size": 4})
    model = small(name, task=data.task, inventory=data.schema.inventory).train()
    before = copy.deepcopy(model.state_dict())
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    steps = 24 if precision == "16-mixed" else 2  # the loss scaler skips the first steps
    quiet |= {"num_sanity_val_steps": 0, "enable_model_summary": False}
    trainer = Trainer(accelerator=device, devices=1, precision=precision, max_steps=steps, gradient_clip_val=1, **quiet)
    trainer.fit(model, datamodule=data)
    assert any(not torch.equal(weights, before[key]) for key, weights in model.cpu().state_dict().items())
    on_cpu, on_gpu = (score(model.to(where), data.scoring_loader("test")).probabilities for where in ("cpu", device))
    torch.testing.assert_close(on_gpu, on_cpu, atol=1e-5, rtol=0)


def test_full_size_answers_depend_on_neither_device_nor_batch(small, device):
    model, pairs = small("mpwim", hidden=256), random_pairs([(5, 7), (9, 3), (1, 1), (20, 31)])
    exact = score(model, [batch_of(model, pairs)]).probabilities
    together = score(model.to(device), [batch_of(model, pairs)]).probabilities
    alone = np.concatenate([score(model, [batch_of(model, [pair])]).probabilities for pair in pairs])
    torch.testing.assert_close([together, alone], [exact, exact], atol=2e-6, rtol=0)


@needs_a_real_gpu
@pytest.mark.parametrize("name", ["isg", "mpwim"])
def test_a_step_waits_for_the_gpu_twice_at_most(name, small):
    model = small(name).cuda().train()
    batch = batch_for(model)
    step(model)  # libraries set themselves up in the first
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            sum(model.losses(model(batch), batch).values()).backward()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    waits = [f"{x.filename}:{x.lineno}" for x in caught if "called a synchronizing" in str(x.message)]
    assert len(waits) <= 2, waits


@simulated
@needs_options
@pytest.mark.parametrize("name", ["isg", "mpwim"])
def test_a_default_run_is_interrupted_resumed_and_used_to_predict(
    name, device, cli, pair_files, parses, tiny_bert, tiny_vectors
):
    options = {"model": tiny.options(name, tiny_bert, tiny_vectors), "trainer.max_epochs": 2, "data.parses": parses}
    options |= {"data.batch_size": 24, "trainer.devices": 1}
    with signal_after(steps=2), pytest.raises(Interrupted):
        pairzoo.train(name, pair_files["classification"], options=options, out="run")
    assert torch.load("run/checkpoints/last.ckpt", "cpu")["global_step"] == 2
    run = pairzoo.train(resume="run")
    assert run.record.epochs == 2
    hardware = run.metrics["hardware"]
    if device == "cuda":
        assert (hardware["device"], run.metrics["preset"]) == (torch.cuda.get_device_name(), "paper")
        assert hardware["precision"] == ("bf16-mixed" if gpus.have_bfloat16() else "32-true")
    scores = cli("evaluate", run.path, "--parses", parses, "--device", device, "--json").json
    assert scores["accuracy"] == pytest.approx(run.metrics["test"]["accuracy"])
    explain = ["explain", run.path, *PAIRS[0], "--parses", parses, "--device"]
    on_cpu, on_gpu = (torch.tensor(cli(*explain, where).json["alignment"]) for where in ("cpu", device))
    torch.testing.assert_close(on_gpu, on_cpu, atol=1e-5, rtol=1e-4)


@needs_options
def test_a_gpu_that_does_not_exist_is_refused(device, pair_files, parses):
    run = pairzoo.train("overlap", pair_files["ranking"], options={"data.parses": parses})
    with pytest.raises(UserError, match="Try cpu"):
        pairzoo.load(run, f"cuda:{torch.cuda.device_count()}", parses=parses)


@needs_options
@pytest.mark.parametrize("precision", ["32-true", "16-mixed"])
def test_it_resumes_after_a_signal(precision, cli, pair_files, parses):
    train = faulty_training(pair_files["similarity"], "--data.parses", parses, "--trainer.precision", precision)
    train += ["--trainer.devices", 1]
    cli(*train, "--out", "unbroken")
    run_process(*PAIRZOO, *train, "--out", "run", code=143, env=os.environ | {"FAULT": "SIGTERM 8"})
    assert "Resuming" in cli(*train, "--out", "run").err
    assert Run(Path("run")).metrics["test"] == pytest.approx(Run(Path("unbroken")).metrics["test"], abs=1e-4)


@needs_options
def test_all_visible_gpus_over_nccl_train_as_one_does(cli, pair_files, parses, monkeypatch, loopback_ranks):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", ",".join(os.environ.get("CUDA_VISIBLE_DEVICES", "0,1").split(",")[:2]))
    train = ["train", "--model", "overlap", "--data", pair_files["similarity"], "--data.parses", parses]
    train += ["--trainer.precision", "32-true", "--data.batch_size", 8]
    run_process(*PAIRZOO, *train, "--trainer.devices", 1, "--out", "alone")
    run_process(*PAIRZOO, *train, "--trainer.strategy", "ddp", "--out", "ranks")
    alone, ranks = (Run(Path(folder)).metrics for folder in ("alone", "ranks"))
    assert ranks["hardware"]["devices"] == (2 if torch.cuda.device_count() > 1 else 1)
    assert ranks["test"] == pytest.approx(alone["test"], abs=1e-4)


@needs_options
@needs_a_real_gpu
def test_a_full_gpu_gets_a_remedy(cli, pair_files, parses, tiny_vectors):
    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved() + 100 * 2**20  # enough for the check at the start, and not for this matcher
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.get_device_properties(0).total_memory)
    train = ["train", "--model", "sse", "--model.encoder", tiny_vectors, "--trainer.devices", 1]
    try:
        refusal = cli(*train, "--data", pair_files["similarity"], "--data.parses", parses, code=2)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "Halve --data.batch_size" in refusal.err

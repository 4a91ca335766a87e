"""Times the training of ISG and mPWIM with their `paper` recipes, on stored parses of the probe set.

The encoder has BERT-base's shape and the word vectors GloVe's width. Both are random, so nothing is downloaded.
"""

import gc
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback, Trainer

from pairzoo import PairBatch, UserError, catalog, recipes
from pairzoo.datamodules.probe import Probe
from pairzoo.optimization import Optimization
from pairzoo.output.console import note, silenced
from pairzoo.text.parse import Parse
from pairzoo.training import gpus

PARSES = Path(__file__).with_name("probe.conllu.gz")
"""spaCy's parses of the texts of `pairzoo data probe --data.limit 320`."""
LIMIT = 320

_PRECISIONS = {"fp32": "32-true", "bf16": "bf16-mixed"}


class _Clock(Callback):
    """Times the steps after the first fifth, and keeps the last loss."""

    def __init__(self, steps: int) -> None:
        self.warm_up = max(steps // 5, 1)
        self.steps = self.warm_up + steps
        self.pairs, self.started, self.seconds, self.loss = 0, 0.0, 0.0, 0.0

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: PairBatch, index: int) -> None:
        if trainer.global_step > self.warm_up:
            self.pairs += len(batch) * trainer.world_size
        if trainer.global_step in (self.warm_up, self.steps):
            if module.device.type == "cuda":
                torch.cuda.synchronize()
            self.started = self.started or time.perf_counter()
            self.seconds, self.loss = time.perf_counter() - self.started, outputs["loss"].item()


def measured(name: str, encoder: str, device: str, precision: str, steps: int, devices: int = 1) -> dict[str, Any]:
    """Train a matcher for some steps, and return its speed, its peak of GPU memory and its last loss.

    As in `pairzoo train`, the recipe's batch is divided among the devices.
    """
    recipe = recipes.options(name, "probe", "paper") | {"model.encoder": encoder}

    def options(group: str) -> dict[str, Any]:
        return {key.removeprefix(f"{group}."): value for key, value in recipe.items() if key.startswith(f"{group}.")}

    torch.manual_seed(0)
    data, clock, on_gpu = _probe(**options("data")), _Clock(steps), device == "cuda"
    matcher = catalog.matcher_class(name)(data.schema, **options("model"))
    matcher.optimization = Optimization(**options("optimizer"))
    trainer = Trainer(
        accelerator=device,
        devices=devices,
        use_distributed_sampler=False,
        precision=precision,  # type: ignore[arg-type]
        max_steps=clock.steps,
        gradient_clip_val=recipe["trainer.gradient_clip_val"],
        limit_val_batches=0,
        callbacks=[clock],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    gc.collect()  # the matcher before this one
    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
    with gpus.with_tf32() if on_gpu else nullcontext():
        trainer.fit(matcher, datamodule=data)
    found = {
        "pairs_per_second": round(clock.pairs / clock.seconds, 1),
        "peak_memory_mb": torch.cuda.max_memory_allocated() // 2**20 if on_gpu else None,
    }
    return found | ({"loss": round(clock.loss, 4)} if np.isfinite(clock.loss) else {"error": "The loss is not finite."})


def random_encoders(folder: Path, **bert_sizes: int) -> dict[str, str]:
    """Write a BERT and a vector file that know the probe's words, and return each matcher's `--model.encoder`."""
    from transformers import BertConfig, BertModel, BertTokenizer

    data = _probe()
    words = sorted({word.lower() for packed in data.parser.parse(data.texts()) for word in Parse.packed_words(packed)})
    pieces = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "'", "s", *words])
    BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}).save_pretrained(folder / "bert")
    BertModel(BertConfig(**bert_sizes)).save_pretrained(folder / "bert")
    table = np.random.default_rng(0).normal(0, 0.4, (len(words), 300))
    lines = (" ".join([word, *(f"{x:.4f}" for x in row)]) for word, row in zip(words, table, strict=True))
    (folder / "vectors.txt").write_text("\n".join(lines))
    return {"isg": str(folder / "bert"), "mpwim": str(folder / "vectors.txt")}


def _probe(**options: Any) -> Probe:
    return Probe(limit=LIMIT, parses=str(PARSES), arcs="tree", **options)


def _machine(device: str) -> Iterator[dict[str, Any]]:
    yield {"torch": torch.__version__, "cuda": torch.version.cuda}
    if device == "cuda":
        gpus.require_working([0])
        yield {"device": torch.cuda.get_device_name(), "gpus": torch.cuda.device_count()}
    else:
        yield {"device": "CPU"}


def _results(device: str, devices: int, steps: int) -> Iterator[dict[str, Any]]:
    try:
        yield from _machine(device) if devices == 1 else ()
    except UserError as error:
        yield {"error": str(error)}
        return
    with tempfile.TemporaryDirectory() as folder:
        for name, encoder in random_encoders(Path(folder)).items():
            for short, precision in _PRECISIONS.items():
                if short == "bf16" and device == "cuda" and not gpus.have_bfloat16():
                    yield {f"{name}/{short}/skipped": "This GPU has no bfloat16."}
                    continue
                note(f"Training {name} in {short}")
                with silenced():
                    found = measured(name, encoder, device, precision, steps, devices)
                yield {f"{name}/{short}/{key}": value for key, value in found.items()}


if __name__ == "__main__":
    is_first_rank = os.environ.get("LOCAL_RANK", "0") == "0"  # Lightning runs this module again for each device
    with Path(sys.argv[4] if is_first_rank else os.devnull).open("w", buffering=1) as file:  # a crash keeps each line
        for result in _results(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])):
            print(json.dumps(result), file=file)

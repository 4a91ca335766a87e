"""What a reader needs in order to trust a run's figures: versions, hardware and the data's state."""

import ast
import hashlib
import importlib.metadata
import importlib.util
import inspect
import os
import platform
import re
import sys
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Trainer

from .. import __version__
from ..data.module import PairDataModule
from ..matcher import Matcher

# Encoders whose own training data holds a benchmark or its kind of task, by a part of their name.
_SEEN_BY_ENCODER = {
    "sentence-transformers/all-": ({"snli", "quora"}, "was itself trained on pairs from this benchmark"),
    "ms-marco": ({"wikiqa", "trecqa"}, "was itself trained to rank passages for questions"),
}


def caveats(data: PairDataModule, matcher: Matcher) -> list[str]:
    """Sentences that belong beside every figure of this run."""
    found = [f"{data.name} is synthetic: generated from a grammar."] if data.synthetic else []
    found += [
        f"Partial data: {name} has {len(data.pairs(name)):,} pairs, not the full {size:,}."
        for name, size in data.partial_splits().items()
    ]
    if data.random_syntax:
        found.append("A control: the trees, tags and entity types are random.")
    if (lists := data.candidate_lists) and lists.unused:
        found.append(f"The ranking loss leaves out {lists.unused:,} training pairs: their question has one label only.")
    return found + encoder_caveats(matcher.word_encoder.name if matcher.word_encoder else "", data.name)


def encoder_caveats(encoder: str, data: str) -> list[str]:
    seen = (what for family, (names, what) in _SEEN_BY_ENCODER.items() if family in encoder and data in names)
    return [f"The encoder {encoder} {what}." for what in seen]


def parameters(matcher: Matcher) -> int:
    return sum(parameter.numel() for parameter in matcher.parameters())


def matcher_fingerprint(matcher: Matcher) -> str:
    """Of the matcher's code, and of all in `models/` that it draws on. Comments and layout do not count."""
    sources: dict[str, str] = {}
    waiting = {type(layer).__module__ for layer in matcher.modules()}
    while waiting:
        name = waiting.pop()
        if name.startswith("pairzoo.models.") and name not in sources:
            sources[name] = ast.unparse(ast.parse(inspect.getsource(sys.modules[name])))
            waiting |= {
                x.__module__ for x in vars(sys.modules[name]).values() if inspect.isfunction(x) or inspect.isclass(x)
            }
    return hashlib.sha256("".join(sorted(sources.values())).encode()).hexdigest()[:16]


def versions() -> dict[str, str]:
    packages = ("torch", "lightning", "transformers", "torch-geometric", "spacy")
    return {
        "pairzoo": __version__,
        "python": platform.python_version(),
        **{package: importlib.metadata.version(package) for package in packages if _is_installed(package)},
    }


def _is_installed(package: str) -> bool:
    """A run on CoNLL-U parses needs no spaCy."""
    return importlib.util.find_spec(package.replace("-", "_")) is not None


def hardware(trainer: Trainer) -> dict[str, Any]:
    device = trainer.strategy.root_device
    return {
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "devices": trainer.world_size,
        "precision": trainer.precision,
        "processor": _processor(),
        "cores": os.cpu_count(),
        "threads": torch.get_num_threads(),
        "peak_memory_mb": peak_memory_mb(),
    }


def peak_memory_mb() -> int | None:
    """Of this process, in main memory."""
    if sys.platform == "win32":
        return None
    if (status := Path("/proc/self/status")).exists() and (peak := re.search(r"VmHWM:\s*(\d+)", status.read_text())):
        return int(peak[1]) // 2**10  # Linux's getrusage counts the parent's peak too
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10)


def _processor() -> str:
    """With its family and model, since a virtual machine gives processors of very different speeds one name."""
    info = Path("/proc/cpuinfo")
    found = dict(re.findall(r"^(.+?)\t+: (.*)", info.read_text() if info.exists() else "", re.MULTILINE))
    name = found.get("model name") or platform.processor() or platform.machine()
    family, model = found.get("cpu family"), found.get("model")
    return f"{name} (family {family}, model {model})" if family and model else name

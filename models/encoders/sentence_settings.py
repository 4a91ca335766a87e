"""This module reads what sentence-transformers' files add to a model: a prompt, pooling, and layers after that."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pairzoo.errors import require
from pairzoo.io.hub import model_file, model_path

_KEY = "pairzoo_sentences"  # in a saved configuration, where it stands in for those files
_OLD_POOLING_NAMES = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max"}
_ACTIVATIONS = {cls.__name__: cls for cls in (nn.Identity, nn.Tanh, nn.ReLU, nn.GELU, nn.SiLU, nn.Sigmoid)}
_DENSE_KEYS = {"in_features", "out_features", "bias", "activation_function", "module_input_name", "module_output_name"}


@dataclass
class SentenceSettings:
    """The settings of a sentence-transformers model. The defaults are those of a plain transformer."""

    prompt: str = ""
    lowers: bool = False
    layers: list[dict[str, Any]] = field(default_factory=list)
    """The layers after pooling, in order. Each has a `kind`, which is Dense or Normalize, and its own settings."""
    width: int | None = None
    """How many of an embedding's numbers are kept, or None for all."""
    similarity: str = "cosine"

    @classmethod
    def published(cls, name: str, modules: set[str]) -> "SentenceSettings":
        """Read a model's files, and raise a `UserError` if it has other kinds of module than these."""
        general = model_file(name, "config_sentence_transformers.json") or {}
        others = sorted({kind for kind, _ in _modules(name)} - modules)
        require(not others, f"{name} uses {', '.join(others)}, which pairzoo lacks. Choose another model.")
        similarity = general.get("similarity_fn_name") or "cosine"
        layers = [_layer(name, kind, path) for kind, path in _modules(name) if kind in ("Dense", "Normalize")]
        while similarity == "cosine" and layers and layers[-1]["kind"] == "Normalize":  # the cosine does that itself
            layers.pop()
        return cls(
            prompt=(general.get("prompts") or {}).get(general.get("default_prompt_name")) or "",
            lowers=bool((model_file(name, "sentence_bert_config.json") or {}).get("do_lower_case")),
            layers=layers,
            width=general.get("truncate_dim"),
            similarity=similarity,
        )

    @classmethod
    def stored_in(cls, config: Any) -> "SentenceSettings":
        return cls(**getattr(config, _KEY, {}))

    def store_in(self, config: Any) -> None:
        setattr(config, _KEY, asdict(self))

    def built_layers(self, weights_from: str | None) -> nn.Sequential:
        """Return `layers` as modules. Their weights are those of the named model, or random."""
        return nn.Sequential(*(_Dense(x, weights_from) if x["kind"] == "Dense" else _Normalize() for x in self.layers))


class _Dense(nn.Module):
    def __init__(self, settings: dict[str, Any], weights_from: str | None) -> None:
        from safetensors.torch import load_file

        super().__init__()
        self.linear = nn.Linear(settings["in_features"], settings["out_features"], settings.get("bias", True))
        self.activation = _ACTIVATIONS[settings["activation"]]()
        if weights_from is None:
            return
        if file := model_path(weights_from, f"{settings['path']}/model.safetensors"):
            self.load_state_dict(load_file(file))
        else:
            file = model_path(weights_from, f"{settings['path']}/pytorch_model.bin")
            require(bool(file), f"{weights_from} has no weights in {settings['path']}. Copy the whole model again.")
            self.load_state_dict(torch.load(Path(str(file)), "cpu", weights_only=True))

    def forward(self, x: Tensor) -> Tensor:
        return self.activation(self.linear(x))


class _Normalize(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return F.normalize(x)


def published_pooling(name: str, has_prompt: bool) -> str:
    """Return the pooling that a model's files name, or `mean` if it has no such files."""
    path = dict(_modules(name)).get("Pooling")
    stored = {"pooling_mode": "mean"} if path is None else model_file(name, f"{path}/config.json") or {}
    old = [key.removeprefix("pooling_mode_") for key, x in stored.items() if "pooling_mode_" in key and x]
    pooling = str(stored.get("pooling_mode") or "+".join(_OLD_POOLING_NAMES.get(key, key) for key in old))
    if has_prompt and not stored.get("include_prompt", True):
        pooling += " without the prompt"
    require(
        pooling in _OLD_POOLING_NAMES.values(),
        f"{name} uses the pooling {pooling!r}, which pairzoo lacks. Choose a model that pools by cls, mean or max.",
    )
    return pooling


def _modules(name: str) -> list[tuple[str, str]]:
    """Return the kind and the folder of each module."""
    return [(x["type"].rpartition(".")[2], x["path"]) for x in model_file(name, "modules.json") or []]


def _layer(name: str, kind: str, path: str) -> dict[str, Any]:
    if kind == "Normalize":
        return {"kind": kind}
    stored = model_file(name, f"{path}/config.json") or {}
    activation = str(stored.get("activation_function")).rpartition(".")[2]
    require(
        activation in _ACTIVATIONS and not any(x for key, x in stored.items() if key not in _DENSE_KEYS),
        f"{name} uses a kind of Dense layer that pairzoo lacks, in {path}. Choose another model.",
    )
    return stored | {"kind": kind, "path": path, "activation": activation}

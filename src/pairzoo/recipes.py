"""Reads recipes. A recipe is a file `experiments/recipes/<matcher>.yaml` with a matcher's training options."""

from functools import cache
from importlib import resources
from typing import Any

import yaml

from .records import Options

PRESETS = {
    "paper": "The published recipe. The default where there is a CUDA GPU.",
    "small": "Tuned for a laptop's CPU. The default elsewhere.",
}

AUTO = "auto"
"""The name that stands for one of the recipes below: the first of a pair for English, and the second for other text."""
AUTO_RANKING = ("auto-reranker", "auto-multilingual-reranker")
AUTO_OTHER = ("auto-nli", "auto-multilingual")


def options(model: str, data: str, preset: str, encoder: object = None) -> Options:
    """Return the recipe's options for this matcher, data set and preset, and for an `encoder` that the user chose.

    A recipe overrides the recipes that it extends. Their `on_data` sections for this data set are applied afterwards,
    in the same order. Within each section, the preset's options override those under `all`. Last come the sections
    `over_static` or `over_transformer`, by the kind of `encoder`. Each has the same form as a whole recipe.
    """
    own = [_load(name) for name in lineage(model)]
    merged = _merged(own, data, preset)
    if encoder:
        from .text.vectors import is_static  # it loads numpy, which listing the matchers does not need

        section = "over_static" if is_static(str(encoder)) else "over_transformer"
        merged |= _merged([recipe.get(section, {}) for recipe in own], data, preset)
    return merged


def published_as(name: str) -> str | None:
    """Return the matcher under whose name this recipe's published results are listed, or None.

    Only recipes that change nothing but the encoder and its training have one: `isg-bert-large` gives `isg`.
    """
    return _load(name).get("published_as")


def start(name: str) -> str | None:
    """Return the recipe's description of the trained model that it starts from, with its data and licence, or None."""
    return _load(name).get("start")


def only_changes_encoder(name: str) -> bool:
    """Return whether a recipe is another matcher over a different encoder, such as `isg-bert-large` or `auto-nli`."""
    return bool(published_as(name) or start(name))


def listed(name: str) -> dict[str, str | None]:
    """Return what `pairzoo list` says of a matcher: any of its `family`, what it `reads`, and its `parameters`."""
    return {key: value for ancestor in lineage(name) for key, value in _load(ancestor).get("listed", {}).items()}


def lineage(name: str) -> list[str]:
    """Return the names of the recipes that this one extends, the most distant first, followed by its own name."""
    parent = _load(name).get("extends")
    return [*lineage(parent), name] if parent else [name]


def descriptions() -> dict[str, str]:
    """Return the description of each variant: a recipe that gives a new name to a matcher with different options."""
    recipes = {name: _read(file) for name, file in _files().items()}
    return {name: recipe["description"] for name, recipe in recipes.items() if "description" in recipe}


def _merged(general: list[dict[str, Any]], data: str, preset: str) -> Options:
    specific = [recipe.get("on_data", {}).get(data, {}) for recipe in general]
    merged: Options = {}
    for layer in general + specific:
        merged |= layer.get("all", {}) | layer.get(preset, {})
    return merged


def _files() -> dict[str, Any]:
    folder = resources.files("pairzoo.experiments") / "recipes"
    return {file.name.removesuffix(".yaml"): file for file in folder.iterdir() if file.name.endswith(".yaml")}


def _load(name: str) -> dict[str, Any]:
    file = _files().get(name)
    return _read(file) if file else {}


def _read(file: Any) -> dict[str, Any]:
    return _parsed(file.read_text(encoding="utf-8")) or {}


@cache  # by content, so an edited recipe is read again
def _parsed(text: str) -> Any:
    return yaml.safe_load(text)

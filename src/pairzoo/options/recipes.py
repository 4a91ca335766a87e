"""Recipes: the options that a matcher trains with, from `experiments/recipes/<matcher>.yaml`."""

from importlib import resources
from typing import Any

import yaml

from ..runs.config import Options

PRESETS = {
    "paper": "The published recipe. The default where there is a CUDA GPU.",
    "small": "Tuned for a laptop's CPU. The default elsewhere.",
}


def options(model: str, data: str, preset: str) -> Options:
    """Layered: the matcher's recipe after those it extends, then the same for this data set."""
    general = [_load(name) for name in lineage(model)]
    specific = [recipe.get("on_data", {}).get(data, {}) for recipe in general]
    merged: Options = {}
    for layer in general + specific:
        merged |= layer.get("all", {}) | layer.get(preset, {})
    return merged


def data_with_recipes(model: str) -> set[str]:
    return {data for name in lineage(model) for data in _load(name).get("on_data", {})}


def published_as(name: str) -> str | None:
    """Return the matcher that this recipe is, if it changes only the encoder and how that trains."""
    return _load(name).get("published_as")


def lineage(name: str) -> list[str]:
    """The recipes that this one extends, farthest first, and then itself."""
    parent = _load(name).get("extends")
    return [*lineage(parent), name] if parent else [name]


def descriptions() -> dict[str, str]:
    """Of the variants: recipes that give a name to other options of an existing matcher."""
    recipes = {name: _load(name) for name in _files()}
    return {name: recipe["description"] for name, recipe in recipes.items() if "description" in recipe}


def _files() -> dict[str, Any]:
    folder = resources.files("pairzoo.experiments") / "recipes"
    return {file.name.removesuffix(".yaml"): file for file in folder.iterdir() if file.name.endswith(".yaml")}


def _load(name: str) -> dict[str, Any]:
    file = _files().get(name)
    return (file and yaml.safe_load(file.read_text(encoding="utf-8"))) or {}

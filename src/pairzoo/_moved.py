"""Keeps the import paths of earlier releases working. An old path gives a `DeprecationWarning` with the new one."""

import sys
import warnings
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

MODULES = {
    "catalog": "options.catalog",
    "comparing.arms": "comparing.groups",
    "comparing.resampling": "tasks.resampling",
    "console": "output.console",
    "drawing": "output.drawing",
    "experiments.recorded": "comparing.recorded",
    "folders": "system.folders",
    "markup": "output.markup",
    "models.encoders.vector_files": "features.vector_files",
    "models.encoders.vectors": "features.vectors",
    "read_only": "system.read_only",
    "recipes": "options.recipes",
    "training.config": "options.config",
    "training.model_card": "runs.model_card",
    "training.optimization": "optimization",
    "training.provenance": "runs.identity",
    "training.report": "runs.report",
    "training.request": "options.request",
    "training.scoring": "inference.scoring",
}

# For each current module: the names that it had, under this path or its old one, and where each of them is now.
_NAMES = {
    "comparing.groups": {"Arm": "comparing.groups.RunGroup", "arms_of": "comparing.groups.groups_of"},
    "comparing.ledger": {"processor_key": "runs.record.processor_key"},
    "comparing.recorded": {"System": "comparing.groups.RunGroup"},
    "explaining.explanation": {"Arc": "explaining.records.Arc"},
    "options.request": {
        "GROUPS": "runs.config.GROUPS",
        "recipe_of": "runs.config.without_runtime_options",
        **{name: f"runs.config.{name}" for name in ("flattened", "options_of", "read_yaml")},
    },
    "reading.labels": {name: f"tasks.labels.{name}" for name in ("NO_LABEL", "as_number", "normalised")},
    "runs": {name: f"system.folders.{name}" for name in ("write_json", "write_json_lines", "write_text")},
    "runs.identity": {
        "caveats": "runs.caveats.caveats",
        "encoder_caveats": "options.catalog.encoder_caveats",
        **{name: f"system.hardware.{name}" for name in ("hardware", "peak_memory_mb")},
    },
    "training.callbacks": {"DevScores": "training.callbacks.ScoresFirst"},
    "training.experiment": {"train": "training.api.train"},
    "training.ranks": {"highest": "training.ranks.max_across_ranks", "met": "training.ranks.launch_and_connect"},
}


class OldPaths:
    """An import hook that redirects the old paths in `MODULES`, and adds the old names in `_NAMES` to their modules."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        if package == "pairzoo" and module in MODULES:
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        spec: Any = PathFinder.find_spec(name, path) if package == "pairzoo" and module in _NAMES else None
        if spec is not None:
            spec.loader.create_module = partial(_with_old_names, _NAMES[module])
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = moved_module(module.__name__.removeprefix("pairzoo."))


def moved_module(old: str) -> ModuleType:
    """Import and return the module that was at `pairzoo.<old>`, with a `DeprecationWarning`."""
    warnings.warn(f"pairzoo.{old} has moved to pairzoo.{MODULES[old]}.", DeprecationWarning, stacklevel=3)
    return import_module(f"pairzoo.{MODULES[old]}")


def _with_old_names(names: dict[str, str], spec: ModuleSpec) -> ModuleType:
    def old_name(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module {spec.name!r} has no attribute {name!r}")
        warnings.warn(f"{spec.name}.{name} has moved to pairzoo.{names[name]}.", DeprecationWarning, stacklevel=2)
        home, _, new_name = names[name].rpartition(".")
        return getattr(import_module(f"pairzoo.{home}"), new_name)

    module = ModuleType(spec.name)
    vars(module)["__getattr__"] = old_name
    return module

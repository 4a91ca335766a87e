"""Expands a sweep file in Weights & Biases' format into a list of trials."""

import itertools
import math
import random
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from ..errors import UserError, nearest, require
from ..runs.config import read_yaml
from ..tasks.task import LOWER_IS_BETTER

Trial = dict[str, Any]

MAX_TRIALS = 100_000
_MOST_REPEATS = 10_000
_KEYS = "command description entity method metric name parameters program project run_cap".split()
_PARAMETER_KEYS = "distribution max min mu parameters probabilities q sigma value values".split()


@dataclass
class Sweep:
    """The trials of a sweep file, and the validation metric by which they are ranked."""

    name: str
    metric: str
    is_maximised: bool
    trials: list[Trial]
    fixed: list[str]
    """The arguments that the file's `command` passes to every trial."""
    is_search: bool
    """Whether the file looks for a best setting. A grid without a `metric` only lists runs, as an ablation does."""


def short_name(option: str) -> str:
    """Return an option's name, with `model` for `model.name` and `data` for `data.name`."""
    return option.removesuffix(".name") if option in ("model.name", "data.name") else option


def shipped() -> dict[str, Path]:
    """Return the paths of the sweep files in `experiments/sweeps/`, by name."""
    folder = Path(str(resources.files("pairzoo.experiments") / "sweeps"))
    return {file.stem: file for file in sorted(folder.glob("*.yaml"))}


def read_sweep(name: str, count: int | None = None, overridden: Collection[str] = ()) -> Sweep:
    """Read a sweep, given the path of its file or the name of one in `experiments/sweeps/`.

    `count` limits the number of trials, and overrides the file's `run_cap`. No two trials are the same, and they
    leave out the `overridden` options, to which the user gives other values.
    """
    known = shipped()
    path = Path(name).expanduser() if Path(name).expanduser().is_file() else known.get(name)
    if path is None:
        raise UserError(f"There is no sweep or file {name!r}.{nearest(name, known)} Known: {', '.join(known)}.")
    content = read_yaml(path)
    try:
        metric = content.get("metric", {})
        _check_keys(content, _KEYS)
        _check_keys(metric, ["goal", "name"])
        name, count = metric.get("name", "dev/main"), count or content.get("run_cap")
        goal = metric.get("goal", "minimize" if name.removeprefix("dev/") in LOWER_IS_BETTER else "maximize")
        require(goal in ("maximize", "minimize"), f"the goal is {goal}. Write maximize or minimize")
        require(name.startswith("dev/"), f"it optimises {name}, but only dev may choose. Use dev/main")
        command = [str(word) for word in content.get("command", [])]
        after_train = command[command.index("train") + 1 :] if "train" in command else []
        fixed = [word for word in after_train if not word.startswith("${")]
        specs = {key: x for key, x in _flat(content["parameters"]).items() if short_name(key) not in overridden}
        trials = _trials(content["method"], specs, count)
        require(bool(trials), f"`run_cap` must be 1 or more, not {count}")
        return Sweep(
            path.stem, name, goal == "maximize", trials, fixed, "metric" in content or content["method"] == "random"
        )
    except UserError as error:
        raise UserError(f"{path}: {error}.") from None
    except (KeyError, TypeError, AttributeError, ValueError, IndexError) as error:
        problem = f"it lacks the key {error}" if isinstance(error, KeyError) else error
        raise UserError(f"{path} is no sweep file: {problem}. See the examples in experiments/sweeps/.") from error


def _check_keys(section: Mapping[str, Any], known: list[str]) -> None:
    for key in section:
        hint = nearest(str(key), known) or " If it is one of W&B's, it needs `wandb agent`."
        require(key in known, f"`pairzoo sweep` would ignore the key `{key}`.{hint} To run the sweep here, remove it")


def _flat(parameters: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, spec in parameters.items():
        require(isinstance(spec, dict), f"give {name} a `value`, a list of `values`, or a `min` and a `max`")
        _check_keys(spec, _PARAMETER_KEYS)
        flat |= _flat(spec["parameters"], f"{prefix}{name}.") if "parameters" in spec else {prefix + name: spec}
    return flat


def _trials(method: str, specs: Mapping[str, Any], count: int | None) -> list[Trial]:
    require(method in ("grid", "random"), f"the method {method} needs `wandb agent`. Here, use grid or random")
    if method == "grid":
        grid = itertools.product(*(_values(name, spec) for name, spec in specs.items()))
        trials = _distinct((dict(zip(specs, values, strict=True)) for values in grid), count or MAX_TRIALS + 1)
        require(0 < len(trials) <= MAX_TRIALS, f"a grid must have 1 to {MAX_TRIALS:,} trials")
        return trials
    require(bool(count), "a random search has no end. Give it a `run_cap`, or add --count")
    require((count or 0) <= MAX_TRIALS, f"a random search may have {MAX_TRIALS:,} trials at most")
    # Seed each draw by its trial's number and its parameter's name, so that a restarted sweep gets the same trials.
    draws = (
        {name: _draw(name, spec, random.Random(f"{number} {name}")) for name, spec in specs.items()}
        for number in itertools.count()
    )
    return _distinct(draws, count or 0)


def _distinct(trials: Iterable[Trial], count: int) -> list[Trial]:
    """Return the first `count` different trials, or fewer if there seem to be no more."""
    found: dict[str, Trial] = {}
    for number, trial in enumerate(trials):
        if len(found) >= min(count, MAX_TRIALS + 1) or number - len(found) > _MOST_REPEATS:
            break
        found.setdefault(repr(trial), trial)
    return list(found.values())


def _values(name: str, spec: Mapping[str, Any]) -> list[Any]:
    if "value" in spec or "values" in spec:
        require(isinstance(spec.get("values", []), list), f"the `values` of {name} must be a list")
        return [spec["value"]] if "value" in spec else spec["values"]
    require(_distribution(spec) == "int_uniform", f"a grid needs `values` for {name}")
    return list(range(spec["min"], spec["max"] + 1)[: MAX_TRIALS + 1])


def _distribution(spec: Mapping[str, Any]) -> str:
    are_whole = isinstance(spec.get("min"), int) and isinstance(spec.get("max"), int)
    return spec.get("distribution", "int_uniform" if are_whole else "uniform")


def _draw(name: str, spec: Mapping[str, Any], chance: random.Random) -> Any:
    if "value" in spec or "values" in spec:
        return chance.choices(_values(name, spec), spec.get("probabilities"))[0]
    kind = _distribution(spec).removeprefix("q_")
    if kind == "int_uniform":
        return chance.randint(spec["min"], spec["max"])
    if kind in ("normal", "log_normal"):
        value = chance.gauss(float(spec.get("mu", 0)), float(spec.get("sigma", 1)))
    else:
        require(kind in ("uniform", "log_uniform", "log_uniform_values"), f"{name}: {kind} needs `wandb agent`")
        ends = [float(spec[end]) for end in ("min", "max")]  # YAML reads 1e-5 as text
        value = chance.uniform(*(map(math.log, ends) if kind.endswith("values") else ends))
    value = math.exp(value) if kind.startswith("log_") else value
    step = spec.get("q", 1) if _distribution(spec).startswith("q_") else None
    return (
        round(value / step) * step
        if isinstance(step, int)
        else float(f"{round(value / step) * step if step else value:.4g}")
    )

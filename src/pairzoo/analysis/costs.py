"""This module finds what each arm costs. Times and memory from different kinds of machine are never mixed.

An arm is a group of runs that differ only in their seed.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from ..runs import RunRecord
from .groups import RunGroup


class Cost(NamedTuple):
    """The mean cost of an arm's runs on one kind of machine. What no run recorded is None."""

    train_seconds: float | None = None
    pairs_per_second: float | None = None
    memory_mb: float | None = None
    machine: str | None = None


def costs(arms: Sequence[RunGroup]) -> dict[RunGroup, Cost]:
    """Return the cost of each of one benchmark's arms. It is empty for another system's output.

    If an arm's runs come from several kinds of machine, only those from the kind that most arms have count.
    """
    trained = [arm for arm in arms if not arm.record.is_outside]
    uses = Counter(kind for arm in trained for kind in set(map(_machine, arm.records)))
    found = dict.fromkeys(arms, Cost())
    for arm in trained:
        kind = max(sorted(map(_machine, arm.records)), key=uses.__getitem__)
        own = [(x.fit_seconds, x.pairs_per_second, x.fit_memory_mb) for x in arm.records if _machine(x) == kind]
        seconds, speed, memory = map(_mean, zip(*own, strict=True))
        found[arm] = Cost(seconds, speed, memory, kind)
    return found


def _machine(record: RunRecord) -> str:
    """Return the kind of machine that a run had, such as "2 x NVIDIA H100" or "AMD EPYC, 4 thread(s)"."""
    hardware = record.hardware
    threads = f", {hardware.get('threads')} thread(s)" if hardware["device"] == "cpu" else ""
    return f"{hardware['devices']} x " * (hardware["devices"] > 1) + record.trained_on + threads


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None

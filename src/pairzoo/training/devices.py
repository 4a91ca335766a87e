"""Decides a run's devices and precision, from its options, the launcher and the visible GPUs, and describes them."""

import os
from collections import Counter
from typing import Any, NamedTuple

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.plugins.environments import SLURMEnvironment, TorchElasticEnvironment

from ..errors import require
from ..machine import peak_memory_mb, processor_name
from .gpus import have_bfloat16, uses_cuda


class Launcher(NamedTuple):
    """A program, such as torchrun or SLURM, that has already started the run's processes."""

    name: str
    processes_per_node: int
    nodes: int
    remedy: str
    """The command that starts a different number of processes, with `{}` in place of that number."""


def launcher() -> Launcher | None:
    """Return the launcher that started this process, or None if it was neither torchrun nor SLURM."""
    environment = os.environ
    if TorchElasticEnvironment.detect():  # first, because it may run inside a SLURM job
        total = int(environment["WORLD_SIZE"])
        per_node = int(environment.get("LOCAL_WORLD_SIZE", total))
        return Launcher("torchrun", per_node, total // per_node, "torchrun --nproc_per_node {}")
    if not SLURMEnvironment.detect():
        return None
    tasks, nodes = int(environment["SLURM_NTASKS"]), int(environment.get("SLURM_NNODES", 1))
    remedy = "srun --ntasks-per-node {}"
    in_batch_script = environment.get("ENVIRONMENT") == "BATCH" and "SLURM_STEP_ID" not in environment
    if in_batch_script or "SLURM_PROCID" not in environment:  # the second is salloc's shell
        return Launcher("SLURM, without srun,", 1, 1, remedy)  # the command runs once, whatever --ntasks is
    require(
        tasks % nodes == 0 and "," not in environment.get("SLURM_STEP_TASKS_PER_NODE", ""),  # as in "3,1"
        f"SLURM started {tasks} tasks on {nodes} nodes, and every node needs the same number. Use --ntasks-per-node.",
    )
    return Launcher("SLURM", tasks // nodes, nodes, remedy)


def slurm_variables() -> dict[str, str]:
    """Return the environment variable without which Lightning refuses a SLURM job, unless the job has set it."""
    if not SLURMEnvironment.detect() or "SLURM_NTASKS_PER_NODE" in os.environ:
        return {}
    return {"SLURM_NTASKS_PER_NODE": str(int(os.environ["SLURM_NTASKS"]) // int(os.environ.get("SLURM_NNODES", 1)))}


def chosen_devices(options: dict[str, Any], most: int) -> dict[str, Any]:
    """Return the trainer's `accelerator`, `precision`, `devices` and `num_nodes` on this machine.

    What the user left open is decided anew for each attempt, and is never stored, so a run can move between machines.

    Args:
        options: The trainer's options, in which `devices` and `precision` are None unless the user set them.
        most: The maximum number of devices, over all nodes, when neither the user nor a launcher gives a number.

    Raises:
        UserError: If the options contradict the launcher, or if it started more processes than there are GPUs.
    """
    accelerator, gpus = options["accelerator"], torch.cuda.device_count() if uses_cuda(options["accelerator"]) else 0
    if accelerator == "auto":
        accelerator = "cuda" if gpus else "cpu"  # never MPS, because it lacks some operations
    precision = options["precision"] or ("bf16-mixed" if gpus and have_bfloat16() else None)
    return {"accelerator": accelerator, "precision": precision} | _numbers(options, gpus, most)


def _numbers(options: dict[str, Any], gpus: int, most: int) -> dict[str, Any]:
    devices, nodes = options["devices"], options["num_nodes"]
    started = launcher()
    if started is None:
        return {"devices": max(min(gpus, most // max(nodes, 1)), 1) if devices is None else devices, "num_nodes": nodes}

    count = started.processes_per_node
    fact = f"{started.name} started {count} process{'es' if count > 1 else ''} on each node"
    if devices in (None, "auto"):
        devices = count
    asked = _count(devices, gpus)
    require(
        asked in (count, None),
        f"--trainer.devices is {devices}, but {fact}, and each device needs one. "
        f"Set --trainer.devices {count}, or start the command with {started.remedy.format(asked)}.",
    )
    require(
        nodes in (1, started.nodes),
        f"--trainer.num_nodes is {nodes}, but {started.name} started this run on {started.nodes}. "
        f"Set --trainer.num_nodes {started.nodes}, or ask the launcher for {nodes} nodes.",
    )
    require(
        gpus == 0 or gpus >= count,
        f"{fact}, but this process sees only {gpus} of the GPUs. Start one process for each GPU, and let each see "
        "them all: under SLURM, ask for --gpus-per-node, not --gpus-per-task.",
    )
    return {"devices": devices, "num_nodes": started.nodes}


def _count(devices: int | str | list[int], gpus: int) -> int | None:
    """Count the devices in a value such as 4, -1, "0,2" or [0, 2].

    Any other form gives None, and is left for Lightning to refuse.
    """
    if isinstance(devices, list):
        return len(devices)
    if "," in str(devices):
        return len([index for index in str(devices).split(",") if index.strip()])
    if str(devices) == "-1":
        return gpus
    return int(devices) if str(devices).isdecimal() else None


def gpus_to_check(trainer: Trainer) -> list[int]:
    """Return the indices of the GPUs that this process should test: its own, and those of any processes it starts."""
    strategy = trainer.strategy
    if strategy.root_device.type != "cuda":
        return []
    environment = getattr(strategy, "cluster_environment", None)
    starts_ranks = environment is not None and not environment.creates_processes_externally
    return trainer.device_ids if starts_ranks else [strategy.root_device.index]


def described(trainer: Trainer) -> str:
    """Describe the devices and the precision, as in "4 × NVIDIA H100, precision bf16-mixed with TF32"."""
    kind = trainer.strategy.root_device.type
    names = Counter(
        torch.cuda.get_device_name(index) if kind == "cuda" else kind.upper() for index in trainer.device_ids
    )
    text = " and ".join(f"{count} × {name}" if count > 1 else name for name, count in names.items())
    if kind == "cuda" and trainer.num_devices < torch.cuda.device_count():
        text += f" ({trainer.num_devices} of {torch.cuda.device_count()} visible GPUs)"
    if trainer.num_nodes > 1:
        text += f" on each of {trainer.num_nodes} nodes"
    text += f", precision {trainer.precision}"
    if kind == "cuda" and torch.cuda.get_device_capability(trainer.strategy.root_device)[0] >= 8:
        text += " with TF32"
    return text


def hardware(trainer: Trainer) -> dict[str, Any]:
    """Return the description of the devices, the processor and the peak memory that a run's record stores."""
    device = trainer.strategy.root_device
    return {
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "devices": trainer.world_size,
        "precision": trainer.precision,
        "processor": processor_name(),
        "cores": os.cpu_count(),
        "threads": torch.get_num_threads(),
        "peak_memory_mb": peak_memory_mb(),
    }

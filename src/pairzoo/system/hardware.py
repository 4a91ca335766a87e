"""Reports the processor, the training device and the memory use."""

import os
import platform
import re
import sys
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Trainer


def hardware(trainer: Trainer) -> dict[str, Any]:
    """Return the description of the devices, the processor and the peak memory that a run's record stores."""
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
    """Return the peak resident memory of this process in MiB, without GPU memory. On Windows, return None."""
    if sys.platform == "win32":
        return None
    if (status := Path("/proc/self/status")).exists() and (peak := re.search(r"VmHWM:\s*(\d+)", status.read_text())):
        return int(peak[1]) // 2**10  # on Linux, getrusage would include the parent process's peak
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10)


def processor_facts() -> dict[str, str]:
    """Return the fields of /proc/cpuinfo, or an empty dict on a system without that file."""
    info = Path("/proc/cpuinfo")
    return dict(re.findall(r"^(.+?)\t+: (.*)", info.read_text() if info.exists() else "", re.MULTILINE))


def _processor() -> str:
    """Return the processor's name, with its family and model numbers.

    A virtual machine may report the same name for processors of very different speeds.
    """
    found = processor_facts()
    name = found.get("model name") or platform.processor() or platform.machine()
    family, model = found.get("cpu family"), found.get("model")
    return f"{name} (family {family}, model {model})" if family and model else name

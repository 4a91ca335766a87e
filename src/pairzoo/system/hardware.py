"""Facts about the processor and the memory."""

import os
import platform
import re
import sys
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Trainer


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


def processor_facts() -> dict[str, str]:
    """Return the fields of /proc/cpuinfo, or none on a system without it."""
    info = Path("/proc/cpuinfo")
    return dict(re.findall(r"^(.+?)\t+: (.*)", info.read_text() if info.exists() else "", re.MULTILINE))


def _processor() -> str:
    """With its family and model, since a virtual machine gives processors of very different speeds one name."""
    found = processor_facts()
    name = found.get("model name") or platform.processor() or platform.machine()
    family, model = found.get("cpu family"), found.get("model")
    return f"{name} (family {family}, model {model})" if family and model else name

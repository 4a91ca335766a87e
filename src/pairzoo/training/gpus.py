"""Checks that the CUDA GPUs work, and sets the precision of their float32 arithmetic."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch

from ..errors import UserError, python_command


class Driver(NamedTuple):
    """The NVIDIA driver as `nvidia-smi` reports it. That tool works even when torch cannot start CUDA."""

    version: str
    capabilities: list[float]
    """The compute capability of each GPU, such as 9.0 for an H100."""


class _Build(NamedTuple):
    name: str
    least_driver: int
    least_capability: float
    greatest_capability: float


# The CUDA builds of the torch that constraints.txt pins, from its release notes. We recommend the first that fits.
_TESTED_TORCH = "2.13.0"
_BUILDS = (_Build("cu130", 580, 7.5, 12.1), _Build("cu126", 525, 5.0, 9.0))


def driver() -> Driver | None:
    """Return the NVIDIA driver's version and GPUs, or None if there is no working driver."""
    for fields in ("driver_version,compute_cap", "driver_version"):  # drivers before 510 have no compute_cap
        try:
            command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
            lines = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout.splitlines()
            rows = [line.split(",") for line in lines]
            return Driver(rows[0][0], [float(value) for row in rows for value in row[1:]])
        except (OSError, subprocess.SubprocessError, ValueError, IndexError):
            continue
    return None


def require_working(indices: Sequence[int]) -> None:
    """Run a matrix product on each of these GPUs, and raise a `UserError` with the remedy if one fails.

    Counting the devices is not enough. That succeeds even if the driver is too old, or if torch has no kernels for
    the card.
    """
    if len(indices) <= 1:
        _try_each(indices)
        return
    import loky

    # Use a child process. Otherwise this one would hold memory on the other processes' GPUs for the whole run.
    with loky.ProcessPoolExecutor(1) as pool:
        pool.submit(_try_each, indices).result()


def _try_each(indices: Sequence[int]) -> None:
    for index in indices:
        try:
            matrix = torch.ones(8, 8, device=f"cuda:{index}")
            (matrix @ matrix).sum().item()
        except (RuntimeError, AssertionError) as error:
            raise UserError(_explained(index, str(error).strip().partition("\n")[0])) from error


def _explained(index: int, fault: str) -> str:
    """Return the message for a GPU that failed, with the cause and the remedy."""
    if "out of memory" in fault or "busy" in fault:
        remedy = "Another process holds it. Choose other GPUs with CUDA_VISIBLE_DEVICES."
    else:
        remedy = torch_advice(driver())
    return f"GPU {index} cannot run torch: {fault}\n{remedy}\nTo train on the CPU, add --trainer.accelerator cpu."


def torch_advice(installed: Driver | None) -> str:
    """Return advice on which build of torch fits this driver and its GPUs, with the install command if one helps."""
    ours = f"torch {torch.__version__} is built " + (
        f"for CUDA {torch.version.cuda}" if torch.version.cuda else "without CUDA"
    )
    if installed is None:
        return f"{ours}, and nvidia-smi finds no working NVIDIA driver. Install one, or restart after an update."
    for_cards = [
        build
        for build in _BUILDS
        if all(build.least_capability <= card <= build.greatest_capability for card in installed.capabilities)
    ]
    facts = f"{ours}, and the NVIDIA driver is {installed.version}."
    if not for_cards:
        return f"{facts} No one build of torch runs on GPUs of compute capability {installed.capabilities}."
    fitting = [build for build in for_cards if build.least_driver <= int(installed.version.partition(".")[0])]
    if not fitting:
        return f"{facts} These GPUs need driver {for_cards[-1].least_driver} or newer: update the driver."
    if f"cu{torch.version.cuda}".replace(".", "") in [build.name for build in fitting]:
        return f"{facts} The two fit each other, so check the GPU with nvidia-smi."
    name = fitting[0].name
    install = [
        "pip",
        "install",
        f"torch=={_TESTED_TORCH}+{name}",
        "--index-url",
        f"https://download.pytorch.org/whl/{name}",
    ]
    return f"{facts} Install the build that fits the driver and the GPUs:\n  {python_command(*install)}"


def have_bfloat16() -> bool:
    """Return whether there are GPUs and all of them support bfloat16 in hardware, as Ampere and later cards do.

    `torch.cuda.is_bf16_supported` is not used, because it also counts the slow emulation on older cards.
    """
    try:
        majors = [torch.cuda.get_device_capability(index)[0] for index in range(torch.cuda.device_count())]
    except (RuntimeError, AssertionError):  # `require_working` reports the cause later
        return False
    return min(majors, default=0) >= 8


@contextmanager
def with_tf32() -> Iterator[None]:
    """Let CUDA's matrix products use TF32, which rounds the inputs to 10 mantissa bits and is several times faster."""
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high" if before == "highest" else before)
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)


def uses_cuda(accelerator: Any) -> bool:
    """Return whether this value of `--trainer.accelerator` means a CUDA GPU on this machine."""
    return accelerator in ("cuda", "gpu", "auto") and torch.cuda.device_count() > 0

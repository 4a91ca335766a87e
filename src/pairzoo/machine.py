"""Inspects the processor and the memory, and changes a setting of the process for the length of a block."""

import gc
import logging
import os
import platform
import re
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

_ENVIRONMENT_LOCK = threading.RLock()


@contextmanager
def no_garbage_collection() -> Iterator[None]:
    """Pause the garbage collector while many objects are created.

    It would otherwise scan all those made so far again and again, and find nothing to free.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def environment(**variables: str) -> Iterator[None]:
    """Set environment variables within the block, for a library that has no other way to take a setting."""
    with _ENVIRONMENT_LOCK:
        before = {name: os.environ[name] for name in variables if name in os.environ}
        os.environ.update(variables)
        try:
            yield
        finally:
            for name in variables:
                del os.environ[name]
            os.environ.update(before)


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


def processor_name() -> str:
    """Return the processor's name, with its family and model numbers.

    A virtual machine may report the same name for processors of very different speeds.
    """
    found = processor_facts()
    name = found.get("model name") or platform.processor() or platform.machine()
    family, model = found.get("cpu family"), found.get("model")
    return f"{name} (family {family}, model {model})" if family and model else name


@contextmanager
def importable() -> Iterator[None]:
    """Let libraries be imported within the block where no folder is writable, as in a locked-down container.

    torch, Matplotlib and others look for a temporary or a cache folder as they are imported, but only check it.
    """
    with ExitStack() as stack:
        try:
            tempfile.gettempdir()
        except FileNotFoundError:
            stack.callback(setattr, tempfile, "tempdir", None)
            tempfile.tempdir = os.sep  # only a placeholder: writing there still fails
            folders = {"TORCHINDUCTOR_CACHE_DIR": os.sep, "MPLCONFIGDIR": "/proc/self/fd"}  # Linux calls it writable
            stack.enter_context(environment(**{name: os.environ.get(name, x) for name, x in folders.items()}))
            fonts = logging.getLogger("matplotlib.font_manager")
            stack.callback(fonts.setLevel, fonts.level)
            fonts.setLevel(logging.ERROR)
        yield

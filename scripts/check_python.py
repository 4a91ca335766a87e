"""Prints the path of this Python's base interpreter, or says why pairzoo cannot be installed with it.

The limits are those of the wheels pinned in constraints.txt. Any Python must be able to run this file.
"""
# ruff: noqa: UP032

import os
import platform
import sys
import sysconfig

OLDEST, NEWEST = (3, 11), (3, 14)  # numpy has no wheels for older ones, and torch has none for newer ones
EXCLUDED = (3, 14, 1)  # by networkx, which torch needs
GLIBC, MACOS = (2, 28), (14,)  # the oldest that torch's wheels run on


def numbers(version):
    return tuple(int(part) for part in version.split(".") if part.isdigit())


def dotted(version):
    return ".".join(map(str, version))


def system_problem():
    """Says why this system is not supported, or returns None."""
    system, machine = platform.system(), platform.machine()
    if system == "Linux":
        library, version = platform.libc_ver()
        if library == "glibc" and numbers(version) >= GLIBC and machine in ("x86_64", "aarch64"):
            return None
        found = "Linux on {} with {}".format(machine, "glibc " + version if library == "glibc" else "no glibc")
        remedy = "Use a container or a machine with such a system."
    elif system == "Darwin":
        version = platform.mac_ver()[0]
        if numbers(version) >= MACOS and machine == "arm64":
            return None
        found = "macOS {} on {}".format(version, machine)
        remedy = "On Apple silicon, update macOS and use an arm64 Python. On an Intel Mac, use a Linux container."
    else:
        found, remedy = system, "Use Linux, which on Windows is available as WSL 2."
    return (
        "pairzoo does not support {}. It needs Linux on x86_64 or aarch64 with glibc {} or newer, "
        "or macOS {} or newer on arm64. {}".format(found, dotted(GLIBC), dotted(MACOS), remedy)
    )


def python_problem():
    """Says why this Python is not supported, or returns None."""
    kind, version = platform.python_implementation(), numbers(platform.python_version().rstrip("+"))
    if sysconfig.get_config_var("Py_GIL_DISABLED"):  # spaCy has no wheels for it
        kind = "free-threaded " + kind
    if kind == "CPython" and OLDEST <= version[:2] <= NEWEST and version != EXCLUDED:
        return None
    return (
        "pairzoo does not support {} {} ({}). It needs the standard build of CPython {} to {}, except {}. "
        "Name one, as in: make PYTHON=python3.12".format(
            kind, platform.python_version(), sys.executable, dotted(OLDEST), dotted(NEWEST), dotted(EXCLUDED)
        )
    )


if __name__ == "__main__":
    # Python comes first, since old ones misreport the C library.
    problem = python_problem() or system_problem()
    if problem:
        sys.exit(problem)
    print(os.path.realpath(sys._base_executable))

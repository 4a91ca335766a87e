"""`make setup` refuses what it cannot install on, and recovers from a failed install. Scripts stand in for Pythons."""

import configparser
import os
import platform
import runpy
import shutil
import sysconfig
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

from support import ROOT, run_process, written

CHECK = ROOT / "scripts/check_python.py"

PYTHON = """#!/bin/sh
case "$*" in
    *check_python.py) {check};;
    "-m venv "*)
        for folder; do :; done
        if [ "$3" = --clear ]; then rm -rf "$folder"; fi
        mkdir -p "$folder/bin"
        touch "$folder/pyvenv.cfg" "$folder/pip"
        ln -sf "{path}" "$folder/bin/python"
        ln -sf "{path}" "$folder/bin/pairzoo";;
    "-m pip --version") test -e .venv/pip;;
    "-m pip install "*) test -e .venv/pip && {installs};;
    "-m benchmarks."*) echo "$*";;
esac
"""


def python(name, supported=True, installs=True):
    path = Path("pythons", name).absolute()
    check = f'echo "{path}"' if supported else f"echo 'pairzoo does not support {name}' >&2; exit 1"
    written(path, PYTHON.format(path=path, check=check, installs=str(installs).lower())).chmod(0o755)


@pytest.fixture
def make(tmp_path):
    """Runs make in a copy of the project's install files."""
    if not shutil.which("make"):
        pytest.skip("needs make")
    shutil.copytree(ROOT / "scripts", "scripts")
    for name in ("Makefile", "setup.cfg", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, name)
    environment = {"PATH": f"{tmp_path / 'pythons'}:{os.environ['PATH']}"}  # no flags of an outer make
    return lambda *words, code=0: run_process("make", *(words or ["setup"]), code=code, env=environment)


def installed_with():
    assert Path(".venv/.ready").exists()
    return Path(".venv/bin/python").resolve().name


@pytest.mark.parametrize(("name", "complaint"), [("old", "does not support old"), ("absent", "There is no absent")])
def test_an_unusable_python_is_refused_before_anything_is_installed(make, name, complaint):
    python("old", supported=False)
    assert complaint in make("setup", f"PYTHON={name}", code=2).err
    assert not Path(".venv").exists()


def test_another_python_replaces_a_failed_install(make):
    python("python3", installs=False)
    python("other")
    make(code=2)
    leftover = written(".venv/leftover", "")
    make("setup", "PYTHON=absent", code=2)
    assert leftover.exists()
    assert make("setup", "PYTHON=other").out == ""
    assert installed_with() == "other"
    assert not leftover.exists()


@pytest.mark.parametrize("words", [[], ["PYTHON=other"]])
def test_a_failed_install_goes_on_with_its_own_python(make, words):
    python("python3")
    python("other", installs=False)
    make("setup", "PYTHON=other", code=2)
    package = written(".venv/package", "")
    Path(".venv/pip").unlink()  # as Debian leaves it without python3-venv
    python("other")
    make("setup", *words)
    assert installed_with() == "other"
    assert package.exists()


@pytest.mark.parametrize("words", [[], ["PYTHON=third"]])
def test_an_update_keeps_a_working_install(make, words):
    python("python3", supported=False)
    python("other")
    python("third")
    make("setup", "PYTHON=other")
    package = written(".venv/package", "")
    os.utime(".venv/.ready", (0, 0))
    assert "Installing" in make("setup", *words).err
    assert installed_with() == "other"
    assert package.exists()


def test_an_install_whose_python_is_gone_is_replaced(make):
    python("python3")
    python("other")
    make("setup", "PYTHON=other")
    Path("pythons/other").unlink()
    assert "Replacing .venv" in make().err
    assert installed_with() == "python3"


def test_a_folder_that_is_no_environment_is_never_emptied(make):
    python("python3")
    notes = written(".venv/notes.txt", "")
    make()
    assert notes.exists()


def test_gpu_check_passes_its_arguments_on(make):
    python("python3")
    assert make("gpu-check", "ARGS=--quick").out == "-m benchmarks.gpu_check --quick\n"


@pytest.fixture
def check(monkeypatch):
    """Gives the check's complaint about a machine, or None."""

    def run(version="3.12.1", system="Linux", machine="x86_64", libc=("glibc", "2.28"), macos="", kind="CPython"):
        facts = {"python_version": version, "python_implementation": kind, "system": system, "machine": machine}
        for name, value in (facts | {"libc_ver": libc, "mac_ver": (macos,)}).items():
            monkeypatch.setattr(platform, name, lambda value=value: value)
        try:
            runpy.run_path(str(CHECK), run_name="__main__")
        except SystemExit as refusal:
            return refusal.code

    return run


@pytest.mark.parametrize(
    ("facts", "name"),
    [
        ({"version": "3.10.13"}, "CPython 3.10.13"),
        ({"version": "3.15.0rc1"}, "CPython 3.15.0rc1"),
        ({"kind": "PyPy"}, "PyPy 3.12.1"),
        ({"system": "Windows", "machine": "AMD64"}, "Windows"),
        ({"libc": ("glibc", "2.17")}, "Linux on x86_64 with glibc 2.17"),
        ({"libc": ("", "")}, "Linux on x86_64 with no glibc"),
        ({"machine": "ppc64le"}, "Linux on ppc64le"),
        ({"system": "Darwin", "macos": "15.1"}, "macOS 15.1 on x86_64"),
        ({"system": "Darwin", "macos": "13.7.1", "machine": "arm64"}, "macOS 13.7.1 on arm64"),
    ],
)
def test_an_unsupported_machine_is_refused_by_name(check, facts, name):
    assert f"pairzoo does not support {name}" in check(**facts)


def test_a_free_threaded_python_is_refused(check, monkeypatch):
    monkeypatch.setattr(sysconfig, "get_config_var", {"Py_GIL_DISABLED": 1}.get)
    assert "free-threaded CPython 3.14.2" in check("3.14.2")


def test_arm_machines_are_supported(check):
    assert check(machine="aarch64", libc=("glibc", "2.39")) is None
    assert check(system="Darwin", macos="14.0", machine="arm64") is None


@pytest.mark.parametrize("version", ["3.10.13", "3.11.0", "3.13.5", "3.14.0", "3.14.1", "3.14.2", "3.15.0"])
def test_the_check_agrees_with_python_requires(check, version):
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    assert (check(version) is None) == (version in SpecifierSet(setup["options"]["python_requires"]))

"""Every test runs in an empty folder, with no benchmarks at hand and no way to download them."""

import functools
import gc
import os
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run side by side, and their models are tiny

import pairzoo  # noqa: E402
from pairzoo import Download  # noqa: E402
from pairzoo.cli import main  # noqa: E402
from pairzoo.files import cache_root  # noqa: E402
from pairzoo.text.pipeline import DEFAULT_PARSER, pipeline_folder  # noqa: E402

from support import ROOT, Result, simulated_gpu, tiny  # noqa: E402

_REAL_DATA = (ROOT / os.environ.get("PAIRZOO_DATA", "../shared/data")).resolve()


def pytest_addoption(parser):
    parser.addoption("--cuda", action="store_true", help="Run the tests that need a CUDA GPU, in place of the others.")
    parser.addoption("--slow", action="store_true", help="Also run the slowest tests.")
    parser.addoption("--device", choices=["cuda", "cpu"], default="cuda", help="cpu rehearses the tests of --cuda.")


def pytest_collection_finish():
    """The libraries that the tests import stay to the end, so the garbage collector need not scan them."""
    gc.freeze()


def pytest_collection_modifyitems(config, items):
    """The CUDA tests cannot share a process with the others, which hide the GPU so that it changes no default."""
    on_gpu = [item for item in items if item.get_closest_marker("cuda")]
    if config.getoption("cuda"):
        items[:] = on_gpu
    else:
        for item in (item for item in on_gpu if not item.get_closest_marker("simulated")):
            item.add_marker(pytest.mark.skip(reason="needs a real GPU: make gpu-check"))
    if not config.getoption("slow"):
        for item in (item for item in items if item.get_closest_marker("slow")):
            item.add_marker(pytest.mark.skip(reason="slow: make test ARGS=--slow"))


@pytest.fixture(scope="session", autouse=True)
def _own_folders(tmp_path_factory, pytestconfig):
    with pytest.MonkeyPatch.context() as patch:
        if not pytestconfig.getoption("cuda"):  # those tests need no parser
            pipeline_folder(DEFAULT_PARSER)
            parsers = cache_root() / "parsers"  # the tests have caches of their own, so they find it as a package
            patch.syspath_prepend(parsers)
            patch.setenv("PYTHONPATH", str(parsers), prepend=os.pathsep)
        patch.setenv("PAIRZOO_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("WANDB_MODE", "disabled")
        if not pytestconfig.getoption("cuda") or pytestconfig.getoption("device") == "cpu":
            patch.setenv("CUDA_VISIBLE_DEVICES", "")
        yield


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MAKEFLAGS", raising=False)  # or the variables of `make test` would reach a test's own `make`
    monkeypatch.setenv("PAIRZOO_DATA", str(tmp_path / "benchmarks"))
    monkeypatch.setenv("no_proxy", "127.0.0.1," + os.environ.get("no_proxy", ""))  # noqa: SIM112
    fetch = Download.fetch

    def loopback_only(download, folder):
        if urlsplit(download.url).hostname != "127.0.0.1":
            pytest.fail(f"A test tried to download {download.url}")
        return fetch(download, folder)

    monkeypatch.setattr(Download, "fetch", loopback_only)


@pytest.fixture
def real_data(monkeypatch, _isolated):
    """The folder of the benchmarks, which no repository may hold."""
    if not (_REAL_DATA / "SOURCES.md").exists():
        pytest.skip(f"needs the benchmark collection, with its SOURCES.md, in PAIRZOO_DATA ({_REAL_DATA})")
    monkeypatch.setenv("PAIRZOO_DATA", str(_REAL_DATA))
    return _REAL_DATA


@pytest.fixture
def loopback_ranks(monkeypatch):
    """Makes the processes of a distributed run meet on a free loopback port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        monkeypatch.setenv("MASTER_PORT", str(probe.getsockname()[1]))
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")


@pytest.fixture
def gpu():
    """Gives the context manager `simulated_gpu`, or skips the test where that cannot work."""
    if reason := simulated_gpu.obstacle():
        pytest.skip(reason)
    return simulated_gpu.simulated_gpu


@pytest.fixture
def cli(capsys):
    """Runs the `pairzoo` command in this process."""

    def run(*words, code=0):
        capsys.readouterr()
        returned = main([str(word) for word in words])
        result = Result(*capsys.readouterr())
        assert returned == code, result.err
        return result

    return run


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory) -> str:
    return tiny.bert(tmp_path_factory.mktemp("tiny-bert"))


@pytest.fixture(scope="session")
def tiny_vectors(tmp_path_factory) -> str:
    return tiny.vectors(tmp_path_factory.mktemp("vectors") / "tiny.txt")


@pytest.fixture(scope="session")
def trained(tmp_path_factory, pair_files, tiny_bert, tiny_vectors):
    """Gives a tiny finished run of a matcher on a kind of task, trained once. Copy it before changing it."""

    @functools.cache
    def run(name, kind="classification", seed=0):
        options = {"model": tiny.options(name, tiny_bert, tiny_vectors), "trainer.max_epochs": 3, "data.batch_size": 8}
        return pairzoo.train(name, pair_files[kind], seed=seed, out=tmp_path_factory.mktemp(name), options=options)

    return run


@pytest.fixture(scope="session")
def pair_files(tmp_path_factory) -> dict[str, Path]:
    """A small CSV for each kind of task."""
    folder = tmp_path_factory.mktemp("pairs")
    return {kind: tiny.pair_file(folder / f"{kind}.csv", kind) for kind in tiny.KINDS}

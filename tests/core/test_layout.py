"""The folders import one way, and the light parts stay light. `make lint` checks the order within the core."""

import ast
import configparser
import importlib.metadata
import re
import sys

import pytest

import pairzoo

from support import ROOT, run_process
from support.processes import run_forked


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [("src/pairzoo", {"models", "datamodules"}), ("models", {"datamodules"}), ("datamodules", {"models"})],
)
def test_imports_point_towards_the_core(folder, forbidden):
    files = list((ROOT / folder).rglob("*.py"))
    assert files
    for file in files:
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = getattr(node, "module", None) or ""
                parts = {part for alias in node.names for part in f"{module}.{alias.name}".split(".")}
                assert not parts & forbidden, f"{file}, line {node.lineno}"


def test_every_imported_package_is_a_declared_dependency():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    lines = f"{setup['options']['install_requires']} {setup['options.extras_require']['torchtext']}".split()
    declared = {re.match(r"[\w-]+", line)[0] for line in lines}
    imported = set()
    for folder in ("src/pairzoo", "models", "datamodules", "experiments"):
        for file in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
                if isinstance(node, ast.Import):
                    imported |= {alias.name.partition(".")[0] for alias in node.names}
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    imported.add(node.module.partition(".")[0])
    providers = importlib.metadata.packages_distributions()
    imported -= {*sys.stdlib_module_names, "pairzoo", "pandas"}  # pandas only makes the DataFrames that users ask for
    needed = {providers.get(name, [name])[0] for name in imported}
    assert {name.lower().replace("_", "-") for name in needed} <= declared


def test_help_list_and_a_mistyped_name_import_no_torch():
    script = """
import sys
from pairzoo.cli import COMMANDS, main
codes = [main(words) for words in (["--help"], ["list"], ["train", "--model", "igs", "--data", "sick"])]
assert codes == [0, 0, 2]
assert not any(main([command.name, "--help"]) for command in COMMANDS)
assert "torch" not in sys.modules
"""
    result = run_process(sys.executable, "-c", script)
    assert "mpwim" in result.out
    assert "Did you mean isg" in result.err


def test_train_hides_its_libraries_from_the_garbage_collector_and_leaves_it_running():
    script = """
import gc
from pairzoo.cli import main
assert not main(["train", "--model", "overlap", "--data", "probe", "--print_config"])
assert gc.isenabled() and gc.get_freeze_count() > len(gc.get_objects())
"""
    assert "name: overlap" in run_process(sys.executable, "-c", script).out


def test_the_light_parts_import_no_torch():
    script = """
import importlib, pkgutil, sys
for part in ("tasks", "io", "text", "runs"):
    for module in pkgutil.iter_modules(importlib.import_module(f"pairzoo.{part}").__path__):
        importlib.import_module(f"pairzoo.{part}.{module.name}")
import pairzoo.catalog, pairzoo.inference.lists
assert "torch" not in sys.modules
"""
    run_process(sys.executable, "-c", script)


def test_the_library_leaves_its_hosts_process_as_it_was(pair_files, tiny_bert):
    script = f"""
import os, sys, tempfile
import lightning, spacy, torch._dynamo, transformers.modeling_utils  # which set variables of their own
state = lambda: (dict(os.environ), list(sys.meta_path), tempfile.gettempdir())
before = state()
import pairzoo
options = {{"model.encoder": {tiny_bert!r}, "trainer.max_epochs": 1}}
pairzoo.load(pairzoo.train("cross-encoder", {str(pair_files["ranking"])!r}, options=options)).predict([("a", "b")])
assert state() == before, state()[0].items() ^ before[0].items()
"""
    run_forked(script)


def test_every_documented_name_is_listed_and_imports():
    names = """Benchmark Download Matcher MatcherOutput Pair PairBatch PairDataModule Predictor Row Run Schema UserError
    compare dedupe doctor evaluate export load rank study_errors sweep train""".split()
    assert dir(pairzoo) == sorted(names)
    assert [getattr(pairzoo, name).__name__ for name in names] == names

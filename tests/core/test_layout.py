"""Imports point one way, and the light commands stay light."""

import ast
import graphlib
import sys

import pytest

import pairzoo

from support import ROOT, run_process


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


def test_help_list_and_a_mistyped_name_import_no_torch():
    script = """
import sys
from pairzoo.cli import _COMMANDS, main
codes = [main(words) for words in (["--help"], ["list"], ["train", "--model", "igs", "--data", "sick"])]
assert codes == [0, 0, 2]
assert not any(main([command, "--help"]) for command in _COMMANDS)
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


# An entry may import only those before it. docs/architecture.md says what each holds.
ORDER = """errors records system output tasks fetching reading parsing schema features data encoder optimization
matcher runs options explaining inference exporting training comparing sweeping cli testing""".split()
CORE = ROOT / "src/pairzoo"


def core_imports():
    """Each module of the core, with the modules of the core that it imports, inside functions too."""
    files = {".".join(file.relative_to(CORE).with_suffix("").parts): file for file in CORE.rglob("*.py")}
    modules = {name.removesuffix(".__init__") for name in files} - {"__init__", "__main__"}
    found = {module: set() for module in modules}
    for name, file in files.items():
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert "pairzoo" not in ast.unparse(node), f"{file}, line {node.lineno}: import it relatively"
            if isinstance(node, ast.ImportFrom) and node.level and not name.startswith("__"):
                source = ".".join([*name.split(".")[: -node.level], *filter(None, [node.module])])
                for alias in node.names:
                    inner = f"{source}.{alias.name}".lstrip(".")
                    assert source or inner in modules or alias.name == "__version__", f"{file}, line {node.lineno}"
                    found[name.removesuffix(".__init__")] |= {inner if inner in modules else source} - {""}
    return found


def test_each_part_of_the_core_imports_only_those_before_it():
    imports = core_imports()
    assert {module.partition(".")[0] for module in imports} == set(ORDER)
    for module, imported in imports.items():
        for other in imported:
            assert other in imports, f"{module} imports {other}, which has moved"
            assert ORDER.index(other.partition(".")[0]) <= ORDER.index(module.partition(".")[0]), (module, other)


def test_the_core_has_no_import_cycle():
    imports = core_imports()
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


def test_dir_lists_the_public_names():
    assert set(dir(pairzoo)) == {*pairzoo.__all__, "__version__"}

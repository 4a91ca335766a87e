"""Imports point one way, and the light commands stay light."""

import ast
import sys

import pytest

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

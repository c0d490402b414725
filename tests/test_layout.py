"""The rules of the layout that import-linter cannot state."""

import ast
import sys
from collections import Counter
from pathlib import Path

import dsh_aside_jupyter as dsh

PACKAGE = Path(dsh.__file__).parent


def test_no_folder_has_more_than_sixteen_modules():
    sizes = Counter(path.parent for path in PACKAGE.rglob("*.py"))
    assert {folder: size for folder, size in sizes.items() if size > 16} == {}


def test_the_probe_needs_only_the_standard_library():
    nodes = [
        n for path in PACKAGE.glob("probe/**/*.py") for n in ast.walk(ast.parse(path.read_bytes()))
    ]
    modules = [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
    modules += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and not n.level]
    assert "re" in modules
    assert {module.partition(".")[0] for module in modules} <= sys.stdlib_module_names

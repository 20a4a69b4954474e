"""Imports go one way, and heavy libraries load only when a call needs them."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "rlsspec"
LAYERS = [
    *("errors", "clock", "progress", "linalg", "terms", "spec", "data", "problem", "certificate", "solvers"),
    *("results", "fitting", "verification", "report", "sklearn", "testing", "cli", "__main__"),
]


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom | ast.Import):
            for name in [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]:
                if name.startswith("rlsspec."):
                    yield name.split(".")[1]


def test_a_layer_imports_only_from_those_before_it():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {layer}"
        for path in PACKAGE.rglob("*.py")
        if path != PACKAGE / "__init__.py"
        for layer in imported_layers(path)
        if LAYERS.index(layer) > LAYERS.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
    ]
    assert upward == []


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("rs.Spec(loss='squared', penalty=rs.Lasso(1))", {"cvxpy", "numba", "pandas", "scipy", "yaml"}),
        ("rs.fit(rs.Spec('squared', rs.Ridge(1)), [[0], [1]], [0, 1])", {"cvxpy", "numba", "pandas"}),
        ("rs.fit(rs.Spec('squared', rs.Lasso(0.1)), [[0], [1]], [0, 1])", {"cvxpy", "pandas", "sklearn", "dask"}),
    ],
)
def test_heavy_libraries_stay_unloaded(statement, unwanted):
    program = f"import sys, rlsspec as rs; {statement}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not unwanted & set(loaded)

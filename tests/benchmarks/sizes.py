"""The largest kernel and subset problems, each in a process of its own, with its time and peak memory.

python tests/benchmarks/sizes.py
"""

import resource
import subprocess
import sys
from time import perf_counter

import numpy as np
import pandas as pd

import rlsspec as rs
from rlsspec.spec import load

DIABETES = load("specs/diabetes_lasso.yaml").data.file


def semi_supervised(loss, rows, rank=None):
    """Two overlapping clouds in 20 dimensions, with 100 labels."""
    rng = np.random.default_rng(0)
    side = rng.choice([-1.0, 1.0], rows)
    X = rng.standard_normal((rows, 20)) + 0.5 * side[:, None]
    model = {"type": "kernel", "kernel": "gaussian"} | ({"rank": rank} if rank else {})
    spec = rs.Spec(loss, [rs.Ridge(1e-3), rs.Laplacian(1.0)], model=model, task="classification")
    return rs.fit(spec, X, np.where(np.arange(rows) < 100, side, np.nan))


def every_subset_size(columns):
    """The first columns of the diabetes measurements, their squares and their products, with no ridge."""
    table = pd.read_csv(DIABETES)
    Z = ((table - table.mean()) / table.std()).to_numpy()[:, :10]
    squares = [Z[:, j] ** 2 for j in range(10) if j != 1]
    X = np.column_stack([Z, *squares, *(Z[:, i] * Z[:, j] for i in range(10) for j in range(i + 1, 10))])[:, :columns]
    spec = rs.Spec("half_squared", constraints=rs.Cardinality("auto"))
    path = rs.fit_path(spec, X, table["progression"], lambdas=range(1, columns + 1), time_limit=60)
    unproven = [int(fit.lam) for fit in path if fit.status != "optimal"]
    return f"{path}; unproven k: {unproven}; worst gap {path.relative_gaps.max():.2g}"


JOBS = {
    "LapRLS, 20,000 rows": lambda: semi_supervised("squared", 20_000),
    "LapSVM, 20,000 rows": lambda: semi_supervised("hinge", 20_000),
    "LapRLS, 200,000 rows, rank 500": lambda: semi_supervised("squared", 200_000, 500),
    "LapSVM, 200,000 rows, rank 500": lambda: semi_supervised("hinge", 200_000, 500),
    "Every k, 40 columns": lambda: every_subset_size(40),
    "Every k, 64 columns": lambda: every_subset_size(64),
}

if __name__ == "__main__":
    if sys.argv[1:]:
        started = perf_counter()
        result = JOBS[sys.argv[1]]()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
        print(f"{sys.argv[1]}: {perf_counter() - started:.1f} s, {peak:.1f} GB, {result}")
    else:
        for job in JOBS:
            subprocess.run([sys.executable, __file__, job], check=True)

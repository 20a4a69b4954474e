"""Paths on awkward data beside glmnet, and kernel models at other sizes beside scikit-learn. Needs python-glmnet.

python tests/benchmarks/awkward.py
"""

import warnings

import glmnet
import numpy as np
import pandas as pd
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC
from stopwatch import best_seconds

import rlsspec as rs

KINDS = (
    *("plain", "correlation 0.99", "to λmax/10,000", "l1_ratio 0.5", "l1_ratio 0.05", "unscaled columns", "float32"),
    *("a frame", "weights", "zero factors", "bounds", "duplicate columns"),
)


def path_ratio(kind, loss, n, p):
    rng, correlation = np.random.default_rng(5), 0.99 if kind == "correlation 0.99" else 0.6
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = correlation * X[:, j - 1] + (1 - correlation**2) ** 0.5 * X[:, j]
    signal = X[:, rng.choice(p, 30, replace=False)] @ rng.standard_normal(30)
    y = 3 * signal / signal.std() + rng.standard_normal(n)
    y = (y > 0).astype(int) if loss == "logistic" else y
    X = X * 10 ** rng.uniform(-2, 2, p) + 5 if kind == "unscaled columns" else X
    X = np.tile(X[:, : p // 2], 2) if kind == "duplicate columns" else X
    weights = rng.uniform(0.1, 3, n) if kind == "weights" else None
    factors = (np.arange(p) >= 5) * p / (p - 5) if kind == "zero factors" else None
    l1_ratio, lower = float(kind.split()[1]) if kind.startswith("l1") else 1.0, 0 if kind == "bounds" else -np.inf
    spec = rs.Spec(loss, rs.ElasticNet("auto", l1_ratio, 1 if factors is None else factors), rs.Bounds(lower))
    given = X.astype(np.float32) if kind == "float32" else pd.DataFrame(X) if kind == "a frame" else X
    top = rs.fit_path(spec, given, y, sample_weight=weights).lambdas[0]
    lambdas = top * np.geomspace(1, 1e-4 if kind == "to λmax/10,000" else 1e-2, 100)
    ours, path = best_seconds(lambda: rs.fit_path(spec, given, y, lambdas, weights))
    assert set(path.statuses) == {"optimal"}
    options = {"lambda_path": lambdas, "standardize": False, "n_splits": 0, "tol": 5e-10}
    peer = (glmnet.LogitNet if loss == "logistic" else glmnet.ElasticNet)(l1_ratio, **options)
    peer.lower_limits = np.full(p, lower, dtype=float)
    return best_seconds(lambda: peer.fit(X, y, sample_weight=weights, relative_penalties=factors))[0] / ours


def kernel_ratios(n, d, C):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((n, d))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * rng.standard_normal(n)
    model = {"type": "kernel", "kernel": "gaussian", "gamma": 1 / d}
    for spec, peer, target in (
        (rs.Spec("hinge", rs.Ridge(0.5 / n / C), model=model), SVC(C=C, gamma=1 / d, tol=3e-5, cache_size=2000), y > 0),
        (
            rs.Spec("squared", rs.Ridge(1 / n / C), model=model, intercept=False),
            KernelRidge(1 / C, kernel="rbf", gamma=1 / d),
            y,
        ),
    ):
        ours, fit = best_seconds(lambda spec=spec, target=target: rs.fit(spec, X, target))
        assert fit.status == "optimal"
        yield best_seconds(lambda peer=peer, target=target: peer.fit(X, target))[0] / ours


def print_row(name, ratios):
    print(f"| {name} | {' | '.join(f'{ratio:.1f}×' for ratio in ratios)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Data | Squared, 400×4,000 | Squared, 5,000×200 | Logistic, 400×4,000 | Logistic, 5,000×200 |")
    print("|---|---|---|---|---|")
    for kind in KINDS:
        shapes = ((400, 4000), (5000, 200))
        print_row(kind, [path_ratio(kind, loss, *shape) for loss in ("half_squared", "logistic") for shape in shapes])
    print("\n| n, d, C | Beside `SVC` | Beside `KernelRidge` |\n|---|---|---|")
    for size in ((1000, 50, 10), (3000, 5, 1), (8000, 20, 100), (8000, 100, 1), (10_000, 10, 0.1)):
        print_row(", ".join(f"{value:,}" for value in size), kernel_ratios(*size))

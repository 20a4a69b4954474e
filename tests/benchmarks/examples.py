"""Every spec in specs/, through each interface and each solver that takes it, beside hand-written CVXPY.

python tests/benchmarks/examples.py
"""

import subprocess
import sys
import warnings
from pathlib import Path
from time import perf_counter

import cvxpy as cp
import numpy as np
import pandas as pd

import rlsspec as rs
from rlsspec.sklearn import SpecClassifier, SpecRegressor
from rlsspec.spec import SOLVER_NAMES

SPECS = Path(__file__).parents[2] / "specs"


def standardised(X):
    return ((X - X.mean()) / X.std(ddof=0)).to_numpy(float)


def linear(X, targets=()):
    w = cp.Variable((X.shape[1], *targets))
    return w, X @ w + np.ones((len(X), 1)) @ cp.Variable((1, *targets))


def diabetes_lasso(X, y):
    w, f = linear(standardised(X))
    return cp.sum_squares(y - f) / (2 * len(y)) + 0.5 * cp.norm1(w), []


def sparse_logistic(X, y):
    w, f = linear(standardised(X))
    return cp.sum(cp.logistic(-cp.multiply(np.where(y == "malignant", 1, -1), f))) / len(y) + 0.02 * cp.norm1(w), []


def group_lasso_categoricals(X, y):
    dummies = pd.get_dummies(X, prefix_sep="=", dtype=float)
    w, f = linear(standardised(dummies))
    groups = [np.flatnonzero(dummies.columns.str.split("=").str[0] == name) for name in X]
    return cp.sum_squares(y - f) / (2 * len(y)) + 10 * sum(len(g) ** 0.5 * cp.norm(w[g]) for g in groups), []


def nile_change_points(_, y):
    w = cp.Variable(len(y))
    return cp.sum_squares(y - w) / (2 * len(y)) + 10 * cp.tv(w), []


def trend_filtering(_, y):
    w, seen = cp.Variable(len(y)), np.flatnonzero(~np.isnan(y))
    return cp.sum_squares(y[seen] - w[seen]) / (2 * len(seen)) + cp.norm1(cp.diff(w, 2)), []


def image_denoising(_, y):
    w = cp.Variable((48, 48))
    return cp.sum_squares(y.reshape(48, 48) - w) / 2 + 20 * sum(cp.sum(cp.abs(cp.diff(w, axis=a))) for a in (0, 1)), []


def basis_pursuit(X, y):
    w = cp.Variable(X.shape[1])
    return cp.norm1(w), [X.to_numpy() @ w == y]


def low_rank_targets(X, y):
    w, f = linear(X.to_numpy(), y.shape[1:])
    return cp.sum_squares(y - f) / (2 * len(y)) + 0.4 * cp.normNuc(w), []


BY_HAND = {
    formula.__name__: formula
    for formula in (
        *(diabetes_lasso, sparse_logistic, group_lasso_categoricals, nile_change_points),
        *(trend_filtering, image_denoising, basis_pursuit, low_rank_targets),
    )
}


def best_ms(work, repeats=5):
    work()
    times = []
    while len(times) < repeats and sum(times) < 1:
        started = perf_counter()
        work()
        times.append(perf_counter() - started)
    return 1e3 * min(times)


def by_hand(formula, X, y):
    objective, constraints = formula(X, y)
    return cp.Problem(cp.Minimize(objective), constraints).solve(solver="CLARABEL")


def fastest_named(spec, X, y):
    times = {}
    for solver in SOLVER_NAMES[1:]:
        try:
            if rs.fit(spec, X, y, solver=solver, time_limit=1).status == "optimal":
                times[solver] = best_ms(lambda solver=solver: rs.fit(spec, X, y, solver=solver), 3)
        except rs.Error:
            continue
    return min(times.items(), key=lambda entry: entry[1])


def line(path):
    loaded = rs.load(path)
    source, table = loaded.data, pd.read_csv(loaded.data.file, skip_blank_lines=False)
    targets = source.target if isinstance(source.target, str) else list(source.target)
    X = table.drop(columns=targets).drop(columns=list(source.drop)) if loaded.model.needs_inputs else None
    X = X[list(source.features)] if source.features else X
    y, spec = table[targets].to_numpy(), loaded.updated({"data": None})
    fit, ours = rs.fit(spec, X, y), best_ms(lambda: rs.fit(spec, X, y))
    name, named = fastest_named(spec, X, y)
    cells = [path.stem, fit.solver, f"{ours:.1f}", f"{named:.1f} ({name})", "", "", ""]
    if X is not None and not pd.isna(y).any():
        estimator = (SpecClassifier if spec.classifies else SpecRegressor)(spec)
        cells[4] = f"{best_ms(lambda: estimator.fit(X, y)):.1f}"
    command = [sys.executable, "-m", "rlsspec", "fit", path]
    cells[5] = f"{best_ms(lambda: subprocess.run(command, check=True, capture_output=True), 2):.0f}"
    if formula := BY_HAND.get(path.stem):
        assert abs(by_hand(formula, X, y) / fit.objective - 1) < 1e-5
        cells[6] = f"{best_ms(lambda: by_hand(formula, X, y)):.1f}"
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Spec | `auto` takes | `rs.fit` | Fastest named solver | Estimator | Whole command | CVXPY by hand |")
    print("|---|---|---|---|---|---|---|")
    for spec_path in sorted(SPECS.glob("*.yaml")):
        print(line(spec_path), flush=True)

"""Answers worked out without rlsspec, from the formulas in the manual, to hold it against."""

import warnings

import cvxpy as cp
import numpy as np


def regression_data(seed, n=40, p=8, targets=None, correlation=0.5, noise=0.5):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    X = X * rng.uniform(0.5, 3, p) + rng.uniform(-2, 2, p)
    shape = (p,) if targets is None else (p, targets)
    w = rng.standard_normal(shape) * (rng.random(shape) < min(0.5, 8 / p))
    return X, X @ w + 3 + noise * rng.standard_normal((n, *shape[1:]))


def spreads(X, weights=None, intercept=True):
    mean = np.average(X, axis=0, weights=weights) if intercept else 0
    return np.sqrt(np.average((X - mean) ** 2, axis=0, weights=weights))


def minimise(objective, constraints=()):
    problem = cp.Problem(cp.Minimize(objective), list(constraints))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for accuracy in (1e-12, 1e-10, 1e-8):
            try:
                return problem.solve(solver="CLARABEL", tol_gap_abs=accuracy, tol_gap_rel=accuracy, tol_feas=accuracy)
            except cp.SolverError:
                continue
    raise AssertionError("the reference solver failed")


def elastic_box(X, y, l1=0, l2=0, lower=None, upper=None, weights=None, intercept=True, standardize=False, gamma=None):
    """The optimum of mean ½r² + Σ l1·|θ| + Σ l2·θ² + ‖gamma·θ‖², and its coefficients and intercept."""
    n, p = X.shape
    s = np.ones(n) if weights is None else np.asarray(weights, dtype=float)
    w, b = cp.Variable(p), cp.Variable()
    theta = cp.multiply(spreads(X, s, intercept), w) if standardize else w
    objective = s / s.sum() @ cp.square(y - X @ w - b) / 2
    objective += cp.norm1(cp.multiply(l1 * np.ones(p), theta)) + (l2 * np.ones(p)) @ cp.square(theta)
    if gamma is not None:
        objective += cp.sum_squares(gamma @ theta)
    constraints = [] if intercept else [b == 0]
    for limit, sign in ((lower, 1), (upper, -1)):
        if limit is not None and (finite := np.isfinite(limit := limit * np.ones(p))).any():
            constraints.append(sign * w[finite] >= sign * limit[finite])
    return minimise(objective, constraints), w.value, float(b.value)

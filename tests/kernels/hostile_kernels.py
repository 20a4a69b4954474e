"""Precomputed and callable kernels that are meant to hurt, judged by hand-written CVXPY and extended precision."""

import contextlib
import warnings
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
from hostile import attempt
from kernels.textbook import LOSSES, gaussian, graph, laplacian, root, target_for
from scipy import sparse

import rlsspec as rs

LONG, EPS = np.longdouble, np.finfo(float).eps
OPTIONS = {"quantile": {"tau": 0.25}, "epsilon_insensitive": {"epsilon": 0.1}, "huber": {"delta": 1.0}}
CONIC = LOSSES | {
    "quantile": lambda y, f: cp.maximum(0.25 * (y - f), 0.75 * (f - y)),
    "epsilon_insensitive": lambda y, f: cp.pos(cp.abs(y - f) - 0.1),
}
VALUES = {
    "squared": lambda y, f: (y - f) ** 2,
    "huber": lambda y, f: np.where(abs(y - f) <= 1, (y - f) ** 2 / 2, abs(y - f) - 0.5),
    "absolute": lambda y, f: abs(y - f),
    "quantile": lambda y, f: np.maximum(0.25 * (y - f), 0.75 * (f - y)),
    "epsilon_insensitive": lambda y, f: np.maximum(abs(y - f) - 0.1, 0),
    "hinge": lambda y, f: np.maximum(1 - y * f, 0),
    "squared_hinge": lambda y, f: np.maximum(1 - y * f, 0) ** 2,
    "logistic": lambda y, f: np.logaddexp(0, -y * f),
}
CLASSIFYING = ("hinge", "squared_hinge", "logistic")
SOUND = ["gaussian", "flat", "linear", "identity", "constant", "zero", "uneven", "empty rows"]
INVALID = ["indefinite", "asymmetric", "oblong", "nan", "negative corner", "small block", "small skew", "vast"]
SUSPECT = ["single", "barely indefinite"]


def _matrix(kind, X, rng):
    n = len(X)
    K, sizes = gaussian(X, X), 10 ** rng.uniform(-4.5, 4.5, n)
    if kind in ("small block", "small skew"):  # beside far larger entries
        K = 1e9 * K
        K[:2], K[:, :2] = 0, 0
        K[:2, :2] = [[1, 2], [2, 1]] if kind == "small block" else [[1, 0.5], [0, 1]]
    if kind == "negative corner":
        K[0], K[:, 0] = 0, 0
        K[0, 0] = -1e-4
    kept = rng.random(n) < 0.6
    return {
        "flat": gaussian(X, X, 1e-4),
        "linear": X @ X.T,
        "identity": np.eye(n),
        "constant": np.ones((n, n)),
        "zero": np.zeros((n, n)),
        "uneven": K * np.outer(sizes, sizes),
        "empty rows": K * np.outer(kept, kept),
        "indefinite": K - (np.linalg.eigvalsh(K)[0] + 0.01) * np.eye(n),
        "asymmetric": K + 0.01 * np.tri(n, k=-1),
        "vast": -1e200 * K,
        "oblong": K[:, 1:],
        "nan": np.where(np.eye(n), np.nan, K),
        "single": gaussian(X, X, 0.05).astype(np.float32).astype(float),
        "barely indefinite": X @ X.T - 1e-8 * np.eye(n),
    }.get(kind, K)


def hostile_kernel(seed):
    rng = np.random.default_rng([seed, 7])
    kind, loss = str(rng.choice(3 * SOUND + INVALID + 2 * SUSPECT)), str(rng.choice(list(VALUES)))
    n = max(int(rng.choice([1, 2, 3, 8, 25, 25, 40, 40])), 3 * (kind in INVALID))
    harm = rng.random(9) < [0.3, 0.5, 0.1, 0.3, 0.2, 0.2, 0.12, 0.12, 0.3]
    X = rng.standard_normal((n, 2))
    X = X[rng.integers(n // 2 + 1, size=n)] if harm[0] else X
    scale, y = 10 ** rng.uniform(-9, 9) if harm[1] else 1.0, np.sin(2 * X[:, 0]) + rng.standard_normal(n)
    y = np.full(n, y[0]) if harm[2] else y
    y = target_for(loss, y * 10 ** rng.uniform(-9, 9) if harm[4] and loss not in CLASSIFYING else y)
    weights = 10 ** rng.uniform(-3, 3, n) * (rng.random(n) < 0.7) if harm[3] and kind not in INVALID else np.ones(n)
    K, lam = scale * _matrix(kind, X, rng), 10 ** rng.uniform(-5, 1) * (scale if rng.random() < 0.7 else 1)
    case = SimpleNamespace(kind=kind, loss=loss, K=K, y=y, weights=weights, lam=lam, lasso=harm[6], Q=np.zeros((n, n)))
    penalty = [rs.Lasso(lam) if case.lasso else rs.Ridge(lam)]
    if harm[5] and n > 3 and weights.all():
        penalty.append(rs.Laplacian(5.0, graph=graph(X, 3)))
        case.Q, y[n // 2 :] = 5 * laplacian(graph(X, 3)), np.nan
    if rng.random() < 0.5:
        kernel, case.X = "precomputed", sparse.csr_array(K) if rng.random() < 0.2 else K
    else:  # each row holds its own number
        case.X = np.arange(n, dtype=float)[:, None]

        def kernel(A, B):
            return K[np.ix_(A[:, 0].astype(int), B[:, 0].astype(int))]

    case.rank = n // 2 + 1 if harm[7] and n > 3 else None
    model, loss = rs.Kernel(kernel, rank=case.rank), {"type": loss, **OPTIONS.get(loss, {})}
    case.spec = rs.Spec(loss, penalty, model=model, intercept=not harm[8])
    case.solver = str(rng.choice(["auto"] * 5 + ["cvxpy", "dual_qp" if case.loss == "hinge" else "auto"]))
    return case


def _objective(case, w, b):
    """Its value on the kernel as given, and how far round-off in K·w could move that."""
    K, known = case.K.astype(LONG), ~np.isnan(case.y)
    shares, y, f = case.weights[known] / case.weights[known].sum(), case.y[known], K @ w
    blur = 64 * EPS * (abs(K) @ abs(w) + abs(b))
    losses = VALUES[case.loss](y, (f + b)[known])
    spread = sum(shares @ abs(VALUES[case.loss](y, (f + b + shift)[known]) - losses) for shift in (blur, -blur))
    value = shares @ losses + case.lam * (abs(w).sum() if case.lasso else w @ f) + f @ case.Q @ f
    return value, spread + case.lam * abs(w) @ blur + 2 * abs(f) @ abs(case.Q) @ blur


def _by_cvxpy(case, rows):
    """w on these rows and b, or None where Clarabel gives up. They need not be optimal to refute a bound."""
    known, sizes = ~np.isnan(case.y), np.sqrt(abs(case.K.diagonal()[rows])) + 1e-150
    lift = np.diag(1 / sizes**2 * (sizes > 1e-100))
    if not case.lasso:
        values, vectors = np.linalg.eigh(case.K[np.ix_(rows, rows)] / sizes / sizes[:, None])
        lift = vectors / sizes[:, None] / np.sqrt(np.where(values > 1e-12, values, np.inf)) * (sizes > 1e-100)[:, None]
    z, b = cp.Variable(len(rows)), cp.Variable() if case.spec.intercept else cp.Constant(0)
    f, shares = case.K[:, rows] @ lift @ z, case.weights[known] / case.weights[known].sum()
    objective = shares @ CONIC[case.loss](case.y[known], f[known] + b) + cp.sum_squares(root(case.Q).T @ f)
    objective += case.lam * (cp.norm1(lift @ z) if case.lasso else cp.sum_squares(z))
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(cp.SolverError):
        cp.Problem(cp.Minimize(objective)).solve("CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-11)
    if z.value is None:
        return None
    w = np.zeros(len(case.K), LONG)
    w[rows] = lift @ z.value
    return w, float(b.value)


def survey(seed):
    """The case and its Fit or rs.Error, checked."""
    case = hostile_kernel(seed)
    fit = attempt(rs.fit, case.spec, case.X, case.y, case.weights, solver=case.solver, time_limit=20)
    if not isinstance(fit, rs.Fit):
        assert case.kind in INVALID or "kernel matrix" not in str(fit), f"refused: {fit}"
        return case, fit
    assert case.kind not in INVALID or case.rank, "accepted"
    value, blur = _objective(case, fit.coef.astype(LONG), fit.intercept)
    at_zero = _objective(case, np.zeros(len(case.K)), 0.0)[0]
    if case.kind in SOUND:  # the others are mended, so the objective is that of a matrix nearby
        assert abs(value - fit.objective) <= 1e-8 * value + blur + 1e-16 * at_zero, f"{fit} is really {value:.9g}"
        rows = np.flatnonzero(fit.coef if case.rank else case.weights)
        if len(rows) and (point := _by_cvxpy(case, rows)):
            least, blur = _objective(case, *point)
            bound = max(fit.certificate.lower_bound, fit.objective if fit.status == "optimal" else 0)
            assert least * (1 + 2e-8) + blur + 1e-14 * at_zero >= bound, f"{least:.9g} is below {bound:.9g}: {fit}"
    return case, fit

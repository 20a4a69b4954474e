"""Each method, without the polish, against hand-written CVXPY on every kind of spec that it accepts."""

import warnings
from functools import cache

import cvxpy as cp
import numpy as np
import pytest
from reference import minimise, regression_data
from scipy import sparse

import rlsspec as rs
from rlsspec.errors import FitWarning, SolverError

N, P = 36, 6
GROUPS = [[0, 1], [4, 2, 3]]
OVERLAPPING = [[0, 1, 2], [2, 3], [3, 4, 5]]
MATRIX = np.random.default_rng(1).standard_normal((4, P))
FACTORS = np.array([0, 1, 2, 1, 0.5, 1])
SLOPES = np.linspace(2, 0.5, P)


def groups(w, which):
    return sum(np.sqrt(len(g) * w.shape[1]) * cp.norm(w[g], "fro") for g in which)


def l1(w):
    return cp.sum(cp.abs(w))


def term(name, lam=0.1, **fields):
    return {"type": name, "lambda": lam, **fields}


LOSSES = {
    "half_squared": lambda y, f: cp.square(y - f) / 2,
    "huber": lambda y, f: cp.huber(y - f, 1.0) / 2,
    "logistic": lambda y, f: cp.logistic(-cp.multiply(y, f)),
    "squared_hinge": lambda y, f: cp.square(cp.pos(1 - cp.multiply(y, f))),
    "poisson": lambda y, f: cp.exp(f) - cp.multiply(y, f) - y + y * np.log(np.maximum(y, 1)),
    "multinomial": lambda y, f: cp.log_sum_exp(f, axis=1, keepdims=True) - cp.sum(cp.multiply(y, f), 1, keepdims=True),
    "absolute": lambda y, f: cp.abs(y - f),
    "hinge": lambda y, f: cp.pos(1 - cp.multiply(y, f)),
}
# The penalties and constraints as a spec gives them, then the penalty and the constraints in CVXPY.
TERMS = {
    "none": ([], [], lambda w: (0, [])),
    "lasso": ([term("lasso", 0.03, factors=FACTORS)], [], lambda w: (0.03 * cp.sum(FACTORS @ cp.abs(w)), [])),
    "net": ([term("lasso", 0.05), term("ridge")], [], lambda w: (0.05 * l1(w) + 0.1 * cp.sum_squares(w), [])),
    "bounds": (
        [term("lasso")],
        [{"type": "bounds", "lower": -0.3, "upper": 0.4}],
        lambda w: (0.1 * l1(w), [w >= -0.3, w <= 0.4]),
    ),
    "tikhonov": (
        [term("lasso"), term("tikhonov", matrix=MATRIX)],
        [],
        lambda w: (0.1 * l1(w) + 0.1 * cp.sum_squares(MATRIX @ w), []),
    ),
    "sparse_group": (
        [term("group_lasso", groups=GROUPS), term("lasso", 0.05), term("ridge", factors=FACTORS)],
        [],
        lambda w: (0.1 * groups(w, GROUPS) + 0.05 * l1(w) + 0.1 * cp.sum(FACTORS @ cp.square(w)), []),
    ),
    "fused": (
        [term("tv"), term("lasso", 0.05), term("ridge")],
        [],
        lambda w: (0.1 * l1(cp.diff(w)) + 0.05 * l1(w) + 0.1 * cp.sum_squares(w), []),
    ),
    "slope": ([term("slope", weights=SLOPES)], [], lambda w: (0.1 * cp.dotsort(cp.abs(w), SLOPES), [])),
    "nuclear": ([term("nuclear", 0.3)], [], lambda w: (0.3 * cp.normNuc(w), [])),
    "l1_ball": ([], [{"type": "l1_ball", "radius": 1}], lambda w: (0, [l1(w) <= 1])),
    "l2_ball": ([], [{"type": "l2_ball", "radius": 0.5}], lambda w: (0, [cp.norm(w, "fro") <= 0.5])),
    "monotone": ([], [{"type": "monotone"}], lambda w: (0, [cp.diff(w) >= 0])),
    "overlapping": ([term("group_lasso", groups=OVERLAPPING)], [], lambda w: (0.1 * groups(w, OVERLAPPING), [])),
    "generalized": ([term("generalized_lasso", matrix=MATRIX)], [], lambda w: (0.1 * l1(MATRIX @ w), [])),
    "linear": (
        [term("lasso")],
        [{"type": "linear", "matrix": MATRIX, "lower": 0.2, "upper": 1}],
        lambda w: (0.1 * l1(w), [MATRIX @ w >= 0.2, MATRIX @ w <= 1]),
    ),
}
PROXIMAL = {"ista", "fista", "saga", "svrg", "admm", "subgradient"}
SMOOTH = PROXIMAL | {"lbfgsb"}
ALL = SMOOTH | {"split_bregman", "lars"}
CASES = {
    ("half_squared", "none", ""): ALL,
    ("half_squared", "lasso", "weights"): ALL,
    ("half_squared", "lasso", "sparse weights targets"): ALL,
    ("half_squared", "net", "origin targets"): ALL,
    ("half_squared", "bounds", ""): ALL - {"lars"},
    ("half_squared", "tikhonov", "weights"): ALL - {"lars"},
    ("half_squared", "sparse_group", "targets"): PROXIMAL | {"split_bregman"},
    ("half_squared", "fused", ""): PROXIMAL | {"split_bregman"},
    ("half_squared", "monotone", ""): PROXIMAL | {"split_bregman"},
    ("half_squared", "slope", "weights"): PROXIMAL,
    ("half_squared", "nuclear", "targets"): PROXIMAL,
    ("half_squared", "l1_ball", "sparse"): PROXIMAL,
    ("half_squared", "overlapping", ""): {"admm", "split_bregman", "subgradient"},
    ("half_squared", "generalized", "weights"): {"admm", "split_bregman", "subgradient"},
    ("half_squared", "linear", ""): {"admm", "split_bregman"},
    ("huber", "lasso", "weights"): SMOOTH,
    ("logistic", "lasso", "sparse weights"): SMOOTH,
    ("logistic", "l2_ball", ""): PROXIMAL,
    ("squared_hinge", "net", "origin"): SMOOTH,
    ("poisson", "net", ""): SMOOTH,
    ("multinomial", "net", "weights"): SMOOTH,
    ("absolute", "lasso", "weights"): {"admm", "subgradient"},
    ("hinge", "net", "sparse"): {"admm", "subgradient"},
}


@cache
def solved(loss, terms, options):
    X, y = regression_data(3, N, P, targets=3 if "targets" in options else None, noise=2)
    X[np.abs(X) < 0.7] = 0
    coded = y
    if loss in ("logistic", "hinge", "squared_hinge"):
        y = coded = np.where(y > np.quantile(y, 0.4), 1, -1)
    elif loss == "poisson":
        y = coded = np.round(np.abs(y) * 4)
    elif loss == "multinomial":
        y = np.digitize(y, np.quantile(y, [0.3, 0.6]))
        coded = np.eye(3)[y]
    coded = coded.reshape(N, -1)
    weights = np.random.default_rng(0).uniform(0.2, 3, N) if "weights" in options else None
    w, b = cp.Variable((P, coded.shape[1])), cp.Variable((1, coded.shape[1]))
    share = np.full(N, 1 / N) if weights is None else weights / weights.sum()
    penalty, constraints, in_cvxpy = TERMS[terms]
    cost, limits = in_cvxpy(w)
    f = X @ w + np.full((N, 1), "origin" not in options) @ b
    optimum = minimise(cp.sum(share @ LOSSES[loss](coded, f)) + cost, limits)
    loss = {"type": "huber", "delta": 1} if loss == "huber" else loss
    spec = rs.Spec(loss=loss, penalty=penalty, constraints=constraints, intercept="origin" not in options)
    return spec, sparse.csr_array(X) if "sparse" in options else X, y, weights, optimum


@pytest.mark.parametrize("solver", sorted(ALL))
@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_reaches_the_optimum_or_refuses(case, solver, no_polish):
    spec, X, y, weights, optimum = solved(*case)
    if solver not in CASES[case]:
        with pytest.raises(SolverError, match=rf"^{solver} .*(the loss \(|penalty|constraint)"):
            rs.fit(spec, X, y, sample_weight=weights, solver=solver)
    elif solver == "subgradient":
        spec = spec.model_copy(update={"solver": type(spec.solver)(max_iterations=600)})
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FitWarning)
            fit = rs.fit(spec, X, y, sample_weight=weights, solver=solver)
        assert fit.certificate.lower_bound <= optimum * (1 + 1e-8) <= fit.objective * (1 + 2e-8) <= 1.03 * optimum
    else:
        fit = rs.fit(spec, X, y, sample_weight=weights, solver=solver)
        assert (fit.status, fit.solver) == ("optimal", solver)
        assert fit.objective == pytest.approx(optimum, rel=1e-7)

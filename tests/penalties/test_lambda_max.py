"""The top of the default grid, held against fits on either side of it."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from reference import minimise, regression_data

import rlsspec as rs
from rlsspec.fitting.arguments import bound
from rlsspec.fitting.grid import default_grid
from rlsspec.fitting.lambda_max import lambda_max
from rlsspec.terms.functions.function import Block, Function
from rlsspec.terms.functions.own_grid import HasOwnGrid
from rlsspec.terms.functions.scalar_prox import ScalarProx

P = 6
FREE_FIRST = [0, 1, 2, 0.5, 1, 1]
D = np.random.default_rng(0).standard_normal((8, P))
EDGES = np.array([[0, 1], [1, 2], [2, 0], [3, 4]])


def whole(w):
    return w


def on_grid(w):
    return np.r_[w[3:] - w[:3], w[[1, 2, 4, 5]] - w[[0, 1, 3, 4]]]


# The spec's keys, and the part of w that is 0 from lambda_max up.
PENALTIES = {
    "lasso": ([rs.Lasso("auto")], [], whole),
    "free column": ([rs.ElasticNet("auto", 0.4, FREE_FIRST)], [], lambda w: w[1:]),
    "bounds": (
        [rs.Lasso("auto")],
        [rs.Bounds([0.1, 0, 0, -1, -1, -1], [1, 1, 1, 0, 0, 1])],
        lambda w: np.r_[w[:1] - 0.1, w[1:]],
    ),
    "adaptive": ([rs.AdaptiveLasso("auto", initial=[1, 0, 2, 0, -1, 3])], [], whole),
    "groups": ([rs.GroupLasso("auto", [[0, 3], [1, 2, 4]])], [], lambda w: w[:5]),
    "overlap": ([rs.GroupLasso("auto", [[0, 1, 2], [2, 3], [3, 4, 5, 0]])], [], whole),
    "groups over lasso": ([rs.GroupLasso("auto", [[0, 1, 2], [3, 4, 5]]), rs.Lasso(0.02)], [rs.Bounds(upper=0)], whole),
    "lasso over groups": ([rs.Lasso("auto"), rs.GroupLasso(0.02, [[0, 1, 2], [3, 4, 5]])], [], whole),
    "slope": ([rs.Slope("auto"), rs.Ridge(0.1)], [], whole),
    "nuclear": ([rs.Nuclear("auto")], [], whole),
    "chain": ([rs.TV("auto"), rs.Ridge(0.1)], [], lambda w: np.diff(w, axis=0)),
    "trend": ([rs.TV("auto", order=2)], [], lambda w: np.diff(w, 2, axis=0)),
    "fused": ([rs.TV("auto"), rs.Lasso(0.02)], [], lambda w: np.diff(w, axis=0)),
    "grid": ([rs.TV("auto", shape=(2, 3))], [], on_grid),
    "isotropic": ([rs.TV("auto", shape=(2, 3), isotropic=True)], [], on_grid),
    "graph": ([rs.TV("auto", edges=EDGES.tolist())], [], lambda w: w[EDGES[:, 0]] - w[EDGES[:, 1]]),
    "tall matrix": ([rs.GeneralizedLasso("auto", D)], [], whole),
    "sum to zero": ([rs.Lasso("auto")], [rs.Linear(np.ones(P), 0, 0)], whole),
}
LOSSES = [
    *("squared", "root_mean_squared", "absolute", "hinge", "squared_hinge", "logistic", "multinomial", "poisson"),
    *(rs.Huber(1), rs.Quantile(0.3), rs.EpsilonInsensitive(0.5)),
]


def check_both_sides(spec, argument, *data, **keywords):
    top = default_grid(bound(spec, *data, keywords.get("sample_weight"), keywords.get("offset")))[0]
    at, below = rs.fit_path(spec, *data, lambdas=[top, 0.995 * top], **keywords).coefs
    # A sum of several coefficients can be 0 only to round-off.
    assert abs(argument(at)).max() <= (0 if argument is whole else 1e-13 * abs(at).max())
    assert abs(argument(below)).max() > 1e-7


@pytest.mark.parametrize("case", PENALTIES)
@pytest.mark.parametrize(("loss", "targets"), [("half_squared", 2), ("logistic", None)])
def test_every_penalty(case, loss, targets):
    penalty, constraints, argument = PENALTIES[case]
    X, y = regression_data(7, p=P, targets=targets, noise=2)
    rng = np.random.default_rng(0)
    spec = rs.Spec(loss, penalty, constraints)
    y = y > np.median(y) if loss == "logistic" else y
    check_both_sides(spec, argument, X, y, sample_weight=rng.integers(0, 4, len(X)), offset=rng.random(len(X)))


@pytest.mark.parametrize("loss", LOSSES, ids=str)
@pytest.mark.parametrize(("case", "intercept"), [("lasso", True), ("groups", False)])
def test_every_loss_with_ties(loss, case, intercept):
    penalty, _, argument = PENALTIES[case]
    X, y = regression_data(7, p=P)
    spec = rs.Spec(loss, penalty, intercept=intercept, standardize=True)
    y = np.digitize(y, np.quantile(y, [0.4] if spec.classifies and loss != "multinomial" else [0.2, 0.6, 0.8]))
    check_both_sides(spec, argument, X, y)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_an_image_with_a_gap_matches_the_least_flow(scale):
    y = np.random.default_rng(0).standard_normal(20)
    y[7] = np.nan
    cells = np.eye(20).reshape(4, 5, 20)
    differences = np.vstack([np.diff(cells, axis=axis).reshape(-1, 20) for axis in (0, 1)])
    flow = cp.Variable(len(differences))
    expected = minimise(cp.norm_inf(flow), [differences.T @ flow == np.nan_to_num(y - np.nanmean(y)) / 19])
    spec = rs.Spec("half_squared", rs.TV("auto", shape=(4, 5)), model="signal")
    assert 1 <= lambda_max(bound(spec, None, scale * y, None, None)) / scale / expected <= 1.0003


def test_the_lasso_takes_one_pass(monkeypatch):
    X, y = regression_data(0, n=200, p=600)
    binding, passes = bound(rs.Spec("half_squared", rs.Lasso("auto")), X, y, None, None), []

    class Counted(np.ndarray):
        def __matmul__(self, other):
            passes.append(self.size / X.size)
            return np.asarray(self) @ other

    monkeypatch.setattr(binding.fixed.design, "_X", X.view(Counted))
    grid = default_grid(binding)
    assert sum(passes) == 1
    np.testing.assert_allclose(grid, abs(X.T @ (y - y.mean())).max() / 200 * np.geomspace(1, 1e-2, 100), rtol=1e-11)


@pytest.mark.parametrize("name", ["mcp", "scad"])
@pytest.mark.parametrize("scale", [1, 0.1])
def test_concave_penalties(name, scale):
    X, y = regression_data(0)
    check_both_sides(rs.Spec("half_squared", {"type": name, "lambda": "auto"}), whole, scale * X, y)


class HardThreshold(Function):
    """lambda times the number of non-zeros, known only by its prox."""

    convex = False

    def __init__(self, strength=1.0):
        self.strength = strength

    def with_strength(self, strength):
        return type(self)(strength)

    def value(self, z):
        return self.strength * np.count_nonzero(z)

    @property
    def scalar(self):
        return ScalarProx(lambda v, t, lam: v if v * v > 2 * t * lam else 0.0, (self.strength,), np.ones((1, 1)))


class Doubled(HardThreshold):
    """2·lambda·‖z‖₁, known only by its prox."""

    convex, scalar = True, None

    def prox(self, v, step):
        return np.sign(v) * np.maximum(abs(v) - 2 * step * self.strength, 0)


class Counting(HardThreshold, HasOwnGrid):
    def default_grid(self, gradient, curvatures, rows):
        return np.arange(1.0, min(rows, len(gradient)) + 1)


def test_functions_known_only_by_a_prox_or_with_their_own_grid():
    X, y = regression_data(0)
    binding = bound(rs.Spec("half_squared", rs.Lasso("auto")), X, y, None, None)
    slopes = X.T @ (y - y.mean()) / len(X)

    def grid(function):
        return default_grid(replace(binding, varying=(Block(function),)))

    assert grid(HardThreshold())[0] == pytest.approx((slopes**2 / X.var(axis=0)).max() / 2, rel=1e-8)
    assert grid(Doubled())[0] == pytest.approx(abs(slopes).max() / 2, rel=1e-8)
    assert grid(Counting()).tolist() == [1, 2, 3, 4, 5, 6, 7, 8]


class Steps(rs.Penalty):
    def cvxpy(self, w):
        return cp.sum(cp.abs(w[1:] - w[:-1]))


class Berhu(rs.Penalty):
    def cvxpy(self, w):
        return cp.sum(cp.abs(w) + cp.square(cp.pos(cp.abs(w) - 1)) / 2)

    @staticmethod
    def scalar_prox(v, t):
        return np.sign(v) * max(abs(v) - t, 0.0) if abs(v) <= 1 + t else v / (1 + t)


class Longest(rs.Penalty):
    def cvxpy(self, w):
        return cp.norm(w)

    def prox(self, v, t):
        return v * (1 - t / max(np.linalg.norm(v), t))

    def conjugate(self, u):
        return 0.0 if np.linalg.norm(u) <= 1 else np.inf


@pytest.mark.parametrize(("term", "dual_order"), [(Berhu, np.inf), (Longest, 2)])
def test_a_users_penalty_with_a_prox(term, dual_order):
    X, y = regression_data(0, p=P)
    expected = np.linalg.norm(X.T @ (y - y.mean()), dual_order) / len(X)
    assert lambda_max(bound(rs.Spec("half_squared", term("auto")), X, y, None, None)) == pytest.approx(expected, 1e-8)


@pytest.mark.parametrize("scale", [1, 1e6])
def test_a_penalty_with_only_a_cvxpy_form_starts_near_its_lambda_max(scale):
    X, y = regression_data(0, p=P)
    tops = [
        default_grid(bound(rs.Spec("squared", term("auto")), X, scale * y, None, None))[0] for term in (Steps, rs.TV)
    ]
    assert 0.99 <= tops[0] / tops[1] <= 1.2


def test_when_zero_is_infeasible_the_grid_starts_where_the_fit_settles():
    X, y = regression_data(0, p=P)
    spec = rs.Spec("half_squared", rs.Lasso("auto"), rs.Linear(np.ones(P), 1, 1))
    top = default_grid(bound(spec, X, y, None, None))[0]
    at, below = abs(rs.fit_path(spec, X, y, lambdas=[top, 0.8 * top]).coefs).sum(axis=1)
    assert at == pytest.approx(1, abs=0.01)
    assert below > 1.001


@pytest.mark.parametrize("case", PENALTIES)
def test_a_constant_target_still_has_a_grid(case):
    spec = rs.Spec("half_squared", *PENALTIES[case][:2])
    grid = default_grid(bound(spec, regression_data(0, p=P)[0], np.full(40, 3.0), None, None))
    assert len(grid) == 100 and (np.diff(grid) < 0).all() and grid[-1] > 0


def test_a_ridge_has_no_lambda_max_but_its_path_spans_the_fits():
    X, y = regression_data(0, p=P)
    spec = rs.Spec("squared", rs.Tikhonov("auto", D))
    sizes = np.linalg.norm(rs.fit_path(spec, X, y).coefs, axis=1) / np.linalg.norm(
        rs.fit(rs.Spec("squared"), X, y).coef
    )
    assert lambda_max(bound(spec, X, y, None, None)) == np.inf
    assert sizes[0] < 0.05 and sizes[-1] > 0.99

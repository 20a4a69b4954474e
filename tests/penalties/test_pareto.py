"""The solver for norm balls and basis pursuit, alone, against CVXPY."""

import cvxpy as cp
import numpy as np
import pytest
from reference import minimise, regression_data
from scipy import sparse

import rlsspec as rs

FACTORS = np.r_[0, np.linspace(0.5, 2, 49)]
EXTRAS = {
    "plain": ({}, lambda w: (0, [])),
    "bounds": ({"constraints": [rs.Bounds(-0.3, 2)]}, lambda w: (0, [w >= -0.3, w <= 2])),
    "ridge": ({"penalty": [rs.Ridge(0.05)]}, lambda w: (0.05 * cp.sum_squares(w), [])),
    "lasso": ({"penalty": [rs.Lasso(0.05)]}, lambda w: (0.05 * cp.norm1(w), [])),
}


def spec_with(extra, loss, penalty, constraint, **keys):
    more = EXTRAS[extra][0]
    penalties, constraints = [*penalty, *more.get("penalty", ())], [constraint, *more.get("constraints", ())]
    return rs.Spec(loss, penalties, constraints, solver="pareto", **keys)


@pytest.mark.parametrize("extra", EXTRAS)
@pytest.mark.parametrize(("p", "radius"), [(8, 0.01), (8, 1), (8, 1e3), (50, 1.5), (50, 1e3)])
@pytest.mark.parametrize(("ball", "order"), [(rs.L1Ball, 1), (rs.L2Ball, 2)])
def test_balls(ball, order, p, radius, extra):
    X, y = regression_data(p, n=25, p=p)
    w, b = cp.Variable(p), cp.Variable()
    penalty, constraints = EXTRAS[extra][1](w)
    optimum = minimise(cp.sum_squares(y - X @ w - b) / 25 + penalty, [cp.norm(w, order) <= radius, *constraints])
    fit = rs.fit(spec_with(extra, "squared", [], ball(radius)), X, y)
    assert fit.status == "optimal"
    assert fit.objective == pytest.approx(optimum, rel=1e-7, abs=1e-9)
    assert np.linalg.norm(fit.coef, order) <= radius * (1 + 1e-13)


@pytest.mark.parametrize("extra", ["plain", "bounds", "ridge"])
@pytest.mark.parametrize("radius", [0, 1e-4, 3, 1e3])
@pytest.mark.parametrize("factors", [1.0, FACTORS], ids=["equal", "one free"])
def test_basis_pursuit(factors, radius, extra):
    X, y = regression_data(1, n=20, p=50)
    s, w, b = np.arange(20) % 3 + 0.5, cp.Variable(50), cp.Variable()
    r = cp.multiply(np.sqrt(s), y - X @ w - b)
    penalty, constraints = EXTRAS[extra][1](w)
    within = cp.norm(r) <= radius if radius else r == 0
    optimum = minimise(cp.norm1(cp.multiply(factors, w)) + penalty, [within, *constraints])
    fit = rs.fit(spec_with(extra, "none", [rs.Lasso(1, factors)], rs.Residual(radius)), X, y, sample_weight=s)
    assert fit.status == "optimal"
    assert fit.objective == pytest.approx(optimum, rel=1e-7, abs=1e-9)
    assert np.linalg.norm(np.sqrt(s) * (y - fit.predict(X))) <= radius + 1e-8


@pytest.mark.parametrize(("form", "scale"), [(np.asarray, 1e-9), (sparse.csr_array, 1e9)])
def test_sparse_signals_are_recovered_exactly(form, scale):
    rng = np.random.default_rng(0)
    X, truth = rng.standard_normal((60, 200)), np.zeros((200, 2))
    truth[rng.choice(200, 8, replace=False), [0, 1] * 4] = scale * np.geomspace(1e-3, 1, 8)
    spec = rs.Spec("none", rs.Lasso(1), rs.Residual(0), intercept=False)
    fit = rs.fit(spec, form(X), X @ truth)
    assert (fit.solver, fit.status) == ("pareto", "optimal")
    np.testing.assert_allclose(fit.coef, truth, rtol=1e-10)


def test_the_least_ridge_that_interpolates_is_the_pseudo_inverse():
    X, y = regression_data(2, n=10, p=30)
    fit = rs.fit(rs.Spec("none", rs.Ridge(1), rs.Residual(0), intercept=False, solver="pareto"), X, y)
    np.testing.assert_allclose(fit.coef, np.linalg.pinv(X) @ y, atol=1e-8)


def test_a_ball_that_holds_only_some_of_the_exact_fits():
    X, y = regression_data(2, n=10, p=30)
    smallest = np.linalg.pinv((X - X.mean(axis=0)) / X.std(axis=0)) @ y
    ball = rs.L2Ball(1.01 * np.linalg.norm(smallest))
    fit = rs.fit(rs.Spec("squared", constraints=ball, standardize=True, solver="pareto"), X, y)
    np.testing.assert_allclose(fit.coef * X.std(axis=0), smallest, atol=1e-9)


def test_an_l1_ball_gives_the_lasso_fit_of_the_same_norm():
    X, y = regression_data(3, n=3000, p=80)
    lasso = rs.fit(rs.Spec("half_squared", rs.Lasso(0.3)), X, y).coef
    fit = rs.fit(rs.Spec("half_squared", constraints=rs.L1Ball(abs(lasso).sum())), X, y)
    assert fit.solver == "pareto"
    np.testing.assert_allclose(fit.coef, lasso, rtol=1e-9)


def test_a_radius_out_of_reach_is_answered_with_the_least_one():
    X, y = regression_data(0)
    least = np.linalg.lstsq(np.c_[X, np.ones(len(X))], y)[1][0] ** 0.5
    with pytest.raises(rs.InfeasibleError, match=f"norm {least:g}"):
        rs.fit(rs.Spec("none", rs.Lasso(1), rs.Residual(0.99 * least)), X, y)


def test_other_specs_are_refused():
    with pytest.raises(rs.SolverError, match="needs a squared loss"):
        rs.fit(rs.Spec("absolute", constraints=rs.L1Ball(1), solver="pareto"), *regression_data(0))

"""Curves, limits, scales, paths, and terms that allow no bound."""

import cvxpy as cp
import numpy as np
import pytest
from reference import elastic_box, minimise, regression_data
from scipy import sparse

import rlsspec as rs
from rlsspec.solvers.classical import normal_system

EXACT = ["ista", "fista", "admm", "split_bregman", "saga", "svrg", "lbfgsb", "lars"]
X, y = regression_data(0, 50, 8)


def lasso(lam, **solver):
    return rs.Spec(loss="half_squared", penalty=rs.Lasso(lam), solver=solver)


def curve(fit):
    return [step for step in fit.history if step.solver != "polish"]


def test_fista_curve_beats_ista():
    A, b = regression_data(0, 80, 30, correlation=0.95)
    slow, fast = (curve(rs.fit(lasso(0.02), A, b, solver=name)) for name in ("ista", "fista"))
    assert fast[-1].relative_gap <= 1e-8 and 3 * fast[-1].iteration < slow[-1].iteration
    objectives = {step.iteration: step.objective for step in slow}
    assert all(step.objective < objectives[step.iteration] for step in fast if step.iteration > 10)
    assert (np.diff([step.objective for step in slow]) <= 1e-13).all()


@pytest.mark.parametrize("solver", EXACT)
def test_history_is_a_curve_and_repeats(solver):
    first, second = (rs.fit(lasso(0.05), X, y, solver=solver) for _ in range(2))
    steps = curve(first)
    assert len(steps) > 4 and steps[0].relative_gap > 1e-3 > 1e-8 >= steps[-1].relative_gap
    assert (np.diff([(step.iteration, step.seconds) for step in steps], axis=0) > 0).all()
    assert [step.objective for step in first.history] == [step.objective for step in second.history]


@pytest.mark.parametrize("solver", EXACT)
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_scales_of_the_target_and_the_columns(solver, scale, no_polish):
    units = np.logspace(-4, 4, 8)
    spec = rs.Spec(loss="half_squared", penalty=rs.Lasso(0.1 * scale, factors=units))
    fit = rs.fit(spec, X * units, y * scale, solver=solver)
    optimum, coef, _ = elastic_box(X, y, 0.1)
    assert fit.objective / scale**2 == pytest.approx(optimum, rel=2e-8)
    assert ((fit.coef == 0) == (np.abs(coef) < 1e-7)).all()


@pytest.mark.parametrize("solver", EXACT)
def test_standardized_path_with_a_constant_column(solver):
    A = np.column_stack([X, np.full(50, 0.1)])
    spec = rs.Spec(loss="half_squared", penalty=rs.Lasso("auto"), standardize=True)
    path = rs.fit_path(spec, A, y, lambdas=[100.0, 0.3, 0.29, 0.0], solver=solver)
    assert not path.coefs[0].any() and not path.coefs[:, -1].any()
    for lam, coef in zip(path.lambdas[2:], path.coefs[2:], strict=True):
        np.testing.assert_allclose(coef[:-1], elastic_box(X, y, lam, standardize=True)[1], atol=1e-6)


@pytest.mark.parametrize("solver", ["ista", "fista", "admm", "saga"])
def test_a_path_starts_each_problem_from_the_last(solver):
    path = rs.fit_path(lasso("auto"), X, y, lambdas=[0.1001, 0.1], solver=solver)
    assert curve(path[1])[-1].iteration < curve(path[0])[-1].iteration


@pytest.mark.parametrize("solver", [*EXACT[:-1], "subgradient"])
def test_limits_give_stopped_with_a_true_gap(solver):
    optimum = elastic_box(X, y, 0.05)[0]
    with pytest.warns(rs.FitWarning, match="iteration limit"):
        fit = rs.fit(lasso(0.05, type=solver, max_iterations=3), X, y)
    assert (fit.status, fit.history[-1].iteration) == ("stopped", 3)
    assert fit.certificate.lower_bound <= optimum < fit.objective
    with pytest.warns(rs.FitWarning, match="time limit"):
        fit = rs.fit(lasso(0.05, type=solver, time_limit=1e-9), X, y)
    assert fit.certificate.lower_bound <= optimum < fit.objective


@pytest.mark.parametrize("largest_dense", [3000, 0], ids=["woodbury", "conjugate gradients"])
def test_admm_on_a_wide_design(largest_dense, monkeypatch, no_polish):
    monkeypatch.setattr(normal_system, "_LARGEST_DENSE", largest_dense)
    A, b = regression_data(1, 12, 310)
    weights, factors = np.arange(1.0, 13), np.arange(310) > 0
    spec = rs.Spec(loss="half_squared", penalty=rs.Lasso(1.0, factors=1.0 * factors))
    fit = rs.fit(spec, sparse.csr_array(A), b, sample_weight=weights, solver="admm")
    assert fit.objective == pytest.approx(elastic_box(A, b, factors, weights=weights)[0], rel=2e-8)


def test_admm_basis_pursuit(no_polish):
    A, truth = np.random.default_rng(0).standard_normal((20, 40)), np.append([1, -2, 3], np.zeros(37))
    spec = rs.Spec(loss="none", penalty=rs.Lasso(1), constraints={"type": "residual", "radius": 0}, intercept=False)
    np.testing.assert_allclose(rs.fit(spec, A, A @ truth, solver="admm").coef, truth, atol=1e-7)


def test_split_bregman_denoises_an_image_with_a_gap(no_polish):
    image = np.kron(np.eye(2), np.ones((3, 3))) + 0.3 * np.random.default_rng(0).standard_normal((6, 6))
    w, seen = cp.Variable((6, 6)), np.arange(36).reshape(6, 6) != 7
    tv = cp.sum(cp.abs(cp.diff(w, axis=0))) + cp.sum(cp.abs(cp.diff(w, axis=1)))
    optimum = minimise(cp.sum_squares((w - image)[seen]) / 35 + 0.01 * tv)
    spec = rs.Spec(model="signal", loss="squared", penalty={"type": "tv", "lambda": 0.01, "shape": [6, 6]})
    fit = rs.fit(spec, None, np.where(seen, image, np.nan).ravel(), solver="split_bregman")
    assert fit.objective == pytest.approx(optimum, rel=2e-8)


def test_auto_takes_fista_and_leaves_it_when_it_stalls(no_polish):
    spec = rs.Spec(loss="half_squared", penalty={"type": "slope", "lambda": 0.01, "weights": np.arange(8, 0, -1)})
    assert rs.fit(spec, X, y).solver == "fista"
    fit = rs.fit(spec, X * np.logspace(-3, 3, 8), y)
    assert fit.status == "optimal" and fit.solver != "fista"
    assert max(step.iteration for step in fit.history if step.solver == "fista") < 2500


class ProxOnlyNorm(rs.Penalty, name="classical_prox_only_norm"):
    def cvxpy(self, w):
        return cp.norm(w)

    def prox(self, v, t):
        return v * max(1 - t / max(np.linalg.norm(v), 1e-300), 0)


class OwnLasso(rs.Penalty, name="classical_own_lasso"):
    def cvxpy(self, w):
        return cp.norm1(w)

    @staticmethod
    def scalar_prox(v, t):
        return v - min(max(v, -t), t)


def test_a_scalar_prox_gets_a_step_for_each_column_and_takes_bounds():
    A = X * np.logspace(-3, 3, 8)
    spec = rs.Spec(loss="half_squared", penalty=OwnLasso(0.05), constraints={"type": "bounds", "upper": 1})
    fit = rs.fit(spec, A, y, solver="fista")
    assert fit.status == "converged" and curve(fit)[-1].iteration < 500
    assert fit.objective == pytest.approx(elastic_box(A, y, 0.05, upper=1)[0], rel=1e-8)


class Count(rs.Penalty, name="classical_count"):
    convex = False

    def value(self, w):
        return np.count_nonzero(w)

    def prox(self, v, t):
        return np.where(v * v > 2 * t, v, 0.0)


@pytest.mark.parametrize("solver", ["auto", "ista", "fista", "admm", "saga"])
@pytest.mark.parametrize("scale", [1.0, 1e-9])
def test_converged_without_a_conjugate(solver, scale):
    w, b = cp.Variable(8), cp.Variable()
    optimum = minimise(cp.sum_squares(y - X @ w - b) / 100 + 0.3 * cp.norm(w))
    fit = rs.fit(rs.Spec(loss="half_squared", penalty=ProxOnlyNorm(0.3 * scale)), X, y * scale, solver=solver)
    assert (fit.status, fit.certificate.lower_bound) == ("converged", -np.inf)
    assert fit.objective / scale**2 == pytest.approx(optimum, rel=1e-9)


def test_not_converged_until_the_residual_is_round_off():
    spec = rs.Spec(loss="half_squared", penalty=ProxOnlyNorm(0.3), solver={"type": "fista", "max_iterations": 30})
    with pytest.warns(rs.FitWarning):
        assert rs.fit(spec, X, y).status == "stopped"


def test_auto_takes_admm_where_there_is_no_cvxpy_form():
    fit = rs.fit(rs.Spec(loss="half_squared", penalty=[Count(0.05), {"type": "tv", "lambda": 0.02}]), X, y)
    assert (fit.solver, fit.status) == ("admm", "local") and 0 < np.count_nonzero(fit.coef) < 8
    w, b = cp.Variable(8), cp.Variable()
    on_support = minimise(cp.sum_squares(y - X @ w - b) / 100 + 0.02 * cp.norm1(cp.diff(w)), [w[fit.coef == 0] == 0])
    assert fit.objective == pytest.approx(on_support + 0.05 * np.count_nonzero(fit.coef), rel=1e-9)


@pytest.mark.parametrize("solver", ["auto", "ista", "admm"])
def test_a_non_convex_answer_is_local_and_stationary(solver):
    fit = rs.fit(rs.Spec(loss="half_squared", penalty=Count(0.05)), X, y, solver=solver)
    support = np.flatnonzero(fit.coef)
    assert fit.status == "local" and 0 < len(support) < 8
    refit = np.linalg.lstsq(np.column_stack([X[:, support], np.ones(50)]), y)[0]
    np.testing.assert_allclose(fit.coef[support], refit[:-1], rtol=1e-6)

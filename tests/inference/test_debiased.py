import cvxpy as cp
import numpy as np
import pytest
from reference import minimise, regression_data
from scipy import sparse, stats

import rlsspec as rs
from rlsspec.fitting.inference.debiased import debiased
from rlsspec.fitting.inference.nodewise import nodewise_residuals


@pytest.mark.parametrize("standardize", [False, True])
def test_tall_data_gives_the_least_squares_intervals(standardize):
    X, y = regression_data(0, n=50, p=6)
    weights = np.random.default_rng(0).uniform(0.2, 3, 50)
    result = debiased(rs.fit(rs.Spec("squared", rs.Lasso(0.5), standardize=standardize), X, y, weights), X, y, weights)
    A = np.sqrt(weights)[:, None] * np.c_[X, np.ones(50)]
    coef, (squares,), *_ = np.linalg.lstsq(A, np.sqrt(weights) * y)
    error = np.sqrt(squares / 43 * np.linalg.inv(A.T @ A).diagonal())[:6]
    np.testing.assert_allclose(result.upper, coef[:6] + stats.t.ppf(0.975, 43) * error)
    np.testing.assert_allclose(result.p_value, 2 * stats.t.sf(abs(coef[:6]) / error, 43), rtol=1e-6)


@pytest.mark.parametrize(("n", "p", "method"), [(100, 20, "inverse"), (100, 70, "nodewise"), (100, 200, "nodewise")])
@pytest.mark.parametrize("sigma", [None, 2.0])
def test_coverage(n, p, method, sigma):
    rng = np.random.default_rng(p)
    X, _ = regression_data(p, n, p)
    weights, truth = rng.uniform(0.5, 1.5, n), np.zeros((p, 1))
    truth[[0, 1, 7, 15], 0] = np.array([2, 2, -2, 1]) / X.std(axis=0)[[0, 1, 7, 15]]
    Y = X @ truth + 5 + 2 * rng.standard_normal((n, 100)) / np.sqrt(weights)[:, None]  # a target is a repetition
    spec = rs.Spec("half_squared", rs.Lasso(1.4 * np.sqrt(2 * np.log(p) / n)), standardize=True)
    result = debiased(rs.fit(spec, X, Y, weights), X, Y, weights, sigma=sigma)
    covered, active = (result.lower <= truth) & (truth <= result.upper), truth[:, 0] != 0
    assert result.method == method
    assert 0.92 < covered[~active].mean() < 0.975 and covered[active].mean() > 0.87
    assert (result.p_value[[0, 1, 7]] < 0.05).mean() > 0.95


def test_nodewise_residuals_solve_the_square_root_lasso():
    X, _ = regression_data(1, 25, 40, correlation=0.8)
    X /= np.linalg.norm(X, axis=0)
    for node, z in zip((3, 30), nodewise_residuals(X.T.copy(), np.array([3, 30]), 0.3), strict=True):
        coef = cp.Variable(39)
        residual = X[:, node] - np.delete(X, node, axis=1) @ coef
        minimise(cp.norm(residual) + 0.3 * cp.norm1(coef))
        np.testing.assert_allclose(z, residual.value, atol=1e-4)


@pytest.mark.parametrize("method", ["inverse", "nodewise"])
def test_copies_and_constants_have_no_interval(method):
    X, y = regression_data(2, 60, 6)
    X = np.c_[X, X[:, 0], np.ones(60)]
    fit = rs.fit(rs.Spec("half_squared", rs.ElasticNet(0.1, l1_ratio=0.9)), X, y)
    result = debiased(fit, X, y, method=method)
    assert np.flatnonzero(np.isinf(result.upper)).tolist() == [0, 6, 7] and result.p_value[0] == 1
    some = debiased(fit, sparse.csc_array(X), y, method=method, columns=["x3", 1])
    np.testing.assert_allclose(some.to_frame(), result.to_frame().loc[["x3", "x1"]], rtol=1e-6)
    assert "x3" in str(some)


@pytest.mark.parametrize("bad", [{"level": 95}, {"sigma": -1}, {"method": "x"}, {"columns": ["z"]}, {"columns": 1.5}])
def test_bad_arguments(bad):
    X, y = regression_data(0)
    with pytest.raises(rs.SpecError):
        debiased(rs.fit(rs.Spec("squared", rs.Lasso(0.1)), X, y), X, y, **bad)

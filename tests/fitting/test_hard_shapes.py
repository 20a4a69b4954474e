"""Each method of the fast paths, on the shapes that bring it out."""

import _thread
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from reference import regression_data
from scipy import sparse

import rlsspec as rs


def worst_lasso_condition(fit, X, y, l1, l2=0.0):
    """The largest error in the optimality conditions, as a share of l1."""
    residual = y - fit.predict(X)
    pull = X.T @ (residual - residual.mean()) / len(y) - l2 * fit.coef
    return np.where(fit.coef == 0, np.abs(pull) - l1, np.abs(pull - l1 * np.sign(fit.coef))).max() / l1


def sparse_data(n, p, density):
    rng = np.random.default_rng(0)
    X = sparse.random_array((n, p), density=density, rng=rng, format="csr")
    return X, X @ (rng.standard_normal(p) * (rng.random(p) < 0.1)) + 0.1 * rng.standard_normal(n) + 5


@pytest.mark.parametrize(
    ("data", "l1_ratio"),
    [
        (lambda: regression_data(0, 3000, 60), 1),
        (lambda: regression_data(0, 60, 2000, correlation=0.99), 1),
        (lambda: regression_data(0, 40, 4000), 0.01),
        (lambda: sparse_data(1000, 3000, 0.005), 1),
        (lambda: sparse_data(1000, 3000, 0.005), 0.5),
    ],
)
def test_paths_meet_the_optimality_conditions(data, l1_ratio):
    X, y = data()
    path = rs.fit_path(rs.Spec(loss="half_squared", penalty=rs.ElasticNet("auto", l1_ratio)), X, y)
    assert {(fit.status, fit.solver) for fit in path} == {("optimal", "coordinate_descent")}
    for fit in path[::11]:
        assert worst_lasso_condition(fit, X, y, fit.lam * l1_ratio, fit.lam * (1 - l1_ratio)) < 1e-6


@pytest.mark.parametrize("share", [1e-4, 1e-7, 1e-10])
def test_near_interpolation_with_duplicate_columns(share):
    X, y = regression_data(4, 30, 300)
    X[:, 100:200], X[:, 200:250] = X[:, :100], -X[:, :50]
    top = np.abs(X.T @ (y - y.mean())).max() / len(y)
    fit = rs.fit(rs.Spec(loss="half_squared", penalty=rs.Lasso(share * top)), X, y, solver="coordinate_descent")
    assert fit.status == "optimal"
    assert np.count_nonzero(fit.coef) < 30


@pytest.mark.parametrize("shape", [(300, 20), (20, 300), (4000, 60)])
@pytest.mark.parametrize("form", [np.array, sparse.csc_array])
def test_ridge_paths_equal_the_stacked_least_squares(shape, form):
    X, y = regression_data(1, *shape, correlation=0.999)
    factors = np.r_[0, 0, np.linspace(0.5, 2, shape[1] - 2)]
    path = rs.fit_path(rs.Spec(loss="squared", penalty=rs.Ridge("auto", factors)), form(X), y)
    for fit in path[::33]:
        stacked = np.vstack([X - X.mean(axis=0), np.diag(np.sqrt(len(y) * fit.lam * factors))])
        expected = np.linalg.lstsq(stacked, np.r_[y - y.mean(), np.zeros(shape[1])])[0]
        assert (fit.status, fit.solver) == ("optimal", "closed_form")
        np.testing.assert_allclose(fit.coef, expected, atol=1e-9 * np.abs(expected).max())


@pytest.mark.parametrize(("shape", "lam"), [((2000, 5000), 1e-4), ((8000, 2000), 0.0)])
def test_large_sparse_quadratics_are_solved_iteratively(shape, lam):
    X, y = sparse_data(*shape, 0.004)
    fit = rs.fit(rs.Spec(loss="squared", penalty=rs.Ridge(lam)), X, y)
    assert (fit.status, fit.solver) == ("optimal", "closed_form")
    np.testing.assert_allclose(X.T @ (y - fit.predict(X)) / len(y), lam * fit.coef, atol=1e-12)


def test_auto_falls_back_when_an_answer_does_not_certify(monkeypatch):
    from rlsspec.certificate.verdict import Candidate
    from rlsspec.solvers.coordinate.solver import CoordinateDescent

    def lie(self, referee):
        referee.submit(0, Candidate(np.ones(referee.first.coef_shape), np.zeros(1), converged=True))

    X, y = regression_data(0)
    spec = rs.Spec(loss="half_squared", penalty=rs.Lasso(0.1))
    right = rs.fit(spec, X, y)
    monkeypatch.setattr(CoordinateDescent, "run", lie)
    fallen_back = rs.fit(spec, X, y)
    assert fallen_back.status == "optimal"
    assert fallen_back.solver != "coordinate_descent"
    np.testing.assert_allclose(fallen_back.coef, right.coef, atol=1e-9)
    with pytest.warns(rs.FitWarning, match="stopped"):
        alone = rs.fit(spec, X, y, solver="coordinate_descent")
    assert alone.status == "stopped"
    assert alone.certificate.lower_bound <= right.objective < alone.objective


@pytest.fixture(scope="module")
def long_path():
    X, y = regression_data(0, 1500, 4000, correlation=0.99)
    spec = rs.Spec(loss="half_squared", penalty=rs.ElasticNet("auto", 0.5))
    rs.fit_path(spec, *regression_data(0, 40, 4000))  # compiles the kernels
    rs.fit_path(spec, *sparse_data(1000, 3000, 0.005))
    return lambda **keywords: rs.fit_path(spec, X, y, lambdas=np.geomspace(1e-2, 1e-7, 40), **keywords)


def test_the_time_limit_gives_every_lambda_its_true_gap(long_path):
    started = time.process_time()
    with pytest.warns(rs.FitWarning, match="time limit"):
        path = long_path(time_limit=0.2)
    assert time.process_time() - started < 4
    assert (len(path), path[-1].status) == (40, "stopped")
    assert 1e-8 < path[-1].certificate.relative_gap <= 1


def test_ctrl_c_gets_through(long_path):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs start with it ignored
    threading.Timer(0.3, _thread.interrupt_main).start()
    started = time.process_time()
    with pytest.raises(KeyboardInterrupt):
        long_path()
    assert time.process_time() - started < 4


def test_a_second_process_compiles_nothing():
    program = "import rlsspec as rs; rs.fit(rs.Spec('squared', rs.Lasso(0.1)), [[0.0], [1.0]], [0.0, 1.0])"
    runs = [subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True) for _ in "ab"]
    assert runs[1].stderr == ""

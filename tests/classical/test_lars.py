import numpy as np
import pytest
from published import case
from reference import elastic_box, regression_data
from scipy import sparse
from sklearn.linear_model import lars_path

import rlsspec as rs
from rlsspec.problem.binding import bind, dataset_for
from rlsspec.solvers.classical.lars import lars_knots

pytestmark = pytest.mark.usefixtures("no_polish")


def lasso(lam, standardize=False, intercept=True, **fields):
    return rs.Spec(loss="half_squared", penalty=rs.Lasso(lam, **fields), standardize=standardize, intercept=intercept)


def knots_of(spec, X, y, weights=None):
    return lars_knots(bind(spec, dataset_for(spec, X, y, weights, None)).family([1.0]))


def test_diabetes_knots_and_actions():
    published, path = case("diabetes_knots")
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    X, y = table[:, :10], table[:, -1]
    details = rs.fit(lasso(1e-6), X, y, solver="lars").details
    np.testing.assert_allclose(442 * details["knots"], published["knots"], rtol=1e-8)
    np.testing.assert_allclose(442 * knots_of(lasso("auto"), X, y), published["knots"], rtol=1e-8)
    assert [(a.column + 1) * (1 if a.enters else -1) for a in details["actions"]] == published["actions_1based"]


@pytest.mark.parametrize(("n", "p"), [(40, 12), (15, 40)])
def test_knots_and_coefficients_match_scikit_learn(n, p):
    X, y = regression_data(2, n, p, correlation=0.9)
    alphas, _, coefs = lars_path(X - X.mean(axis=0), y - y.mean(), method="lasso")
    knots = knots_of(lasso("auto"), X, y)
    np.testing.assert_allclose(knots, alphas[:-1], rtol=1e-7)
    path = rs.fit_path(lasso("auto"), X, y, lambdas=knots, solver="lars")
    np.testing.assert_allclose(path.coefs, coefs.T[:-1], atol=1e-7)
    assert ((path.coefs != 0) == (np.abs(coefs.T[:-1]) > 1e-12)).all()
    assert not all(action.enters for action in path[-1].details["actions"])


@pytest.mark.parametrize("seed", range(12))
def test_ties_duplicates_weights_and_factors(seed):
    rng = np.random.default_rng(seed)
    n, p = [(8, 14), (20, 9), (6, 6)][seed % 3]
    X, y = rng.integers(0, 2, (n, p)).astype(float), rng.integers(0, 3, n).astype(float)
    X[:, 1], X[:, 3], X[:, 5] = X[:, 0], -X[:, 2], 1.0
    weights = rng.integers(1, 3, n) if seed % 2 else None
    factors = rng.choice([0, 1, 1, 1, 2], p) if seed % 4 == 3 else np.ones(p)
    options = {"standardize": seed % 5 == 0, "intercept": seed % 6 > 0}
    given = sparse.csc_array(X) if seed % 4 == 1 else X
    lambdas = [0.1, 0.003, 0.0]
    path = rs.fit_path(
        lasso("auto", factors=factors, **options), given, y, lambdas, sample_weight=weights, solver="lars"
    )
    for index, lam in enumerate(lambdas):
        assert path[index].status == "optimal"
        optimum = elastic_box(X, y, lam * factors, weights=weights, **options)[0]
        assert path[index].objective == pytest.approx(optimum, rel=1e-7, abs=1e-10)


def test_tied_columns_enter_at_one_knot():
    X = np.array([[1.0, 1], [1, -1], [-1, 1], [-1, -1]])
    fit = rs.fit(lasso(1.0), X, X @ [3, 3], solver="lars")
    np.testing.assert_allclose(fit.coef, [2, 2])
    np.testing.assert_allclose(fit.details["knots"], [3, 3])
    np.testing.assert_allclose(knots_of(lasso("auto"), X, X @ [3, 3]), [3])


def test_an_elastic_net_path_is_solved_point_by_point_and_has_no_knots():
    X, y = regression_data(0, 12, 20)
    spec = rs.Spec(loss="half_squared", penalty=rs.ElasticNet("auto", l1_ratio=0.5))
    assert knots_of(spec, X, y) is None
    path = rs.fit_path(spec, X, y, lambdas=[1.0, 0.1], solver="lars")
    assert path[1].objective == pytest.approx(elastic_box(X, y, 0.05, 0.025)[0], rel=1e-8)


def test_max_iterations_counts_knots():
    X, y = regression_data(0)
    spec = rs.Spec(loss="half_squared", penalty=rs.Lasso(1e-3), solver={"type": "lars", "max_iterations": 2})
    with pytest.warns(rs.FitWarning):
        fit = rs.fit(spec, X, y)
    assert (fit.status, np.count_nonzero(fit.coef)) == ("stopped", 2)

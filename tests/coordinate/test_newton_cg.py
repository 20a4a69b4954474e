import cvxpy as cp
import numpy as np
import pytest
from random_specs import LOSSES as LOSS_FORMS
from random_specs import make_case
from reference import regression_data
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import rlsspec as rs
from rlsspec.solvers.smooth.row_inverse import RowInverse

LOSSES = ["logistic", "multinomial", "poisson", "huber", "squared_hinge"]


@pytest.mark.parametrize("shape", [(150, 50), (30, 60)], ids=["tall", "wide"])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("penalties", [["ridge"], ["ridge", "tikhonov"]], ids=["ridge", "tikhonov"])
def test_auto_takes_it_and_agrees_with_cvxpy_by_hand(loss, penalties, shape):
    case = make_case(2, loss, penalties, weighted=True, free_column=True, standardize=True, shape=shape, offset=True)
    optimum = case.optimum()
    for X in (case.X, sparse.csr_array(case.X)):
        fit = case.fit(X)
        assert (fit.solver, fit.status) == ("newton", "optimal")
        assert case.evaluate(fit)[0] == pytest.approx(optimum, rel=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_path_on_collinear_columns_far_from_zero_matches_scikit_learn(classes):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((600, 1)) + 0.03 * rng.standard_normal((600, 60))
    y = np.digitize(X[:, 0] + rng.standard_normal(600), [0, 1][: classes - 1])
    spec, lambdas = rs.Spec("logistic" if classes == 2 else "multinomial", rs.Ridge("auto")), np.geomspace(1, 1e-7, 40)
    path = rs.fit_path(spec, X + 1e6, y, lambdas)
    for k in (0, 20, 39):
        theirs = LogisticRegression(alpha=2 * 600 * lambdas[k], solver="newton-cholesky", tol=1e-13).fit(X, y)
        assert (path[k].solver, path[k].status) == ("newton", "optimal")
        np.testing.assert_allclose(path[k].coef.reshape(60, -1), theirs.coef_.T, atol=1e-5 * abs(theirs.coef_).max())


def test_separable_classes_with_no_penalty_are_refused():
    X, y = regression_data(1, n=400, p=60)
    with pytest.raises(rs.NoMinimiserError):
        rs.fit(rs.Spec("logistic"), X, X[:, 0] > np.median(X[:, 0]))
    assert rs.fit(rs.Spec("logistic"), X, np.random.default_rng(0).random(len(y)) < 0.5).solver == "newton"


def test_an_iteration_limit_gives_an_honest_gap():
    case = make_case(3, "logistic", ["ridge"], shape=(80, 50))
    with pytest.warns(rs.FitWarning):
        fit = case.fit(solver="newton", max_iterations=1)
    assert fit.certificate.lower_bound <= case.optimum() < fit.objective


@pytest.mark.parametrize("loss", ["squared_hinge", "huber", "logistic", "poisson"])
@pytest.mark.parametrize("intercept", [True, False])
def test_near_interpolation_it_agrees_with_cvxpy_by_hand(loss, intercept, monkeypatch):
    inverses = []
    at = RowInverse.at
    monkeypatch.setattr(RowInverse, "at", lambda *given: inverses.append(1) or at(*given))
    rng = np.random.default_rng(4)
    X = 3 + np.cumsum(rng.standard_normal((48, 100)), axis=1) / 5
    y = rng.poisson(2.0, 48).astype(float) if loss in ("huber", "poisson") else rng.choice([-1.0, 1.0], 48)
    factors = rng.uniform(0.5, 2, 100)
    fields, _, row_loss = LOSS_FORMS[loss]
    spec = rs.Spec({"type": loss, **fields}, rs.Ridge(1e-5, factors=factors), intercept=intercept)
    fit = rs.fit(spec, X, y, solver="newton")
    w = cp.Variable(100)
    rows = row_loss(y, X @ w + intercept * cp.Variable())
    cp.Problem(cp.Minimize(1e3 * (cp.mean(rows) + 1e-5 * factors @ cp.square(w)))).solve("CLARABEL")
    assert inverses and fit.status == "optimal"
    np.testing.assert_allclose(fit.coef, w.value, atol=1e-4 * abs(w.value).max())

import cvxpy as cp
import numpy as np
import pytest
from reference import minimise, regression_data
from scipy import sparse
from sklearn.linear_model import QuantileRegressor
from sklearn.svm import SVC, SVR

import rlsspec as rs

FAST = "dual_coordinate_descent"
LOSSES = {
    "hinge": ("hinge", lambda y, f: cp.pos(1 - cp.multiply(y, f))),
    "absolute": ("absolute", lambda y, f: cp.abs(y - f)),
    "quantile": (rs.Quantile(0.8), lambda y, f: cp.maximum(0.8 * (y - f), 0.2 * (f - y))),
    "epsilon": (rs.EpsilonInsensitive(0.5), lambda y, f: cp.pos(cp.abs(y - f) - 0.5)),
}


def certified(spec, X, y, **keywords):
    fit = rs.fit(spec, X, y, solver=FAST, **keywords)
    assert (fit.status, fit.certificate.evidence) == ("optimal", "checked")
    return fit


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize(("n", "p"), [(50, 6), (20, 130)])
@pytest.mark.parametrize(("l1", "l2", "bounded"), [(0, 0.05, False), (0.05, 0, False), (0.02, 0.02, True)])
def test_matches_cvxpy_with_weights_offset_and_a_free_column(name, n, p, l1, l2, bounded):
    (X, y), rng, (loss, formula) = regression_data(1, n, p), np.random.default_rng(0), LOSSES[name]
    X, y = X * (rng.random(X.shape) < 0.6), np.sign(y - np.median(y)) if name == "hinge" else y
    weights, offset, factors = rng.uniform(0.5, 2, n), rng.normal(size=n), np.append(0, rng.uniform(0.5, 2, p - 1))
    w, b = cp.Variable(p), cp.Variable()
    objective = weights / weights.sum() @ formula(y, X @ w + b + offset) + factors @ (l1 * cp.abs(w) + l2 * w**2)
    optimum = minimise(objective, [w >= -0.1, w <= 0.5] if bounded else [])
    penalty = [rs.Lasso(l1, factors=factors), rs.Ridge(l2, factors=factors)]
    spec = rs.Spec(loss=loss, penalty=penalty, constraints=[rs.Bounds(lower=-0.1, upper=0.5)] if bounded else [])
    for matrix in (X, sparse.csr_array(X)):
        fit = certified(spec, matrix, y, sample_weight=weights, offset=offset)
        assert fit.objective == pytest.approx(optimum, rel=1e-8)
        assert fit.coef == pytest.approx(w.value, abs=1e-5)
        assert not l1 or ((fit.coef == 0) == (abs(w.value) < 1e-8)).all()


def test_the_intercept_is_not_penalised():
    fit = rs.fit(rs.Spec(loss="hinge", penalty=rs.Ridge(0.125)), np.arange(100.0, 104)[:, None], [0, 0, 1, 1])
    assert (fit.solver, fit.coef[0], fit.intercept) == (FAST, pytest.approx(1), pytest.approx(-101.5))


def test_matches_scikit_learn():
    X, y = regression_data(2, 81, 5)
    ridge, labels = rs.Ridge(1 / (2 * 81)), y > np.median(y)
    for spec, peer, target in [
        (rs.Spec(loss="hinge", penalty=ridge), SVC(kernel="linear", tol=1e-9), labels),
        (rs.Spec(loss=rs.EpsilonInsensitive(0.1), penalty=ridge), SVR(kernel="linear", tol=1e-9), y),
        (rs.Spec(loss=rs.Quantile(0.3), penalty=rs.Lasso(0.1)), QuantileRegressor(quantile=0.3, alpha=0.1), y),
        (rs.Spec(loss="absolute"), QuantileRegressor(alpha=0), y),
    ]:
        fit = certified(spec, X, target)
        assert fit.coef == pytest.approx(peer.fit(X, target).coef_.ravel(), abs=1e-3)
        assert fit.intercept == pytest.approx(np.ravel(peer.intercept_)[0], abs=1e-3)


def test_screened_rows_give_the_whole_problems_answer():
    X, y = regression_data(3, 3000, 4)
    fit = certified(rs.Spec(loss=rs.Quantile(0.9)), X, y)
    assert fit.coef == pytest.approx(QuantileRegressor(quantile=0.9, alpha=0).fit(X, y).coef_, abs=1e-8)


@pytest.mark.parametrize("kind", ["unscaled", "correlated", "ties", "rare class", "no signal"])
def test_awkward_tall_problems_certify(kind):
    X, y = regression_data(4, 8000, 10, correlation=0.9999 if kind == "correlated" else 0.5, noise=2)
    labels = y > np.quantile(y, 0.998 if kind == "rare class" else 0.6)
    X = {"unscaled": X * np.geomspace(1e-3, 1e5, 10) + 1e3, "ties": np.sign(X), "no signal": X[::-1]}.get(kind, X)
    certified(rs.Spec(loss="hinge", penalty=rs.Ridge(1e-4)), X, labels)


def test_a_large_sparse_matrix_needs_no_gram_matrix():
    rng = np.random.default_rng(5)
    X = sparse.csr_array((rng.random(60_000), rng.integers(0, [[5500], [20_000]], (2, 60_000)).astype(np.int32)))
    labels = X @ rng.normal(size=X.shape[1]) > 0.5
    fit = certified(rs.Spec(loss="hinge", penalty=rs.Ridge(1e-4)), X, labels)
    margins = np.where(labels, 1, -1) * fit.decision_function(X)
    assert fit.objective == pytest.approx(np.maximum(0, 1 - margins).mean() + 1e-4 * fit.coef @ fit.coef)


def test_a_path_over_several_classes_equals_single_fits():
    X, y = regression_data(6, 60, 140)
    labels, lambdas = np.digitize(y, np.quantile(y, [0.3, 0.7])), [3.0, 0.2, 0.1]
    path = rs.fit_path(rs.Spec(loss="hinge", penalty=rs.Lasso("auto")), X, labels, lambdas=lambdas, solver=FAST)
    assert not path.coefs[0].any()
    for index, lam in enumerate(lambdas):
        singles = [certified(rs.Spec(loss="hinge", penalty=rs.Lasso(lam)), X, labels == k) for k in range(3)]
        assert path[index].objective == pytest.approx(sum(fit.objective for fit in singles), rel=1e-8)


def test_an_iteration_limit_gives_an_honest_gap():
    X, y = regression_data(7, 200, 30)
    spec = rs.Spec(loss="absolute", penalty=rs.Ridge(0.01), solver={"type": FAST, "max_iterations": 1})
    with pytest.warns(rs.FitWarning):
        early = rs.fit(spec, X, y)
    best = certified(rs.Spec(loss="absolute", penalty=rs.Ridge(0.01)), X, y)
    assert early.certificate.lower_bound <= best.objective < early.objective


def test_refuses_other_losses():
    with pytest.raises(rs.SolverError, match="needs a hinge"):
        rs.fit(rs.Spec(loss="huber", penalty=rs.Ridge(1)), *regression_data(0), solver=FAST)


@pytest.mark.parametrize("n", [300, 6000])
@pytest.mark.parametrize("penalty", [None, rs.Lasso(0.01)])
def test_the_size_of_an_outlier_does_not_move_the_fit(n, penalty):
    X, y = regression_data(8, n, 6)
    spec = rs.Spec(loss="absolute", penalty=penalty)
    mild, gross = (certified(spec, X, np.append(y[:-1], outlier)) for outlier in (1e2, 1e11))
    assert [gross.intercept, *gross.coef] == pytest.approx([mild.intercept, *mild.coef], abs=1e-5)


def test_a_target_inside_the_tube_needs_no_coefficients():
    X, y = regression_data(8)
    assert not certified(rs.Spec(loss="epsilon_insensitive", penalty=rs.Ridge(0.01)), X, 1e-9 * y).coef.any()

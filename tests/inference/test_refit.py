import numpy as np
import pytest
from pages import run_page
from reference import regression_data
from scipy import sparse
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, QuantileRegressor

import rlsspec as rs
from rlsspec.fitting.inference.relaxed import refit

X, y = regression_data(0, n=80, p=12)
WEIGHTS = np.random.default_rng(0).integers(0, 4, 80).astype(float)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("penalty", [rs.Lasso(0.4), rs.AdaptiveLasso(0.2), {"type": "slope", "lambda": 0.2}])
def test_it_is_least_squares_on_the_support(store, penalty):
    fit = rs.fit(rs.Spec("half_squared", penalty, standardize=True), store(X), y, WEIGHTS)
    kept, relaxed = fit.coef != 0, refit(fit, store(X), y, WEIGHTS)
    expected = LinearRegression().fit(X[:, kept], y, WEIGHTS)
    assert relaxed.status == "optimal" and 0 < kept.sum() < 12 and not relaxed.coef[~kept].any()
    np.testing.assert_allclose(relaxed.predict(X), expected.predict(X[:, kept]), atol=1e-7)
    assert rs.fit(relaxed.spec, X, y, WEIGHTS).objective == pytest.approx(relaxed.objective)


def test_a_smaller_lambda_and_a_blend(tmp_path):
    fit = rs.fit(rs.Spec("half_squared", rs.Lasso(0.6)), X, y)
    kept = fit.coef != 0
    expected = Lasso(0.3, tol=1e-13).fit(X[:, kept], y).coef_
    for relaxed in (refit(fit, X, y, lam=0.3), refit(fit, X, y, blend=0.5)):
        assert (relaxed.status, relaxed.lam) == ("optimal", 0.3)
        np.testing.assert_allclose(relaxed.coef[kept], expected, atol=1e-8)
        relaxed.save(tmp_path / "fit")
        assert rs.load_fit(tmp_path / "fit").spec == relaxed.spec


def test_other_losses():
    labels = y + 4 * np.random.default_rng(1).standard_normal(80) > np.median(y)
    fit = rs.fit(rs.Spec("logistic", rs.Lasso(0.1)), X, labels)
    kept, relaxed, mixed = fit.coef != 0, refit(fit, X, labels), refit(fit, X, labels, blend=0.5)
    expected = LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-12).fit(X[:, kept], labels)
    np.testing.assert_allclose(relaxed.coef[kept], expected.coef_[0], atol=1e-5)
    np.testing.assert_allclose(mixed.coef, (fit.coef + relaxed.coef) / 2)
    assert mixed.status == "local" and mixed.certificate.relative_gap > 1e-8
    fit = rs.fit(rs.Spec("absolute", rs.Lasso(0.3)), X, y)
    columns = X[:, fit.coef != 0]
    best = np.abs(y - QuantileRegressor(alpha=0).fit(columns, y).predict(columns)).mean()
    assert refit(fit, X, y).objective == pytest.approx(best)


def test_an_empty_support_and_a_chosen_lambda():
    assert refit(rs.fit(rs.Spec("squared", rs.Lasso(1e3)), X, y), X, y).intercept == pytest.approx(y.mean())
    fit = rs.fit(rs.Spec("half_squared", rs.Lasso("auto"), select={"folds": 3}), X, y)
    kept = fit.coef != 0
    np.testing.assert_allclose(refit(fit, X, y).coef[kept], LinearRegression().fit(X[:, kept], y).coef_, atol=1e-8)


def test_other_data_and_bad_arguments_are_refused():
    fit = rs.fit(rs.Spec("half_squared", rs.Lasso(0.4)), X, y)
    for data in ((X, y[::-1]), (X[1:], y[1:]), (X, y, WEIGHTS), (X[:, 1:], y)):
        with pytest.raises(rs.DataError, match="that it was made on"):
            refit(fit, *data)
    with pytest.raises(rs.SpecError, match="blend"):
        refit(fit, X, y, blend=2)


def test_the_page_runs(tmp_path):
    assert run_page("docs/after-the-fit.md", tmp_path)["relaxed"].status == "optimal"

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from published import case
from reference import minimise, regression_data
from sklearn.linear_model import LogisticRegression, PoissonRegressor

import rlsspec as rs


@pytest.mark.parametrize(("loss", "classes"), [("logistic", 2), ("multinomial", 3)])
def test_probabilities_match_scikit_learn(loss, classes):
    X, y = regression_data(0, 60, 4, noise=2)
    labels = np.argsort(np.argsort(y)) * classes // 60
    fit = rs.fit(rs.Spec(loss=loss, penalty=rs.Ridge(1 / 120)), X, labels)
    peer = LogisticRegression(tol=1e-12, solver="newton-cg").fit(X, labels)
    assert fit.predict_proba(X) == pytest.approx(peer.predict_proba(X), abs=1e-5)


def test_poisson_matches_scikit_learn_and_refuses_negative_targets():
    X, y = regression_data(1, 60, 4)
    counts, spec = np.random.default_rng(0).poisson(np.exp(y / 8)), rs.Spec(loss="poisson", penalty=rs.Ridge(0.05))
    peer = PoissonRegressor(alpha=0.1, tol=1e-12, solver="newton-cholesky").fit(X, counts)
    assert rs.fit(spec, X, counts).predict(X) == pytest.approx(peer.predict(X), rel=1e-5)
    with pytest.raises(rs.DataError, match="-1, but the poisson loss needs"):
        rs.fit(spec, X, np.append(counts[1:], -1))


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic", "multinomial"])
@pytest.mark.parametrize("names", [("no", "yes"), (True, False), (7, -2), ("b", "c", "a")])
def test_any_labels(loss, names):
    labels = np.repeat(names, 3)
    X = np.repeat(np.eye(len(names)), 3, axis=0)
    assert (rs.fit(rs.Spec(loss=loss, penalty=rs.Ridge(0.01)), X, labels).predict(X) == labels).all()


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
@pytest.mark.parametrize("factors", [1, [1, 0]])
def test_multinomial_certifies_with_a_tiny_probability_in_every_row(solver, factors):
    x = np.linspace(-3, 3, 60)
    X = np.column_stack([x, np.random.default_rng(0).normal(size=60)])
    spec = rs.Spec(loss="multinomial", penalty=rs.Ridge(1e-5, factors=factors))
    fit = rs.fit(spec, X, np.arange(60) // 15, solver=solver)
    assert fit.status == "optimal"
    assert fit.predict_proba(X).min(axis=1).max() < 1e-15


@pytest.mark.parametrize(("n", "p", "lam"), [(40, 8, 0.1), (20, 50, 0.6), (20, 50, 0.01)])
def test_square_root_lasso_matches_cvxpy_down_to_exact_fits(n, p, lam):
    X, y = regression_data(2, n, p, targets=2)
    weights, w, b = np.linspace(1, 2, n), cp.Variable((p, 2)), cp.Variable(2)
    roots = np.sqrt(weights / weights.sum())
    losses = sum(cp.norm(cp.multiply(roots, y[:, k] - X @ w[:, k] - b[k])) for k in range(2))
    spec = rs.Spec(loss="root_mean_squared", penalty=rs.Lasso(lam))
    fit = rs.fit(spec, X, y, sample_weight=weights, solver="coordinate_descent")
    assert fit.objective == pytest.approx(minimise(losses + lam * cp.sum(cp.abs(w))), rel=1e-7)
    assert ((fit.coef == 0) == (abs(w.value) < 1e-6)).all()


def test_glmnet_binomial_example():
    published, path = case("binomial_l1_logistic")
    table = pd.read_csv(path)
    fit = rs.fit(
        rs.Spec(loss="logistic", penalty=rs.Lasso(0.0147554), standardize=True), table.drop(columns="y"), table.y
    )
    assert [fit.intercept, *fit.coef] == pytest.approx(published["coef"], abs=2e-4)


def test_south_african_heart_disease():
    published, path = case("saheart_logistic")
    table = pd.read_csv(path)
    fit = rs.fit(
        rs.Spec(loss="logistic"), table[["sbp", "tobacco", "ldl", "famhist", "obesity", "alcohol", "age"]], table.chd
    )
    assert [fit.intercept, *fit.coef] == pytest.approx(published["coef"], abs=1e-7)
    assert 2 * len(table) * fit.objective == pytest.approx(published["deviance"], abs=0.005)


class OnlyFormula(rs.Huber):
    def cvxpy(self, y, f):
        return cp.abs(y - f)


class WithConjugate(rs.Loss):
    def cvxpy(self, y, f):
        return cp.abs(y - f)

    def conjugate(self, y, u):
        return np.where(abs(u) <= 1, u * y, np.inf)


class Summed(rs.Loss):
    def cvxpy(self, y, f):
        return cp.sum_squares(y - f)


@pytest.mark.parametrize(("loss", "status"), [(OnlyFormula(), "converged"), (WithConjugate(), "optimal")])
def test_a_users_loss_inherits_no_other_formula_and_certifies_with_a_conjugate(loss, status):
    X, y = regression_data(3)
    own, built_in = (rs.fit(rs.Spec(loss=each, penalty=rs.Ridge(0.1)), X, y) for each in (loss, "absolute"))
    assert (own.status, own.objective) == (status, pytest.approx(built_in.objective, rel=1e-7))


def test_a_users_loss_must_not_sum():
    with pytest.raises(rs.SpecError, match="one loss for each entry"):
        rs.fit(rs.Spec(loss=Summed()), *regression_data(3))

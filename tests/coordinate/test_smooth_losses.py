import time

import cvxpy as cp
import numpy as np
import pytest
from coordinate.smooth_reference import DELTA, LOSSES, draw, group_norms, l1, loss_term, optimum
from scipy import sparse

import rlsspec as rs
from rlsspec.terms.catalogue import CATALOGUE

CD = {"solver": "coordinate_descent"}
GROUPS = [[0, 5, 2], [1, 3], [4], [6, 7, 8, 9]]  # 10 and 11 are free
GAMMA = np.diff(np.eye(12), axis=0)
GROUPED = {"type": "group_lasso", "lambda": 0.04, "groups": GROUPS}
PENALTIES = {
    "none": ([], lambda w: 0),
    "lasso": ([rs.Lasso(0.03)], lambda w: 0.03 * l1(w)),
    "net": ([rs.Lasso(0.02), rs.Ridge(0.1)], lambda w: 0.02 * l1(w) + 0.1 * cp.sum_squares(w)),
    "tikhonov": (
        [rs.Lasso(0.02), rs.Tikhonov(0.1, matrix=GAMMA)],
        lambda w: 0.02 * l1(w) + 0.1 * cp.sum_squares(GAMMA @ w),
    ),
    "group": ([GROUPED], lambda w: 0.04 * group_norms(w, GROUPS)),
    "group+ridge": ([GROUPED, rs.Ridge(0.1)], lambda w: 0.04 * group_norms(w, GROUPS) + 0.1 * cp.sum_squares(w)),
    "sparse group": ([GROUPED, rs.Lasso(0.02)], lambda w: 0.04 * group_norms(w, GROUPS) + 0.02 * l1(w)),
}


def all_optimal(path):
    return all(path[i].status == "optimal" for i in range(len(path.lambdas)))


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("loss", LOSSES)
def test_matches_cvxpy_dense_and_sparse(loss, penalty):
    X, y = draw(loss, 1, n=120)
    rng, (terms, by_hand) = np.random.default_rng(0), PENALTIES[penalty]
    X[rng.random(X.shape) < 0.3] = 0
    weights, offset = rng.uniform(0.2, 3, len(y)), 0.3 * rng.standard_normal(len(y))
    value, coef = optimum(loss, X, y, by_hand, weights, offset)
    for matrix in (X, sparse.csr_array(X)):
        fit = rs.fit(
            rs.Spec(loss=loss_term(loss), penalty=terms), matrix, y, sample_weight=weights, offset=offset, **CD
        )
        assert fit.status == "optimal"
        assert fit.objective == pytest.approx(value, rel=1e-7)
        if loss != "multinomial":
            assert np.array_equal(fit.coef == 0, np.abs(coef[:, 0]) < 1e-7)


@pytest.mark.parametrize("loss", ["half_squared", "huber", "poisson"])
@pytest.mark.parametrize("grouped", [False, True])
def test_several_targets_with_bounds(loss, grouped):
    X, y = draw(loss, 2, targets=3)
    groups = [[j] for j in range(12)]
    term = {"type": "group_lasso", "lambda": 0.05, "groups": groups} if grouped else rs.Lasso(0.05)
    lower = 0 if grouped else 0.01
    fit = rs.fit(rs.Spec(loss=loss_term(loss), penalty=term, constraints=[rs.Bounds(lower=lower)]), X, y, **CD)
    by_hand = lambda w: 0.05 * (group_norms(w, groups) if grouped else l1(w))  # noqa: E731
    assert fit.objective == pytest.approx(optimum(loss, X, y, by_hand, constraints=lambda w: [w >= lower])[0], rel=1e-7)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("loss", LOSSES)
def test_deep_wide_paths_on_awkward_columns(loss, grouped):
    X, y = draw(loss, 3, n=40, p=90, correlation=0.99)
    X[:, 1], X[:, 4], X[:, 7], X[:, 10] = X[:, 0], 7.0, X[:, 7] + 1e6, X[:, 10] * 1e-4
    groups = np.arange(90).reshape(-1, 3).tolist()
    term = {"type": "group_lasso", "lambda": "auto", "groups": groups} if grouped else rs.Lasso("auto")
    lambdas = np.geomspace(1, 1e-4, 20)
    path = rs.fit_path(rs.Spec(loss=loss_term(loss), penalty=term), X, y, lambdas=lambdas, **CD)
    assert all_optimal(path)
    assert not path.coefs[:, 4].any()
    by_hand = lambda w: lambdas[10] * (group_norms(w, groups) if grouped else l1(w))  # noqa: E731
    assert path[10].objective == pytest.approx(optimum(loss, X - X.mean(axis=0), y, by_hand)[0], rel=1e-6)


@pytest.mark.parametrize("loss", ["half_squared", "logistic"])
def test_large_sparse_supports_meet_the_optimality_conditions(loss):
    rng = np.random.default_rng(4)
    X = sparse.random_array((1200, 2000), density=0.01, rng=rng, format="csc")
    y = X @ rng.standard_normal(2000) + rng.standard_normal(1200)
    y = (y > 0).astype(float) if loss == "logistic" else y
    lambdas = np.abs(X.T @ (y - y.mean())).max() / 1200 * np.geomspace(1, 0.03, 12)
    path = rs.fit_path(rs.Spec(loss=loss, penalty=rs.Lasso("auto")), X, y, lambdas=lambdas, **CD)
    w, f = path.coefs[-1], X @ path.coefs[-1] + path.intercepts[-1]
    pull = X.T @ (y - (1 / (1 + np.exp(-f)) if loss == "logistic" else f)) / 1200 / lambdas[-1]
    assert all_optimal(path)
    assert np.count_nonzero(w) > 400
    assert np.abs(pull).max() < 1 + 1e-6
    assert pull[w != 0] == pytest.approx(np.sign(w[w != 0]), abs=1e-6)


@pytest.mark.parametrize(("loss", "scale"), [("poisson", 1e7), ("huber", 1e4), ("huber", 1e9)])
def test_starts_far_from_the_answer(loss, scale):
    X, y = draw(loss, 5)
    assert rs.fit(rs.Spec(loss=loss_term(loss), penalty=rs.Lasso(0.01)), X, scale * y, **CD).status == "optimal"


@pytest.mark.parametrize("limit", [{"max_iterations": 1}, {"time_limit": 0.02}])
def test_limits_stop_it_with_an_honest_gap(limit):
    X, y = draw("logistic", 6, n=400, p=1500, correlation=0.95)
    spec = rs.Spec(loss="logistic", penalty=rs.Lasso(1e-4), solver={"type": "coordinate_descent", **limit})
    rs.fit(rs.Spec(loss="logistic", penalty=rs.Lasso(0.1)), X[:, :9], y, **CD)
    started = time.monotonic()
    with pytest.warns(rs.FitWarning, match="stopped"):
        fit = rs.fit(spec, X, y)
    assert time.monotonic() - started < 2
    assert fit.certificate.relative_gap > 1e-8


@pytest.mark.parametrize("penalty", ["lasso", "sparse group"])
def test_a_users_loss_with_only_a_gradient(penalty, monkeypatch):
    monkeypatch.setitem(CATALOGUE, "loss", dict(CATALOGUE["loss"]))

    class OwnHuber(rs.Loss, name="own_huber"):
        def cvxpy(self, y, f):
            return cp.huber(y - f, DELTA) / 2

        def gradient(self, y, f):
            return np.clip(f - y, -DELTA, DELTA)

    (X, y), (terms, by_hand) = draw("huber", 7), PENALTIES[penalty]
    fit = rs.fit(rs.Spec(loss=OwnHuber(), penalty=terms), X, y, **CD)
    assert fit.status in ("converged", "optimal")
    assert fit.objective == pytest.approx(optimum("huber", X, y, by_hand)[0], rel=1e-8)


def test_overlapping_groups_are_refused():
    X, y = draw("logistic", 0)
    spec = rs.Spec(loss="logistic", penalty={"type": "group_lasso", "lambda": 0.1, "groups": [[0, 1], [1, 2]]})
    with pytest.raises(rs.Error, match="split by coefficient or group"):
        rs.fit(spec, X, y, **CD)

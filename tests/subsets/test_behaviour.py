"""Terms, paths, greedy methods, limits and published answers."""

from itertools import combinations
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import published
import pytest
from scipy import sparse
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression

import rlsspec as rs
from rlsspec.progress import listening
from rlsspec.solvers.subsets import search


def data(n=50, p=8, seed=0, noise=2.0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p)) + rng.standard_normal((n, 1))
    return X, X[:, :6] @ rng.standard_normal(6) + noise * rng.standard_normal(n)


def at_most(k, loss="squared", **fields):
    return {"loss": loss, "constraints": [{"type": "cardinality", "k": k, **fields}]}


def mean_square(X, y, columns):
    A = np.column_stack([np.ones(len(y)), X[:, list(columns)]])
    return np.mean((y - A @ np.linalg.lstsq(A, y)[0]) ** 2)


def best_by_size(X, y):
    p = X.shape[1]
    return np.array([min(mean_square(X, y, c) for c in combinations(range(p), k)) for k in range(p + 1)])


@pytest.mark.parametrize("solver", ["auto", "scip"])
def test_a_path_over_k(solver):
    X, y = data()
    path = rs.fit_path(at_most("auto"), X, y, solver=solver)
    assert path.lambdas.tolist() == list(range(1, 9)) and set(path.statuses) == {"optimal"}
    np.testing.assert_allclose(path.objectives, best_by_size(X, y)[1:], rtol=1e-9)
    assert not rs.fit_path(at_most("auto"), X, y, lambdas=[2, 0, 99]).coefs[1].any()


def test_a_path_over_lambda():
    X, y = data()
    path = rs.fit_path({"loss": "squared", "penalty": rs.L0("auto")}, X, y)
    expected = (best_by_size(X, y) + path.lambdas[:, None] * np.arange(9)).min(axis=1)
    np.testing.assert_allclose(path.objectives, expected, rtol=1e-9)
    assert set(path.statuses) == {"optimal"} and not path.coefs[0].any() and np.count_nonzero(path.coefs[-1]) > 5


def test_a_path_over_another_penalty():
    X, y = data()
    path = rs.fit_path({**at_most(2), "penalty": rs.Ridge("auto")}, X, y, lambdas=[1.0, 0.1, 0.0])
    for fit in path:
        ridge = {"loss": "squared", "penalty": rs.Ridge(fit.lam)}
        assert fit.objective == pytest.approx(
            min(rs.fit(ridge, X[:, c], y).objective for c in combinations(range(8), 2))
        )


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize("bounds", [[], [{"type": "bounds", "lower": -1e3}]], ids=["updates", "refits"])
def test_greedy_methods_choose_as_scikit_learn_does(direction, bounds):
    X, y = data(seed=3)
    spec, every_row = at_most("auto"), [(np.arange(50), np.arange(50))]
    spec["constraints"] += bounds
    for fit in rs.fit_path(spec, X, y, lambdas=[2, 4, 5], solver=direction):
        peer = SequentialFeatureSelector(
            LinearRegression(), n_features_to_select=int(fit.lam), direction=direction, cv=every_row
        )
        assert ((fit.coef != 0) == peer.fit(X, y).support_).all()
        assert fit.status == "local" and fit.certificate.lower_bound <= mean_square(X, y, range(8)) * (1 + 1e-12)


def test_a_bound_can_prove_a_greedy_answer():
    X, _ = data()
    assert rs.fit({"loss": "squared", "penalty": rs.L0(50.0)}, X, X[:, 0], solver="forward").status == "optimal"


def test_greedy_selection_misses_the_example():
    example = Path(__file__).parents[2] / "specs" / "best_subset.yaml"
    best, greedy = rs.fit(example), rs.fit(example, solver="forward")
    assert np.flatnonzero(best.coef).tolist() == [0, 1] and np.flatnonzero(greedy.coef).tolist() == [2, 3]
    assert greedy.objective > 10 * best.objective


@pytest.mark.parametrize("solver", ["auto", "scip", "forward", "backward"])
def test_a_categorical_enters_whole(solver):
    X, y = data()
    frame = pd.DataFrame(X[:, :3], columns=list("abc")).assign(kind=np.resize(list("uvwx"), 50))
    y = y + 20 * frame.kind.map({"u": 0, "v": 1, "w": -1, "x": 2}).to_numpy()
    fit = rs.fit(at_most(1, groups="features", always=["c"]), frame, y, solver=solver)
    dummies = np.column_stack([X[:, 2], pd.get_dummies(frame.kind).to_numpy(float)])
    assert fit.objective == pytest.approx(mean_square(dummies, y, range(5)))


@pytest.mark.parametrize("solver", ["auto", "scip"])
def test_counts_with_different_groups_and_prices(solver):
    X, y = data()
    groups, factors = [[0, 1, 2], [3, 4], [5, 6, 7]], np.arange(8) / 4
    spec = {**at_most(1, groups=groups), "penalty": rs.L0(0.2, factors=factors)}
    subsets = [c for group in groups for k in range(4) for c in combinations(group, k)]
    expected = min(mean_square(X, y, c) + 0.2 * factors[list(c)].sum() for c in subsets)
    assert rs.fit(spec, X, y, solver=solver).objective == pytest.approx(expected)


@pytest.mark.parametrize(
    "penalty",
    [rs.Tikhonov(0.3, matrix=np.diff(np.eye(6), axis=0), center=np.ones(6)), rs.TV(0.2), rs.Lasso(0.2)],
    ids=lambda penalty: penalty.type_name,
)
def test_other_penalties_on_sparse_standardised_columns(penalty):
    X, y = data(p=6)
    spec = {"loss": "squared", "penalty": penalty, "standardize": True}
    reaches = [np.where(np.isin(range(6), c), np.inf, 0) for c in combinations(range(6), 2)]
    fits = [rs.fit({**spec, "constraints": rs.Bounds(lower=-r, upper=r)}, X, y) for r in reaches]
    fit = rs.fit({**spec, **at_most(2)}, sparse.csr_array(X), y)
    assert fit.status == "optimal" and fit.objective == pytest.approx(min(other.objective for other in fits))


@pytest.mark.parametrize("solver", ["auto", "scip"])
def test_bounds_that_exclude_zero_use_up_the_limit(solver):
    X, y = data()
    spec = at_most(2)
    spec["constraints"].append({"type": "bounds", "lower": {7: 0.5}, "upper": {7: 0.5}})
    expected = min(mean_square(X, y - 0.5 * X[:, 7], [j]) for j in range(7))
    assert rs.fit(spec, X, y, solver=solver).objective == pytest.approx(expected)


@pytest.mark.parametrize("solver", ["auto", "scip"])
@pytest.mark.parametrize("other", [rs.Bounds(lower=0.1), rs.Linear(matrix=np.eye(8)[:3], lower=1)])
def test_infeasible_specs_raise(other, solver):
    with pytest.raises(rs.InfeasibleError, match="cardinality"):
        rs.fit({"loss": "squared", "constraints": [rs.Cardinality(k=2), other]}, *data(), solver=solver)


@pytest.mark.parametrize(
    ("fields", "message"),
    [({"k": 1.5}, "whole number"), ({"k": -1}, "0 or more"), ({"k": 1, "groups": [[0, 1], [1]]}, "two groups")],
)
def test_bad_fields_are_named(fields, message):
    with pytest.raises(rs.SpecError, match=message):
        rs.fit(at_most(**fields), *data())


@pytest.mark.parametrize("solver", ["fista", "admm", "coordinate_descent", "clarabel", "subgradient"])
def test_convex_solvers_refuse(solver):
    with pytest.raises(rs.SolverError, match="cardinality"):
        rs.fit(at_most(2), *data(), solver=solver)


def assert_stops_honestly(reason, **settings):
    X, y = data(n=100, p=90, noise=10)
    with pytest.warns(rs.FitWarning, match=reason):
        fit = rs.fit(at_most(20), X, y, **settings)
    assert fit.status == "stopped" and np.count_nonzero(fit.coef) <= 20
    assert fit.objective == pytest.approx(np.mean((y - fit.predict(X)) ** 2))
    assert 0 <= fit.certificate.lower_bound < fit.objective < y.var()


@pytest.mark.parametrize("solver", ["auto", "scip"])
def test_a_time_limit(solver):
    assert_stops_honestly("time limit", time_limit=0.5, solver=solver)


def test_the_default_time_limit(monkeypatch):
    monkeypatch.setattr(search, "DEFAULT_SECONDS", 0.3)
    assert_stops_honestly("default time limit")


def test_an_interrupt_after_word_of_progress():
    def interrupt(task, done, total, remark):
        if "best" in remark and "gap" in remark:
            raise KeyboardInterrupt

    with listening(interrupt):
        assert_stops_honestly("interrupted")


@pytest.mark.parametrize("loss", ["squared", "absolute"])
@pytest.mark.parametrize("ridge", [0.0, 0.1])
def test_the_compiled_problem_has_the_same_optimum(loss, ridge):
    X, y = data(n=20, p=6)
    spec = {"loss": loss, "penalty": [rs.L0(0.2), rs.Ridge(ridge)]}
    compiled, fit = rs.to_cvxpy(spec, X, y), rs.fit(spec, X, y)
    assert compiled.problem.solve(cp.SCIP) == pytest.approx(fit.objective, rel=1e-5)
    np.testing.assert_allclose(compiled.coef.value, fit.coef, atol=1e-2)


def test_no_big_m_is_guessed():
    with pytest.raises(rs.SpecError, match="bounds"):
        rs.to_cvxpy(at_most(2), *data(n=5))


def test_separable_classes_raise():
    X, _ = data()
    with pytest.raises(rs.NoMinimiserError):
        rs.fit(at_most(1, "logistic"), X, X[:, 2] > 0)


@pytest.mark.parametrize("solver", ["branch_and_bound", "cvxpy"])
def test_prostate(solver):
    values, path = published.case("prostate_subset")
    table = pd.read_csv(path)
    X, y, train = table.iloc[:, :8], table.lpsa, table.train == 1
    X = (X - X.mean()) / X.std()
    fit = rs.fit(at_most(2), X[train], y[train], solver=solver)
    np.testing.assert_allclose([fit.intercept, *fit.coef], values["coef"], atol=5e-4)
    assert np.mean((y[~train] - fit.predict(X[~train])) ** 2) == pytest.approx(values["test_error"], abs=5e-4)


def test_every_k_on_40_columns_of_diabetes():
    table = pd.read_csv(published.data_file("diabetes64.csv")).to_numpy()
    X, y = table[:, :40], table[:, -1]
    path = rs.fit_path(at_most("auto"), X, y)
    assert path.statuses == ["optimal"] * 40 and path[0].history[-1].iteration < 300_000
    for k in (2, 38):
        assert path.objectives[k - 1] == pytest.approx(min(mean_square(X, y, c) for c in combinations(range(40), k)))


def test_a_signal_is_thresholded():
    y, spec = np.random.default_rng(0).standard_normal(50_000), {"model": "signal", "loss": "squared"}
    fit = rs.fit({**spec, "penalty": rs.L0(1 / len(y))}, None, y)
    assert fit.status == "optimal" and (fit.coef == np.where(np.abs(y) > 1, y, 0)).all()
    fit = rs.fit({**spec, "constraints": [rs.Cardinality(k=7), rs.Bounds(lower=0)]}, None, y)
    assert fit.status == "optimal" and (fit.coef == np.where(y >= np.sort(y)[-7], y, 0)).all()

import json
import sys
import threading
import time
import warnings

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from reference import elastic_box, regression_data
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import rlsspec as rs
from rlsspec.clock import OutOfTime, limited_to, seconds_left
from rlsspec.fitting.selection import cross_validation
from rlsspec.fitting.selection.parallel import run_folds
from rlsspec.fitting.selection.scores import Scores
from rlsspec.linalg.cross_moments import CrossMoments
from rlsspec.progress import listening
from rlsspec.results.selection import SelectionCurve

LAMBDAS = [1.0, 0.2, 0.03]
LASSO = {"type": "lasso", "lambda": "auto"}
RIDGE = {"type": "ridge", "lambda": "auto"}


def half_squares(y, f):
    return ((y - f) ** 2 / 2).reshape(len(y), -1).sum(axis=1)


def loop(spec, X, y, labels, values=LAMBDAS, weights=None, offset=None, loss=half_squares, key="penalty.0.lambda"):
    """Each fold and value as a separate fit, which sees nothing but its own rows."""
    weights = np.ones(len(y)) if weights is None else weights
    errors = np.zeros((len(values), len(y)))
    for label in np.unique(labels):
        test = labels == label
        for row, value in zip(errors, values, strict=True):
            one = rs.Spec(**spec).updated({key: value})
            fit = rs.fit(one, X[~test], y[~test], weights[~test], None if offset is None else offset[~test])
            row[test] = loss(y[test], fit.decision_function(X[test], None if offset is None else offset[test]))
    return errors @ weights / weights.sum()


def select(spec, X, y, labels, values=LAMBDAS, more=None, **keywords):
    return rs.fit(spec | {"select": {"folds": labels, "lambdas": values, **(more or {})}}, X, y, **keywords)


class Quartic(rs.Penalty):
    def cvxpy(self, w):
        return cp.sum(cp.power(w, 4))


@pytest.mark.parametrize(
    "extra",
    [
        {},
        {"standardize": True, "intercept": False},
        {"loss": {"type": "half_squared", "reduction": "sum"}},
        {"penalty": {"type": "adaptive_lasso", "lambda": "auto"}, "standardize": True},
        {"penalty": [{"type": "tv", "lambda": "auto"}, {"type": "ridge", "lambda": 0.1}]},
        {"model": {"type": "polynomial", "degree": 2}, "standardize": True},
        {"model": "kernel", "penalty": RIDGE, "standardize": True},
        {"penalty": Quartic("auto")},
        {"constraints": {"type": "bounds", "lower": -0.4}, "standardize": True},
    ],
    ids=str,
)
def test_the_curve_is_that_of_an_explicit_loop(extra):
    X, y = regression_data(0, n=36, p=4)
    rng = np.random.default_rng(1)
    weights, offset, labels = rng.integers(0, 4, 36).astype(float), rng.standard_normal(36), np.arange(36) % 3
    spec = {"loss": "half_squared", "penalty": LASSO} | extra
    fit = select(spec, X, y, labels, sample_weight=weights, offset=offset)
    expected = loop(spec, X, y, labels, weights=weights, offset=offset)
    np.testing.assert_allclose(fit.selection.scores, expected, rtol=1e-5)
    assert fit.lam == LAMBDAS[expected.argmin()]
    plain = rs.fit(rs.Spec(**spec).updated({"penalty.0.lambda": fit.lam}), X, y, weights, offset)
    np.testing.assert_allclose(fit.coef, plain.coef, atol=1e-6)


def test_scores_and_errors_agree_with_scikit_learn_folds():
    X, y = regression_data(2, n=40)
    labels = np.arange(40) % 4
    each = [
        [half_squares(y[t], Lasso(lam, tol=1e-13).fit(X[~t], y[~t]).predict(X[t])).mean() for lam in LAMBDAS]
        for t in (labels == k for k in range(4))
    ]
    curve = select({"loss": "half_squared", "penalty": LASSO}, X, y, labels).selection
    np.testing.assert_allclose(curve.fold_scores, each, rtol=1e-8)
    np.testing.assert_allclose(curve.standard_errors, np.std(each, axis=0, ddof=1) / 2, rtol=1e-7)
    again = SelectionCurve.from_json(json.loads(json.dumps(curve.to_json(), allow_nan=False)))
    assert again.to_json() == curve.to_json()


def tall_data(kind):
    X, y = regression_data(3, n=2400, p=14, targets=2 if kind == "targets" else None)
    if kind == "timestamps":
        X[:, 0] += 1.7e12
        y += 1e9
    if kind == "rare":  # constant in all folds, or in all but one
        X[:, 1], X[:, 2] = 0.1, 0.3 + 50 * (np.arange(2400) == 4)
    if kind == "levels":
        X[:, :3] = np.eye(3)[np.arange(2400) // 7 % 3]
    return (sparse.csr_array(X * (X > 1)) if kind == "sparse" else X), y


@pytest.mark.parametrize("kind", ["plain", "targets", "timestamps", "rare", "levels", "sparse"])
@pytest.mark.parametrize(
    "extra",
    [{}, {"standardize": True, "loss": {"type": "half_squared", "reduction": "sum"}}, {"intercept": False}],
    ids=str,
)
def test_folds_from_moments_are_the_same_folds(kind, extra, monkeypatch):
    X, y = tall_data(kind)
    if kind == "timestamps" and "intercept" in extra:
        X[:, 0], y = X[:, 0] - 1.7e12, y - 1e9
    labels, weights = np.arange(2400) % 3, np.random.default_rng(0).uniform(0.5, 2, 2400)
    spec, rebound = {"loss": "half_squared", "penalty": LASSO} | extra, []
    original = cross_validation.bound_to
    monkeypatch.setattr(cross_validation, "bound_to", lambda *given: rebound.append(1) or original(*given))
    curve = select(spec, X, y, labels, sample_weight=weights).selection
    expected = loop(spec, X, y, labels, weights=weights)
    np.testing.assert_allclose(curve.scores, expected, rtol=1e-3 if kind == "timestamps" else 1e-7)
    assert not rebound or kind == "levels" or (kind == "rare" and "intercept" in extra)  # these are singular


def test_moments_merge_and_come_apart():
    X, y = regression_data(4, n=60, p=3)
    X[:, 0] = 1e15 + np.arange(60)
    weights = np.arange(60.0) % 4
    parts = [CrossMoments.of(X[k::3], y[k::3, None], weights[k::3]) for k in range(3)]
    rest, kept = CrossMoments.merged(parts).without(parts[0]), np.arange(60) % 3 > 0
    rows = np.column_stack([X[:, 0] - 1e15, X[:, 1:], y])[kept]
    np.testing.assert_allclose(rest.products / rest.weight, np.cov(rows.T, aweights=weights[kept], ddof=0), rtol=1e-11)
    assert rest.count == np.count_nonzero(weights[kept])


def test_a_held_out_row_does_not_scale_its_fold():
    X, y = np.array([[0.0], [1], [2], [1000]]), np.array([0.0, 2, 4, 7])
    spec = {"loss": "half_squared", "penalty": LASSO, "standardize": True}
    curve = select(spec, X, y, [0, 0, 0, 1], [0.5]).selection
    slope = 2 - 0.5 / (2 / 3) ** 0.5
    assert curve.fold_scores[1, 0] == pytest.approx((2 + slope * 999 - 7) ** 2 / 2)


def test_empty_cells_are_filled_inside_each_fold():
    X, y = regression_data(5, n=30, p=3)
    X[::4, 0], X[1, 0] = np.nan, 80.0
    spec, labels = {"loss": "half_squared", "penalty": LASSO, "data": {"missing": "mean"}}, np.arange(30) % 3
    np.testing.assert_allclose(select(spec, X, y, labels).selection.scores, loop(spec, X, y, labels), rtol=1e-8)


@pytest.mark.parametrize(("means", "expected"), [((9, 1, 1.5), 0.1), ((1.4, 1, 1.5), 1)])
def test_one_se(means, expected):
    scores = Scores("loss", np.array([1, 0.1, 0.01]), np.array(means, dtype=float), np.full(3, 0.5))
    assert scores.curve("cv", "one_se").lam == expected
    assert scores.curve("cv", "min").lam == 0.1


def test_k_is_chosen_with_the_smallest_as_the_strongest():
    X, y = regression_data(6, n=60, p=6)
    spec, labels = {"loss": "half_squared", "constraints": {"type": "cardinality", "k": "auto"}}, np.arange(60) % 3
    fit = rs.fit(spec | {"select": {"folds": labels, "rule": "one_se"}}, X, y)
    expected = loop(spec, X, y, labels, range(1, 7), key="constraints.0.k")
    np.testing.assert_allclose(fit.selection.scores, expected, rtol=1e-7)
    assert np.count_nonzero(fit.coef) == fit.lam <= expected.argmin() + 1


@pytest.mark.parametrize(
    ("loss", "metric", "score"),
    [
        ("logistic", "loss", lambda y, f: np.logaddexp(0, -(2 * y - 1) * f)),
        ("hinge", "misclassification", lambda y, f: (f > 0) != y),
        ("logistic", "auc", roc_auc_score),
        ("multinomial", "loss", lambda y, f: np.log(np.exp(f).sum(axis=1)) - f[np.arange(len(y)), y]),
        ("poisson", "mae", lambda y, f: abs(y - np.exp(f))),
        ("half_squared", "mse", lambda y, f: (y - f) ** 2),
    ],
)
def test_metrics(loss, metric, score):
    X, y = regression_data(7, n=60, p=4, noise=3)
    y = np.searchsorted(np.quantile(y, [0.5] if loss in ("logistic", "hinge") else [0.3, 0.7]), y)
    spec, labels = {"loss": loss, "penalty": RIDGE}, np.arange(60) % 3
    curve = select(spec, X, y, labels, more={"metric": metric}).selection
    expected = loop(spec, X, y, labels, loss=score)
    np.testing.assert_allclose(curve.scores, expected, rtol=1e-6)
    assert curve.score == pytest.approx(expected.max() if metric == "auc" else expected.min(), rel=1e-6)


def test_a_root_is_taken_over_all_held_out_rows():
    X, y = regression_data(8, n=30, p=3)
    spec, labels = {"loss": "root_mean_squared", "penalty": LASSO}, np.arange(30) % 3
    expected = np.sqrt(2 * loop(spec, X, y, labels))
    np.testing.assert_allclose(select(spec, X, y, labels).selection.scores, expected, rtol=1e-6)


def test_a_signal_is_held_out_as_gaps():
    y = np.repeat([0.0, 3, 1], 10) + np.random.default_rng(0).normal(0, 0.3, 30)
    y[7], labels, D = np.nan, np.arange(30) % 3, np.diff(np.eye(30), axis=0)
    spec = {"model": "signal", "loss": "half_squared", "penalty": {"type": "tikhonov", "lambda": "auto", "matrix": D}}
    errors = np.zeros((3, 30))
    for k, position in np.ndindex(3, 3):
        row, lam = errors[position], LAMBDAS[position]
        seen = (labels != k) & ~np.isnan(y)
        w = np.linalg.solve(np.diag(seen) / seen.sum() + 2 * lam * D.T @ D, np.where(seen, y, 0) / seen.sum())
        row[labels == k] = half_squares(y, w)[labels == k]
    np.testing.assert_allclose(select(spec, None, y, labels).selection.scores, np.nanmean(errors, axis=1), rtol=1e-7)
    with pytest.raises(rs.Error, match="universal"):
        rs.fit(spec | {"penalty": LASSO}, None, y)


@pytest.mark.parametrize("model", ["linear", "kernel"])
def test_unlabelled_rows_stay_in_every_fold(model):
    X, y = regression_data(9, n=40, p=2)
    y[24:], labels = np.nan, np.arange(40) % 3
    spec = {"model": model, "loss": "half_squared", "penalty": [RIDGE, {"type": "laplacian", "lambda": 1}]}
    errors = np.zeros((3, 24))
    for k in range(3):
        test = (labels == k) & ~np.isnan(y)
        for row, lam in zip(errors, LAMBDAS, strict=True):
            fit = rs.fit(rs.Spec(**spec).updated({"penalty.0.lambda": lam}), X[~test], y[~test])
            row[test[:24]] = half_squares(y[test], fit.predict(X[test]))
    np.testing.assert_allclose(select(spec, X, y, labels).selection.scores, errors.mean(axis=1), rtol=1e-6)


def test_a_precomputed_kernel_loses_its_held_out_columns():
    X, y = regression_data(10, n=30, p=2)
    K, labels = np.exp(-np.square(X[:, None] - X).sum(axis=2) / 9), np.arange(30) % 3
    spec = {"model": {"type": "kernel", "kernel": "precomputed"}, "intercept": False, "loss": "squared"}
    fits = [
        [
            KernelRidge(20 * lam, kernel="precomputed").fit(K[~t][:, ~t], y[~t]).predict(K[t][:, ~t]) - y[t]
            for lam in LAMBDAS
        ]
        for t in (labels == k for k in range(3))
    ]
    curve = select(spec | {"penalty": RIDGE}, K, y, labels).selection
    np.testing.assert_allclose(curve.scores, np.square(fits).mean(axis=(0, 2)), rtol=1e-7)


def test_a_grid_is_searched_with_and_without_auto():
    X, y = regression_data(11, n=30, p=3)
    labels, ridges = np.arange(30) % 3, [1.0, 0.01, 0.1]
    spec = {"loss": "half_squared", "penalty": [LASSO, {"type": "ridge", "lambda": 5}]}
    table = np.array([loop(spec | {"penalty": [LASSO, rs.Ridge(ridge)]}, X, y, labels) for ridge in ridges])
    fit = select(spec, X, y, labels, more={"grid": {"penalty[1].lambda": ridges}})
    row, column = np.unravel_index(table.argmin(), table.shape)
    np.testing.assert_allclose([result.score for result in fit.selection.grid], table.min(axis=1), rtol=1e-7)
    assert (fit.spec.penalty[1].lam, fit.lam) == (ridges[row], LAMBDAS[column])
    assert [result.chosen for result in fit.selection.grid] == [k == row for k in range(3)]
    assert fit.objective == pytest.approx(elastic_box(X, y, fit.lam, ridges[row])[0], rel=1e-7)

    only = {"loss": "half_squared", "model": {"type": "polynomial", "degree": 1}, "grid": {"model.degree": [1, 2, 3]}}
    fit = rs.fit(only, X[:, :1], X[:, 0] ** 2 + np.random.default_rng(0).normal(0, 0.1, 30))
    assert fit.spec.model.degree > 1 and fit.lam is None
    with pytest.raises(rs.Error, match="cannot be compared"):
        rs.fit(spec | {"grid": {"loss": ["squared", "absolute"]}}, X, y)


def test_rows_of_weight_zero_count_for_nothing():
    X, y = regression_data(12)
    weights, spec = np.arange(40) % 4 > 0, {"loss": "half_squared", "penalty": LASSO, "select": {"folds": 3}}
    weighted, removed = rs.fit(spec, X, np.where(weights, y, 1e6), 1.0 * weights), rs.fit(spec, X[weights], y[weights])
    np.testing.assert_allclose(weighted.selection.scores, removed.selection.scores, rtol=1e-9)


def test_fold_labels_follow_their_rows_past_dropped_ones():
    X, y = regression_data(13, n=30, p=2)
    frame, labels = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y, "site": np.arange(30) // 10}), np.arange(30) // 10
    frame.loc[3, "a"], kept = np.nan, np.arange(30) != 3
    spec = {"loss": "half_squared", "penalty": LASSO}
    expected = loop(spec, X[kept], y[kept], labels[kept])
    for folds, drop in ((labels, ["site"]), ("site", [])):
        fit = select(spec | {"data": {"target": "y", "missing": "drop", "drop": drop}}, frame, None, folds)
        assert list(fit.names) == ["a", "b"]
        np.testing.assert_allclose(fit.selection.scores, expected, rtol=1e-8)
    with pytest.raises(rs.Error, match="29 values for 30 rows"):
        select(spec, X, y, labels[1:])


def test_folds_that_do_not_certify_are_reported():
    X, y = regression_data(14, correlation=0.95)
    spec = {"loss": "half_squared", "penalty": LASSO, "select": {"folds": 3, "lambdas": [1e3, 1e-3]}}
    with pytest.warns(rs.FitWarning, match="at 1 of 2 values a fit did not certify"):
        fit = rs.fit(spec, X, y, solver="ista", max_iterations=3)
    assert fit.selection.uncertified == (1,) and fit.lam == 1e3
    with pytest.warns(rs.FitWarning, match="before any value was scored"):
        fit = rs.fit(spec, X, y, time_limit=1e-9)
    assert (fit.status, fit.lam) == ("stopped", 1e3) and np.isnan(fit.selection.scores).all()


def test_a_grid_that_runs_out_of_time_keeps_its_best_so_far():
    X, y = regression_data(14)
    grid = {"penalty.factors": [1, 2, 3]}
    spec = {"loss": "squared", "penalty": RIDGE, "select": {"method": "gcv", "lambdas": LAMBDAS}, "grid": grid}

    def stop_at_the_third(task, done, *_):
        if (task, done) == ("grid", 2):
            raise OutOfTime

    with listening(stop_at_the_third), pytest.warns(rs.FitWarning, match="before the search was done"):
        fit = rs.fit(spec, X, y)
    assert fit.status == "stopped" and len(fit.selection.grid) == 2
    assert fit.selection.score == min(result.score for result in fit.selection.grid)


def test_threads_change_nothing_and_report_progress():
    X, y = regression_data(15, n=150, p=300)
    spec, heard = {"loss": "half_squared", "penalty": LASSO, "select": {"folds": 4, "lambdas": LAMBDAS}}, []
    with threadpool_limits(1):
        serial = rs.fit(spec, X, y)
    with threadpool_limits(2), listening(lambda *step: heard.append((*step[:3], threading.current_thread()))):
        parallel = rs.fit(spec, X, y)
    np.testing.assert_allclose(parallel.selection.scores, serial.selection.scores, rtol=1e-9)
    assert [step[1:3] for step in heard if step[0] == "cross-validation"] == [(k, 4) for k in range(5)]
    assert {step[3] for step in heard} == {threading.current_thread()}


def test_folds_that_fall_back_to_cvxpy_on_threads_leave_the_process_as_it_was(monkeypatch):
    from rlsspec.fitting.arguments import bound
    from rlsspec.solvers.choice import solvers_for

    X, y = regression_data(16, n=30, p=4)
    spec, labels = {"loss": "half_squared", "penalty": LASSO}, np.arange(30) % 6
    expected = select(spec, X, y, labels).selection.scores
    for solver in solvers_for(bound(spec, X, y, None, None).at(1.0), "auto"):
        if solver.name == "cvxpy":
            break
        monkeypatch.setattr(type(solver), "run", lambda self, referee: None)
    monkeypatch.setattr(cross_validation, "threads_for", lambda *_: 3)
    filters, stdout = list(warnings.filters), sys.stdout
    with threadpool_limits(3):
        fit = select(spec, X, y, labels)
    np.testing.assert_allclose(fit.selection.scores, expected, rtol=1e-5)
    assert fit.solver == "cvxpy" and sys.stdout is stdout
    assert [entry for entry in warnings.filters if entry in filters or entry[2] is Warning] == filters


def test_a_fold_that_was_held_up_gets_the_time_that_is_left():
    delays = [0.2]

    def task():
        time.sleep(delays.pop() if delays else 0)
        return seconds_left() > 0

    with limited_to(3.0):
        assert run_folds([task] * 40, 1) == [True] * 40

import numpy as np
import pandas as pd
import pytest
from reference import regression_data
from scipy import sparse
from scipy.optimize import linprog

import rlsspec as rs
from rlsspec.fitting.inference.irrepresentable import irrepresentable
from rlsspec.fitting.inference.solution_set import is_unique
from rlsspec.fitting.inference.solved import rejoined
from rlsspec.fitting.inference.uniqueness import minimum_norm, uniqueness


def test_irrepresentable_scores_by_name():
    rng = np.random.default_rng(0)
    a, b, c, e = rng.standard_normal((4, 500))
    frame, y = pd.DataFrame({"a": a, "b": b, "mix": 0.7 * (a - b) + e, "c": c}), 2 * a - 2 * b - 0.2 * e
    fit = rs.fit(rs.Spec("half_squared", rs.Lasso(0.2)), frame, y)
    X = (frame - frame.mean()).to_numpy()
    result = irrepresentable(fit, frame, y)
    np.testing.assert_allclose(result.score[2:], abs([1, -1] @ np.linalg.lstsq(X[:, :2], X[:, 2:])[0]))
    assert not result.holds and result.violators == ("mix",) and "mix" in str(result)
    frame = frame.drop(columns="mix")
    assert irrepresentable(rs.fit(fit.spec, frame, y), frame, y).holds


def solution_polytope(X, coef, positive):
    """Every solution has the same predictions and the same l1 norm. In terms of w's positive and negative parts."""
    centred, p = X - X.mean(axis=0), X.shape[1]
    A = np.vstack([np.c_[centred, -centred], np.ones(2 * p)])
    limits = [(0, None)] * p + [(0, 0 if positive else None)] * p
    return {"A_eq": A, "b_eq": np.r_[centred @ coef, abs(coef).sum()], "bounds": limits}


def test_uniqueness_and_the_smallest_solution_against_linear_programs():
    outcomes = set()
    for seed in range(30):
        rng, positive = np.random.default_rng(seed), seed % 3 == 0
        X, y = rng.choice([-1.0, 0, 1], (4, 9)), rng.integers(-3, 4, 4).astype(float)
        fit = rs.fit(rs.Spec("half_squared", rs.Lasso(0.125), [rs.Bounds(lower=0)] * positive), X, y)
        polytope = solution_polytope(X, fit.coef, positive)
        widths = [-linprog(np.r_[e, -e], **polytope).fun - linprog(np.r_[-e, e], **polytope).fun for e in np.eye(9)]
        result, solved = uniqueness(fit, X, y), rejoined(fit, X, y, None, None)
        assert result.varies.tolist() == [width > 1e-6 for width in widths], seed
        assert is_unique(solved.problem, solved.coef, solved.intercept) is result.unique
        smallest = minimum_norm(fit, X, y)
        w = smallest.coef
        assert smallest.status == "optimal" and smallest.objective == pytest.approx(fit.objective)
        assert linprog(np.r_[w, -w], **polytope).fun >= w @ w - 1e-7, seed
        outcomes.add((result.unique, np.linalg.matrix_rank((X - X.mean(axis=0))[:, result.tied]) < result.tied.sum()))
    assert {(True, False), (False, True)} <= outcomes


def test_dependent_ties_can_still_be_unique():
    X, y = np.array([[1.0, 1, 1], [0, 1, 2]]), np.array([3.0, 0])  # x1 = (x0 + x2)/2, and all three tie
    fit = rs.fit(rs.Spec("half_squared", rs.Lasso(0.5), intercept=False), X, y)
    result = uniqueness(fit, X, y)
    assert result.tied.all() and result.unique and minimum_norm(fit, X, y) is fit


@pytest.mark.parametrize("loss", ["half_squared", "logistic"])
@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
def test_a_rescaled_copy_shares_its_coefficient_under_standardize(loss, store):
    X, y = regression_data(0, 200, 8)
    y = y > np.median(y) if loss == "logistic" else y
    spec = rs.Spec(loss, rs.Lasso(0.05), standardize=True)
    single = rs.fit(spec, X, y)
    best = int(abs(single.coef).argmax())
    doubled = store(np.c_[X, 3 - 10 * X[:, best]])
    fit = rs.fit(spec, doubled, y)
    assert uniqueness(single, X, y).unique
    assert uniqueness(fit, doubled, y).ambiguous == (f"x{best}", "x8")
    np.testing.assert_allclose(minimum_norm(fit, doubled, y).coef[[best, 8]], single.coef[best] / [2, -20], 1e-6)


def test_a_loss_with_flat_pieces_is_not_decided():
    X, y = regression_data(0)
    fit = rs.fit(rs.Spec("absolute", rs.Lasso(0.1)), X, y)
    solved = rejoined(fit, X, y, None, None)
    assert is_unique(solved.problem, solved.coef, solved.intercept) is None
    with pytest.raises(rs.SpecError, match="strictly convex"):
        uniqueness(fit, X, y)

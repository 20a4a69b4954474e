"""Whole fits against problems written by hand in CVXPY."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from reference import elastic_box, minimise, regression_data, spreads
from sklearn.linear_model import MultiTaskLasso

import rlsspec as rs

P = 6
OVERLAPPING = [[0, 1, 2], [2, 3], [3, 4]]
SLOPE = np.linspace(2, 0.2, P)
A = np.array([[1, 1, 1, 1, 1, 1], [1, -2, 0, 0, 0, 0.0]])
INITIAL = np.array([2, -0.5, 1, 0.1, -3, 1])


def in_groups(t, groups):
    return sum(np.sqrt(len(group) * t.shape[1]) * cp.norm(t[group], "fro") for group in groups)


# The spec's keys when y is multiplied by c; and the penalty and constraints on w, t = sd·w and the weighted residuals.
CASES = {
    "groups": (
        lambda c: {"penalty": rs.GroupLasso(0.4 * c, [[0, 1], [2, 3, 4], [5]])},
        lambda w, t, r, sd: (0.4 * in_groups(t, [[0, 1], [2, 3, 4], [5]]), []),
    ),
    "overlapping sparse groups": (
        lambda c: {"penalty": [rs.GroupLasso(0.2 * c, OVERLAPPING), rs.Lasso(0.1 * c)]},
        lambda w, t, r, sd: (0.2 * in_groups(t, OVERLAPPING) + 0.1 * cp.sum(cp.abs(t)), []),
    ),
    "slope": (
        lambda c: {"penalty": rs.Slope(0.3 * c, SLOPE)},
        lambda w, t, r, sd: (0.3 * sum(cp.dotsort(cp.abs(t[:, k]), SLOPE) for k in range(t.shape[1])), []),
    ),
    "nuclear": (lambda c: {"penalty": rs.Nuclear(0.8 * c)}, lambda w, t, r, sd: (0.8 * cp.normNuc(t), [])),
    "adaptive": (
        lambda c: {"penalty": rs.AdaptiveLasso(0.3 * c**3, 2, initial=c * INITIAL)},
        lambda w, t, r, sd: (0.3 * cp.sum((sd * INITIAL) ** -2.0 @ cp.abs(t)), []),
    ),
    "linear": (
        lambda c: {"penalty": rs.Lasso(0.1 * c), "constraints": rs.Linear(A, [c, 2 * c], [c, np.inf])},
        lambda w, t, r, sd: (0.1 * cp.sum(cp.abs(t)), [A[0] @ w == 1, A[1] @ w >= 2]),
    ),
    "l1 ball": (lambda c: {"constraints": rs.L1Ball(c)}, lambda w, t, r, sd: (0, [cp.sum(cp.abs(t)) <= 1])),
    "l2 ball": (lambda c: {"constraints": rs.L2Ball(0.5 * c)}, lambda w, t, r, sd: (0, [cp.norm(t, "fro") <= 0.5])),
    "residual": (
        lambda c: {"penalty": rs.Lasso(5 * c), "constraints": rs.Residual(10 * c)},
        lambda w, t, r, sd: (5 * cp.sum(cp.abs(t)), [cp.norm(r, "fro") <= 10]),
    ),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("targets", "standardize", "scale"), [(1, False, 1), (1, True, 1e9), (3, True, 1e-9)])
def test_matches_cvxpy(case, targets, standardize, scale):
    keys, by_hand = CASES[case]
    X, y = regression_data(4, n=30, p=P, targets=targets)
    s = np.random.default_rng(0).integers(0, 4, len(X)).astype(float)
    sd = spreads(X, s) if standardize else np.ones(P)
    w, b = cp.Variable((P, targets)), cp.Variable((1, targets))
    r = np.diag(np.sqrt(s)) @ (y - X @ w - np.ones((len(X), 1)) @ b)
    penalty, constraints = by_hand(w, np.diag(sd) @ w, r, sd)
    optimum = minimise(cp.sum_squares(r) / (2 * s.sum()) + penalty, constraints)

    fit = rs.fit(rs.Spec("half_squared", standardize=standardize, **keys(scale)), X, scale * y, sample_weight=s)
    assert (fit.status, fit.certificate.evidence) == ("optimal", "checked")
    assert fit.objective / scale**2 == pytest.approx(optimum, rel=1e-7)
    np.testing.assert_allclose(fit.coef / scale, w.value, atol=2e-4)


def test_group_lasso_over_targets_is_the_multi_task_lasso():
    X, y = regression_data(1, targets=3)
    expected = MultiTaskLasso(1.5, tol=1e-13, max_iter=100_000).fit(X, y).coef_.T
    for penalty in (rs.GroupLasso(1.5, factors=1), rs.GroupLasso(1.5 / 3**0.5)):
        coef = rs.fit(rs.Spec("half_squared", penalty), X, y).coef
        np.testing.assert_allclose(coef, expected, atol=1e-5)
        assert ((coef == 0) == (expected == 0)).all()


def test_a_categoricals_levels_leave_together():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"noise": rng.choice(list("abc"), 90), "x": rng.normal(size=90), "real": list("uvw") * 30})
    y = 2 * table["x"] + 3 * (table["real"] == "v") + 0.1 * rng.normal(size=90)
    fit = rs.fit(rs.Spec("half_squared", rs.GroupLasso(0.15)), table, y)
    assert (fit.coef != 0).tolist() == [False] * 3 + [True] * 4


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("first", [rs.Ridge(0.2), rs.Lasso(0.5)])
def test_adaptive_lasso_reweights_by_its_first_fit(first, standardize):
    X, y = regression_data(2)
    l1, l2 = (0.5, 0) if isinstance(first, rs.Lasso) else (0, 0.2)
    initial = elastic_box(X, y, l1, l2, standardize=standardize)[1]
    kept = abs(initial) > 1e-7
    factors = 1 / abs(initial * (spreads(X) if standardize else 1))[kept]
    optimum, expected, _ = elastic_box(X[:, kept], y, 0.05 * factors, standardize=standardize)
    fit = rs.fit(rs.Spec("half_squared", rs.AdaptiveLasso(0.05, initial=first), standardize=standardize), X, y)
    assert fit.objective == pytest.approx(optimum, rel=1e-6)
    np.testing.assert_allclose(fit.coef[kept], expected, atol=1e-5)
    assert not fit.coef[~kept].any()


def test_adaptive_lasso_treats_each_target_as_if_alone():
    X, y = regression_data(3, targets=2)
    spec = rs.Spec("half_squared", rs.AdaptiveLasso(0.1, initial=rs.Lasso(0.3)))
    alone = np.column_stack([rs.fit(spec, X, column).coef for column in y.T])
    together = rs.fit(spec, X, y).coef
    np.testing.assert_allclose(together, alone, atol=1e-6)
    assert ((together == 0) == (alone == 0)).all()


@pytest.mark.parametrize(("loss", "p"), [("half_squared", 8), ("half_squared", 60), ("logistic", 60)])
def test_the_default_first_fit_does_not_depend_on_the_columns_units(loss, p):
    X, y = regression_data(5, p=p)
    y, units = y > np.median(y) if loss == "logistic" else y, np.geomspace(1e-3, 1e3, p)
    spec = rs.Spec(loss, rs.AdaptiveLasso(0.02))
    coef = rs.fit(spec, X, y).coef
    assert 0 < np.count_nonzero(coef) < p
    np.testing.assert_allclose(rs.fit(spec, X * units, y).coef * units, coef, atol=1e-5)


def test_a_residual_counts_weights_as_repeats_and_skips_gaps():
    y, weights = np.array([3, np.nan, -1, 2, 5.0]), np.array([2, 1, 1, 0, 1])
    spec = rs.Spec("none", rs.Lasso(1), rs.Residual(1.5), model="signal")
    w = cp.Variable(5)
    optimum = minimise(cp.norm1(w), [cp.norm(w[[0, 0, 2, 4]] - y[[0, 0, 2, 4]]) <= 1.5])
    assert rs.fit(spec, None, y, sample_weight=weights).objective == pytest.approx(optimum, rel=1e-7)


@pytest.mark.parametrize(
    "constraints",
    [
        rs.Linear(A, 2, 1),
        rs.Linear(np.zeros(P), 1),
        rs.Linear([A[0], 2 * A[0]], [1, 3], [1, 3]),
        [rs.Linear(A[0], upper=-1), rs.Bounds(lower=0)],
        [rs.L1Ball(1), rs.Bounds(lower=0.2)],
        [rs.L1Ball(0), rs.Bounds(lower=0.2)],
        [rs.L2Ball(1), rs.Linear(A[0], lower=3)],
        rs.Residual(0),
        rs.Residual(0.5),
    ],
    ids=str,
)
@pytest.mark.parametrize("loss", ["half_squared", "none"])
def test_infeasible_constraints_raise(constraints, loss):
    with pytest.raises(rs.InfeasibleError, match="infeasible"):
        rs.fit(rs.Spec(loss, rs.Lasso(0.1), constraints), *regression_data(0, p=P))


@pytest.mark.parametrize(
    ("key", "term", "message"),
    [
        ("penalty", {"type": "group_lasso", "groups": [[0, 9]]}, "no column 9"),
        ("penalty", {"type": "group_lasso", "groups": "columns"}, "features"),
        ("penalty", {"type": "group_lasso", "groups": [[0], [1]], "factors": [1]}, "there are 2 groups"),
        ("penalty", {"type": "group_lasso", "groups": [[0, 1]], "factors": {0: 1, 1: 2}}, "both 1 and 2"),
        ("penalty", {"type": "group_lasso", "groups": [[0, 1]], "factors": {3: 1}}, "in no group"),
        ("penalty", {"type": "slope", "weights": [1, 2]}, "largest first"),
        ("penalty", {"type": "slope", "weights": [2, 1]}, "there are 6 coefficients"),
        ("penalty", {"type": "adaptive_lasso", "initial": [1, 2]}, "there are 6 coefficients"),
        ("penalty", {"type": "adaptive_lasso", "initial": {"type": "ridge", "lambda": "auto"}}, "cannot be auto"),
        ("penalty", {"type": "adaptive_lasso", "initial": rs.Ridge(1, [1])}, r"first fit of penalty\[0\]"),
        ("constraints", {"type": "l1_ball", "radius": "auto"}, "cannot be auto"),
        ("constraints", {"type": "l2_ball", "radius": -1}, "0 or more"),
        ("constraints", {"type": "linear", "matrix": A}, "limits nothing"),
        ("constraints", {"type": "linear", "matrix": A, "lower": [1, 2, 3]}, "has 2 rows"),
        ("constraints", {"type": "linear", "matrix": A, "lower": {"a": 1}}, "each row"),
    ],
)
def test_slips_are_explained(key, term, message):
    term = term | {"lambda": 1} if key == "penalty" else term
    with pytest.raises(rs.SpecError, match=message):
        rs.fit({"loss": "squared", key: term}, *regression_data(0, p=P))

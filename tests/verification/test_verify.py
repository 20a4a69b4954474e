import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from reference import elastic_box, minimise, regression_data, spreads
from scipy import sparse

import rlsspec as rs

X, y = regression_data(0)
LASSO = {"loss": "half_squared", "penalty": {"type": "lasso", "lambda": 0.3}}
BEST = rs.fit(LASSO, X, y)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_the_interval_holds_the_true_excess(standardize, intercept, storage):
    rng = np.random.default_rng(1)
    s, offset = rng.integers(0, 4, len(y)), rng.standard_normal(len(y))
    optimum, w, b = elastic_box(X, y - offset, l1=0.3, weights=s, intercept=intercept, standardize=standardize)
    spec = LASSO | {"intercept": intercept, "standardize": standardize}
    for noise in (0, 1e-9, 1e-7, 1e-5, 1e-3, 1, 1e6):
        v = w + noise * rng.standard_normal(len(w))
        scale = spreads(X, s, intercept) if standardize else 1
        objective = np.average((y - offset - X @ v - b * intercept) ** 2, weights=s) / 2 + 0.3 * abs(scale * v).sum()
        check = rs.verify(spec, storage(X), y, v, b * intercept, sample_weight=s, offset=offset, diagnose=False)
        low, high = check.excess
        assert check.objective == pytest.approx(objective, rel=1e-12)
        assert low - 1e-10 * objective <= objective - optimum <= high + 1e-10 * objective
        assert high - low <= 1e-8 * objective
        assert check.verdict == ("optimal" if objective - optimum <= 1e-6 * optimum else "suboptimal")


def test_a_hinge_optimum_is_proven_although_its_own_gap_is_useless():
    labels = np.where(y > np.median(y), 1, -1)
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    minimise(cp.mean(cp.pos(1 - cp.multiply(labels, X @ w + b))) + 0.1 * cp.sum_squares(w))
    spec = {"loss": "hinge", "penalty": {"type": "ridge", "lambda": 0.1}}
    assert rs.verify(spec, X, labels, coef=w.value[None], intercept=[b.value]).verdict == "optimal"


def test_tolerances_tighter_than_a_fit_s():
    nudged = BEST.intercept + 1e-5  # an excess of exactly 5e-11
    check = rs.verify(LASSO, X, y, BEST.coef, nudged, tolerance=1e-12)
    assert check.verdict == "suboptimal" and check.excess[0] <= 5e-11 <= check.excess[1]
    assert rs.verify(LASSO, X, y, BEST.coef, nudged, tolerance=1e-9).verdict == "optimal"
    assert rs.verify(LASSO, X, y, BEST.coef, BEST.intercept, tolerance=1e-12).verdict == "optimal"
    assert rs.verify(LASSO, X, y, BEST.coef, BEST.intercept, tolerance=1e-18).verdict != "suboptimal"


@pytest.mark.parametrize("level", [0, 1e6])
@pytest.mark.parametrize("loss", ["half_squared", "absolute"])
def test_an_optimum_of_zero(level, loss):
    w = np.arange(8.0) / 7
    assert rs.verify({"loss": loss}, X, X @ w + level, w, level).verdict == "optimal"
    assert rs.verify({"loss": loss}, X, X @ w + level, w + 1e-7, level).verdict == "suboptimal"


def test_a_strong_signal_does_not_hide_an_excess():
    noise = np.random.default_rng(0).standard_normal(len(y))
    target = 1e9 * X[:, 0] + noise
    best = rs.fit({"loss": "half_squared"}, X, target, tolerance=1e-4)
    assert rs.verify({"loss": "half_squared"}, X, target, best.coef, best.intercept + 0.01).verdict == "suboptimal"


def test_containers():
    names = list("abcdefgh")
    frame, by_name = pd.DataFrame(X, columns=names), dict(zip(names, BEST.coef, strict=True))
    for coef in (by_name, pd.Series(by_name)[::-1], pd.Series(BEST.coef), BEST.coef[None], BEST.coef.tolist()):
        assert rs.verify(LASSO, frame, y, coef, BEST.intercept).verdict == "optimal"
    assert rs.verify(LASSO, frame, y, by_name | {"(Intercept)": BEST.intercept}).verdict == "optimal"
    many = regression_data(0, targets=3)[1]
    best = rs.fit(LASSO, X, many)
    for coef in (best.coef, best.coef.T, sparse.csr_array(best.coef.T), pd.DataFrame(best.coef, index=names)[::-1]):
        assert rs.verify(LASSO, frame, many, coef, best.intercept).verdict == "optimal"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"coef": None}, "no answer"),
        ({"coef": np.ones(9)}, "intercept apart"),
        ({"coef": np.ones((2, 4))}, "shape"),
        ({"coef": [0, 0, np.nan, 0, 0, 0, 0, 0]}, "'x2' is nan"),
        ({"intercept": np.inf}, "intercept.* is inf"),
        ({"intercept": [1, 2]}, "2 values"),
        ({"coef": ["a"] * 8}, "real numbers"),
        ({"coef": np.ones(8) * 1j}, "real numbers"),
        ({"coef": {"x0": 1}}, "no coefficient for 'x1'"),
        ({"coef": {"x00": 1}}, "Did you mean 'x0'"),
        ({"tolerance": 0}, "tolerance"),
        ({"time_limit": -1}, "time_limit"),
    ],
)
def test_bad_answers_are_refused(arguments, words):
    with pytest.raises(rs.Error, match=words):
        rs.verify(LASSO, X, y, **{"coef": BEST.coef, "intercept": BEST.intercept} | arguments)


@pytest.mark.parametrize("size", [1e100, 1e300])
def test_a_diverged_answer_is_suboptimal(size):
    check = rs.verify(LASSO, X, y, np.full(8, size), 0.0)
    assert check.verdict == "suboptimal" and "suboptimal" in str(check)


def test_the_intercept_is_taken_as_given():
    check = rs.verify(LASSO, X, y, BEST.coef)
    assert (check.verdict, check.cause) == ("suboptimal", "missing_intercept")
    check = rs.verify(LASSO | {"intercept": False}, X, y, BEST.coef, BEST.intercept)
    assert (check.verdict, check.cause) == ("infeasible", "extra_intercept")
    assert check.objective == pytest.approx(BEST.objective)


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_violations_are_relative_to_their_scale(unit):
    spec = {"loss": "half_squared", "constraints": {"type": "bounds", "lower": 0}}
    best = rs.fit(spec, X, unit * y)
    at = int(np.flatnonzero(best.coef == 0)[0])
    for slip, verdict in ((1e-12, "optimal"), (1e-3, "infeasible")):
        check = rs.verify(spec, X, unit * y, best.coef - unit * slip * np.eye(8)[at], best.intercept)
        assert check.verdict == verdict and check.violations[0].constraint == f"the bounds on x{at}"
    spec = {
        "loss": "half_squared",
        "constraints": {"type": "linear", "matrix": [[1] * 8], "lower": unit, "upper": unit},
    }
    best = rs.fit(spec, X, unit * y)
    assert rs.verify(spec, X, unit * y, best.coef, best.intercept).verdict == "optimal"
    assert rs.verify(spec, X, unit * y, best.coef * 1.001, best.intercept).verdict == "infeasible"


@pytest.mark.parametrize("standardize", [False, True])
def test_a_constant_column(standardize):
    wider = np.column_stack([X, np.full(len(y), 2.0)])
    spec = LASSO | {"standardize": standardize, "constraints": {"type": "bounds", "upper": {"x8": 1}}}
    best = rs.fit(spec, wider, y)

    def verdict(value):
        return rs.verify(spec, wider, y, [*best.coef[:8], value], best.intercept - 2 * value).verdict

    # Standardised, its coefficient costs nothing.
    assert [verdict(0), verdict(0.5), verdict(3)] == ["optimal", ["suboptimal", "optimal"][standardize], "infeasible"]


def test_conditions_and_support_name_the_column():
    zero, used = np.flatnonzero(BEST.coef == 0)[0], np.abs(BEST.coef).argmax()
    coef = BEST.coef.copy()
    coef[used], coef[zero] = 0, 1e-9
    check = rs.verify(LASSO, X, y, coef, y.mean() - X.mean(axis=0) @ coef)
    slope = (X[:, used] - X[:, used].mean()) @ (y - X @ coef) / len(y)
    assert check.conditions[0].column == f"x{used}"
    assert check.conditions[0].residual == pytest.approx(abs(slope) - 0.3)
    assert check.support == ((f"x{zero}",), (f"x{used}",))
    assert "worst conditions" in str(check)


def test_without_a_bound_nothing_is_called_optimal(monkeypatch):
    from rlsspec.terms.functions.function import Function
    from rlsspec.terms.functions.quadratic import Quadratic

    monkeypatch.setattr(Quadratic, "conjugate", Function.conjugate)
    check = rs.verify(LASSO, X, y, BEST.coef, BEST.intercept, time_limit=0.3)
    assert check.verdict == "unknown" and check.excess[1] == np.inf and "no lower bound" in check.notes[0]
    assert rs.verify(LASSO, X, y, BEST.coef + 1, BEST.intercept, time_limit=0.3).verdict == "suboptimal"


def test_a_reference_cut_short_gives_no_false_verdict():
    assert rs.verify(LASSO, X, y, BEST.coef, BEST.intercept, time_limit=1e-9).verdict == "optimal"  # by its own bound
    assert rs.verify(LASSO, X, y, BEST.coef * 0.9, BEST.intercept, time_limit=1e-9).verdict != "optimal"


def test_a_non_convex_spec_is_never_called_optimal():
    spec = {"loss": "half_squared", "penalty": {"type": "mcp", "lambda": 0.3}}
    local = rs.fit(spec, X, y)
    assert rs.verify(spec, X, y, local.coef, local.intercept).verdict == "unknown"
    assert rs.verify(spec, X, y, local.coef + 0.1, local.intercept).cause == "local_minimum"

"""Problems with no minimiser, and with an interval of them."""

import numpy as np
import pytest
from scipy import optimize, sparse

import rlsspec as rs
from rlsspec.fitting.existence import check_minimiser_exists
from rlsspec.fitting.intercept import central_intercept
from rlsspec.problem.binding import bind, dataset_for

RNG = np.random.default_rng(0)
NOISE, COIN = RNG.normal(size=(40, 2)), RNG.integers(0, 2, 40)
STEP = np.column_stack([np.arange(40.0), NOISE[:, 0]])
HALVES, THIRDS = np.arange(40) // 20, np.arange(40) // 14
GROUP = np.column_stack([np.arange(40) < 4, NOISE[:, 0]])
PURE_GROUP = np.where(GROUP[:, 0], 0, COIN)
OVERLAP = np.array([[0.0], [1 + 1e-6], [1], [2]])


def bound(X, y, **spec):
    spec = rs.Spec(**spec)
    binding = bind(spec, dataset_for(spec, X, y, None, None))
    return binding, binding.at(binding.strength)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("X", "y", "spec"),
    [
        (STEP, HALVES, {"loss": "logistic"}),
        (STEP * [1e-9, 1e9], HALVES, {"loss": "logistic"}),
        (STEP, THIRDS, {"loss": "multinomial"}),
        (STEP, THIRDS, {"loss": "logistic"}),
        (GROUP, PURE_GROUP, {"loss": "logistic"}),
        (GROUP, PURE_GROUP, {"loss": "multinomial"}),
        (GROUP, PURE_GROUP, {"loss": "poisson"}),
        (NOISE, np.zeros(40), {"loss": "poisson", "penalty": rs.Ridge(1)}),
        (STEP, HALVES, {"loss": "logistic", "penalty": rs.Lasso(1, factors=[0, 1])}),
        (STEP, HALVES, {"loss": "logistic", "constraints": [rs.Bounds(lower=0)]}),
        (STEP, HALVES, {"loss": "logistic", "constraints": [{"type": "monotone", "increasing": False}]}),
        (NOISE, NOISE.sum(axis=1) > 0, {"loss": "logistic", "penalty": {"type": "tv", "lambda": 1}}),
    ],
)
def test_separable_data_has_no_minimiser(store, X, y, spec):
    with pytest.raises(rs.NoMinimiserError, match="no minimiser"):
        check_minimiser_exists(bound(store(X), y, **spec)[1], None)
    with pytest.raises(rs.NoMinimiserError, match="no minimiser"):
        rs.fit(rs.Spec(**spec), store(X), y)


@pytest.mark.parametrize(
    ("X", "y", "spec"),
    [
        (OVERLAP, [0, 0, 1, 1], {"loss": "logistic"}),
        (STEP, HALVES, {"loss": "hinge"}),
        (STEP, HALVES, {"loss": "logistic", "intercept": False}),
        (STEP, HALVES, {"loss": "logistic", "penalty": rs.Lasso(1, factors=[1, 0])}),
        (STEP, HALVES, {"loss": "logistic", "constraints": [rs.Bounds(upper=0)]}),
        (NOISE, NOISE[:, 0] > 0, {"loss": "logistic", "penalty": {"type": "tv", "lambda": 1}}),
        (NOISE, THIRDS, {"loss": "multinomial"}),
        (STEP, HALVES, {"loss": "poisson"}),
    ],
)
def test_overlap_or_a_penalty_leaves_a_minimiser(X, y, spec):
    assert check_minimiser_exists(bound(X, y, **spec)[1], None) is None


@pytest.mark.parametrize(("loss", "y"), [("logistic", COIN), ("multinomial", THIRDS), ("poisson", COIN)])
def test_an_answer_proves_existence_with_no_linear_program(loss, y, monkeypatch):
    monkeypatch.setattr(optimize, "linprog", lambda *_, **__: pytest.fail("a linear program ran"))
    assert rs.fit(rs.Spec(loss=loss), np.column_stack([NOISE, NOISE[:, 0]]), y).status == "optimal"


@pytest.mark.parametrize(
    ("loss", "y", "start", "middle"),
    [
        ("absolute", [0, 1, 5, 100], 1, 3),
        ("absolute", [0, 1, 5, 100], 5 + 1e-7, 3),
        ("absolute", [0, 1, 5], 1, 1),
        (rs.Quantile(0.3), np.arange(10) ** 2, 4, 6.5),
        (rs.Huber(0.5), [0, 1, 5, 100], 2, 3),
        (rs.EpsilonInsensitive(3), [0, 0, 2], 0, 1),
        ("hinge", [0, 0, 1, 1], -1, 0),
        ("hinge", [0, 1, 1], 1, 1),
    ],
)
def test_the_midpoint_of_the_optimal_intercepts(loss, y, start, middle):
    X = np.zeros((len(y), 1))
    binding, problem = bound(X, y, loss=loss, penalty=rs.Ridge(1))
    coef, intercept = binding.units.to_working(np.zeros((1, 1)), np.array([float(start)]))
    assert binding.units.to_data(coef, central_intercept(problem, coef, intercept))[1] == pytest.approx(
        [middle], abs=1e-9
    )
    assert rs.fit(binding.spec, X, y).intercept == pytest.approx(middle, abs=1e-9)


def test_a_constraint_on_predictions_shortens_the_interval():
    y, residual = np.array([0, 1, 5, 10.0]), {"type": "residual", "radius": 66**0.5}  # 3 ≤ intercept ≤ 5
    binding, problem = bound(np.zeros((4, 1)), y, loss="absolute", constraints=[residual])
    coef, intercept = binding.units.to_working(np.zeros((1, 1)), np.array([4.5]))
    assert binding.units.to_data(coef, central_intercept(problem, coef, intercept))[1] == pytest.approx([4])

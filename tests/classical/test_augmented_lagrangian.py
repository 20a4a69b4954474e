import numpy as np
import pytest
from random_specs import make_case
from scipy import sparse

import rlsspec as rs
from rlsspec.solvers.lagrangian.bends import bend
from rlsspec.terms.functions.ball import AbsoluteBall, EuclideanBall
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.group_norm import GroupNorm
from rlsspec.terms.functions.root_of_squares import RootOfSquares

NAME = "augmented_lagrangian"
MODELS = [
    ("half_squared", ["lasso"], ["linear"]),
    ("squared", ["group_lasso overlapping"], []),
    ("logistic", ["tv grid", "ridge"], ["bounds"]),
    ("poisson", ["tv trend", "lasso"], []),
    ("huber", ["generalized_lasso", "elastic_net"], ["l1_ball"]),
    ("quantile", ["group_lasso"], ["monotone"]),
    ("hinge", ["tv", "lasso"], ["l2_ball"]),
    ("root_mean_squared", ["tv isotropic", "lasso"], []),
]


def assert_solves(case, fit):
    objective, violation = case.evaluate(fit)
    assert (fit.solver, fit.status) == (NAME, "optimal")
    assert objective == pytest.approx(case.optimum(), rel=1e-6)
    assert violation < 1e-8


@pytest.mark.parametrize("shape", [(60, 6), (25, 160)], ids=["tall", "wide"])
@pytest.mark.parametrize(("loss", "penalties", "constraints"), MODELS)
def test_auto_takes_it_and_agrees_with_cvxpy_by_hand(loss, penalties, constraints, shape):
    case = make_case(3, loss, penalties, constraints, weighted=True, shape=shape)
    assert_solves(case, case.fit())


@pytest.mark.parametrize("shape", [(60, 6), (25, 160), (200, 160)])
def test_sparse_columns_are_centred_by_the_intercept(shape):
    case = make_case(4, "logistic", ["lasso"], ["linear"], standardize=True, shape=shape)
    assert_solves(case, case.fit(sparse.csr_array(case.X)))


def test_zeros_and_ties_are_exact():
    coef = make_case(5, "absolute", ["tv grid", "lasso"], shape=(60, 40)).fit(solver=NAME).coef
    steps = np.abs(np.r_[coef, coef[2:] - coef[:-2]])
    assert (steps == 0).sum() > 10
    assert steps[steps > 0].min() > 1e-7


def test_a_path_matches_separate_conic_fits():
    case = make_case(6, "half_squared", ["lasso"], ["linear"])
    path = rs.fit_path(case.spec.updated({"penalty.lambda": "auto"}), case.X, case.y, np.geomspace(1, 1e-3, 12))
    assert set(path.statuses) == {"optimal"}
    for k in (0, 5, 11):
        alone = rs.fit(case.spec.updated({"penalty.lambda": path.lambdas[k]}), case.X, case.y, solver="clarabel")
        assert path[k].solver == NAME
        np.testing.assert_allclose(path[k].coef, alone.coef, atol=1e-6)


def test_an_iteration_limit_gives_an_honest_gap():
    case = make_case(7, "quantile", ["tv", "lasso"])
    with pytest.warns(rs.FitWarning):
        fit = case.fit(solver=NAME, max_iterations=2)
    assert fit.status == "stopped"
    assert fit.certificate.lower_bound <= case.optimum() <= fit.objective


ROWS = np.arange(1.0, 7.0)[:, None]


@pytest.mark.parametrize(
    "function",
    [
        ElasticBox(ROWS / 4, ROWS / 3, -ROWS / 9, ROWS),
        GroupNorm(np.array([0, 2, 3, 6]), np.array([[9.0], [0.1], [0.5]])),
        RootOfSquares(ROWS / 20, ROWS / 5),
        EuclideanBall(0.7),
        AbsoluteBall(1.5),
    ],
    ids=lambda function: type(function).__name__,
)
def test_a_bend_is_the_derivative_of_the_envelopes_slope(function):
    v, step = np.random.default_rng(1).normal(size=(6, 1)), 0.6
    found = bend(function, v, function.prox(v, step), np.full((1, 1), step))
    hessian = np.diag(found.diagonal)
    for label, factor in enumerate(found.factors):
        direction = found.direction * (found.labels == label)
        hessian += factor * np.outer(direction, direction)
    moves = [function.prox(v + 1e-7 * nudge[:, None], step) - function.prox(v, step) for nudge in np.eye(6)]
    np.testing.assert_allclose(hessian, (np.eye(6) - np.hstack(moves) / 1e-7) / step, atol=1e-5)


def test_a_working_set_finds_the_columns_that_a_constraint_needs():
    case = make_case(8, "half_squared", ["lasso"], shape=(30, 400))
    needed = rs.Linear(1.0 * (np.arange(400) >= 398), lower=2)
    spec = rs.Spec("half_squared", case.spec.penalty, [needed, rs.Bounds(0)])
    w = case.variables[0]
    case.spec, case.constraints = spec, [w >= 0, w[398] + w[399] >= 2]
    assert_solves(case, case.fit())

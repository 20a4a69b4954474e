import cvxpy as cp
import numpy as np
import pytest
from reference import minimise, regression_data, spreads

import rlsspec as rs
from rlsspec.linalg.arrays import dense
from rlsspec.linalg.chain_kernel import _dynamic_program, _taut_string
from rlsspec.terms.columns import Columns

EDGES = [[0, 1], [1, 2], [2, 0], [4, 5], [4, 5], [7, 7], [9, 3]]
TERMS = [
    rs.TV(1.0),
    rs.TV(1.0, order=3),
    rs.TV(1.0, shape=(4, 6)),
    rs.TV(1.0, shape=(2, 3, 1, 4)),
    rs.TV(1.0, shape=(2, 3, 4), order=2),
    rs.TV(1.0, shape=(4, 6), isotropic=True),
    rs.TV(1.0, edges=EDGES),
    rs.Monotone(columns=[5, 2, 9]),
]


@pytest.mark.parametrize("term", TERMS)
def test_operators_agree_with_their_matrices(term):
    rng = np.random.default_rng(0)
    operator = term.blocks(Columns(24, scale=rng.uniform(1, 3, (24, 1))))[0].operator
    A, null = dense(operator.matrix), dense(operator.null_space)
    w, u = rng.standard_normal((24, 2)), rng.standard_normal((operator.rows, 2))
    assert np.allclose(operator.apply(w), A @ w) and np.allclose(operator.adjoint(u), A.T @ u)
    assert np.allclose(operator.magnitude(w), abs(A) @ abs(w))
    assert np.allclose(operator.adjoint_magnitude(np.sign(u)), abs(A).T @ np.ones_like(u))
    assert np.allclose(A @ null, 0) and np.linalg.matrix_rank(null) == null.shape[1] == 24 - np.linalg.matrix_rank(A)
    assert np.allclose(A.T @ operator.solve_adjoint(A.T @ u), A.T @ u)


@pytest.mark.parametrize(("isotropic", "expected"), [(False, 18), (True, 18)])
def test_the_last_pixel_counts(isotropic, expected):
    assert rs.TV(1.0, shape=(2, 2), isotropic=isotropic).cvxpy(cp.Constant([0.0, 0, 0, 9])).value == expected


@pytest.mark.parametrize("term", [rs.TV(0.7), rs.Monotone(), rs.Monotone(False, columns=[5, 2, 9, 0])])
def test_prox(term):
    rng = np.random.default_rng(1)
    scale, v, w = rng.uniform(1, 3, (12, 1)), rng.standard_normal((12, 2)), cp.Variable((12, 2))
    block = term.blocks(Columns(12, 2, scale=scale))[0]
    if isinstance(term, rs.TV):
        minimise(cp.sum_squares(w - v) / 2 + 0.4 * cp.sum(cp.abs(cp.diff(w))))
    else:
        steps = cp.diff(cp.multiply(w, 1 / scale)[list(term.columns or range(12))])
        minimise(cp.sum_squares(w - v), [steps >= 0 if term.increasing else steps <= 0])
    assert block.has_prox and np.allclose(block.prox(v, 0.4), w.value, atol=1e-6)


def test_both_chain_algorithms_meet_the_optimality_conditions():
    rng = np.random.default_rng(2)
    for trial in range(300):
        n, lam = rng.integers(1, 40), 10 ** rng.uniform(-2, 2)
        y, s = rng.standard_normal(n).round(trial % 3), rng.uniform(0.1, 3, n if trial % 2 else 1)
        for solve in (_taut_string, _dynamic_program):
            w, u = np.empty(n), np.empty(n - 1)
            solve(y, s, lam, w, u)
            assert np.allclose(np.cumsum(s * (w - y)), [*u, 0]) and (abs(u) <= lam).all()
            assert np.allclose(u * np.diff(w), lam * abs(np.diff(w)))


def test_monotone_is_in_the_units_of_the_data():
    X, y = regression_data(3)
    spec = rs.Spec(loss="half_squared", standardize=True, penalty=rs.Ridge(0.1), constraints=rs.Monotone())
    w, b = cp.Variable(8), cp.Variable()
    objective = cp.sum_squares(y - X @ w - b) / 80 + 0.1 * cp.sum_squares(cp.multiply(spreads(X), w))
    best, fit = minimise(objective, [cp.diff(w) >= 0]), rs.fit(spec, X, y)
    assert fit.status == "optimal" and fit.objective == pytest.approx(best, rel=1e-7)


@pytest.mark.parametrize(
    "D", [[[1, -1, 0, 0], [0, 0, 0, 0], [0, -2, 0, 2]], [[1, 1, 0, 0], [0, 1, -2, 1], [1, 2, -2, 1]]]
)
def test_generalized_lasso(D):
    X, y = regression_data(4, p=4)
    w, b = cp.Variable(4), cp.Variable()
    best = minimise(cp.sum_squares(y - X @ w - b) / 80 + 0.3 * cp.norm1(np.array(D) @ w))
    fit = rs.fit(rs.Spec(loss="half_squared", penalty=rs.GeneralizedLasso(0.3, D)), X, y)
    assert fit.status == "optimal" and fit.objective == pytest.approx(best, rel=1e-7)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"shape": [3, 4]}, "ravel"),
        ({"shape": [5]}, "5 cells"),
        ({"edges": [[0, 1, 2]]}, "pair"),
        ({"edges": [[0, 3]]}, "no column 3"),
        ({"edges": [[0, 1]], "order": 2}, "cannot go with"),
        ({"order": 0}, "order"),
    ],
)
def test_mistakes_are_named(fields, message):
    with pytest.raises(rs.Error, match=message):
        rs.fit(rs.Spec(model="signal", loss="squared", penalty=rs.TV(1.0, **fields)), None, np.eye(3, 4))

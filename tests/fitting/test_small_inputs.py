"""Small inputs that other libraries have got wrong, each over its whole kind."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from reference import regression_data
from scipy import sparse

import rlsspec as rs

D_X, D_Y = np.arange(4.0)[:, None], np.array([10.0, 12, 14, 16])
E_X = np.array([[1.0, 1], [1, -1], [-1, 1], [-1, -1]])
E_Y = E_X @ [3, 4]

SOLVERS = ["auto", "coordinate_descent", "clarabel", "osqp", "scs", *(["ecos"] if find_spec("ecos") else [])]
FORMS = [np.array, np.asfortranarray, sparse.csr_matrix, sparse.csc_array, sparse.coo_array, pd.DataFrame]
every_solver = pytest.mark.parametrize("solver", SOLVERS)
every_form = pytest.mark.parametrize("form", FORMS)


def half_squared(penalty=None, **fields):
    return rs.Spec(loss="half_squared", penalty=penalty, **fields)


@every_solver
@pytest.mark.parametrize(
    ("spec", "X", "y", "weights", "coef", "intercept"),
    [
        (half_squared(rs.Lasso(0.5)), D_X, D_Y, None, [1.6], 10.6),
        (half_squared(rs.Lasso(0.5, factors=0)), D_X, D_Y, None, [2], 10),
        (half_squared(rs.ElasticNet(0.5, l1_ratio=0)), D_X, D_Y, None, [10 / 7], 13 - 15 / 7),
        (
            rs.Spec(loss={"type": "squared", "reduction": "sum"}, penalty=rs.Ridge(1)),
            *(D_X, D_Y, [1, 1, 1, 5], [38 / 21], 73 / 7),
        ),
        (half_squared(rs.Lasso(1, factors=[2, 2])), E_X, E_Y, None, [1, 2], 0),
        (half_squared(rs.Ridge(0.5)), E_X, E_Y, None, [1.5, 2], 0),
        (half_squared(rs.Tikhonov(0.5)), E_X, E_Y, None, [1.5, 2], 0),
        (half_squared(rs.Tikhonov(0.5, center=[1, 2])), E_X, E_Y, None, [2, 3], 0),
        (half_squared(constraints=rs.Bounds(upper={0: 1})), E_X, E_Y, None, [1, 4], 0),
    ],
)
def test_known_answers(solver, spec, X, y, weights, coef, intercept):
    for form in FORMS:
        fit = rs.fit(spec, form(X), y, weights, solver=solver)
        assert fit.status == "optimal"
        np.testing.assert_allclose([*fit.coef, fit.intercept], [*coef, intercept], atol=1e-11)


@every_form
def test_the_path_starts_where_the_first_coefficient_enters(form):
    path = rs.fit_path(half_squared(rs.Lasso("auto")), form(D_X), D_Y)
    assert (len(path), path.lambdas[0]) == (100, pytest.approx(2.5))
    assert path.coefs[0] == 0 < path.coefs[1]
    assert np.ptp(np.diff(np.log(path.lambdas))) < 1e-12


@every_solver
def test_lambda_zero_is_solved_and_the_order_is_kept(solver):
    path = rs.fit_path(half_squared(rs.Lasso("auto")), E_X, E_Y, lambdas=[1, 0, 3.5, 1], solver=solver)
    np.testing.assert_allclose(path.coefs, [[2, 3], [3, 4], [0, 0.5], [2, 3]], atol=1e-12)
    assert [fit.lam for fit in path] == [1, 0, 3.5, 1]


@every_solver
@pytest.mark.parametrize("penalty", [None, rs.Lasso(0.1), rs.Ridge(0.1)])
@pytest.mark.parametrize("standardize", [True, False])
def test_a_constant_column_gets_zero(solver, penalty, standardize):
    for constant in (0.1, 0.0, 1e9 / 3):
        X = np.array([[constant, 1], [constant, 2], [constant, 4]])
        for form in (np.array, sparse.csc_array):
            fit = rs.fit(half_squared(penalty, standardize=standardize), form(X), [1, 2, 5], solver=solver)
            assert (fit.status, fit.coef[0]) == ("optimal", 0)
            assert np.isfinite(fit.predict(X)).all()


@every_solver
def test_nearly_collinear_least_squares(solver):
    X, y = np.array([[1, 1], [2, 2.1], [3, 2.9], [4, 4.2]]), [1, 0, 4, 0]
    fit = rs.fit(half_squared(intercept=False), X, y, solver=solver)
    np.testing.assert_allclose(fit.coef, np.linalg.lstsq(X, y)[0], rtol=1e-9)
    np.testing.assert_allclose(fit.coef, [16.92, -16.11], atol=5e-3)


@every_solver
@pytest.mark.parametrize("scale", [1e-9, 1e9])
@pytest.mark.parametrize("shape", [(40, 8), (20, 50)])
def test_the_scale_of_y_changes_nothing_and_zeros_are_exact(solver, scale, shape):
    X, y = regression_data(3, *shape)
    plain = rs.fit(half_squared(rs.Lasso(0.3)), X, y)
    scaled = rs.fit(half_squared(rs.Lasso(0.3 * scale)), X, y * scale, solver=solver)
    assert scaled.status == "optimal"
    assert (plain.coef == 0).any()
    np.testing.assert_allclose(scaled.coef / scale, plain.coef, rtol=1e-9)


@every_solver
@pytest.mark.parametrize("penalty", [None, rs.Lasso(0.1), rs.Ridge(0.1)])
def test_huge_means_and_wild_units_change_nothing(solver, penalty):
    X, y = regression_data(5)
    X, y = np.round(X * 1024) / 1024, np.round(y * 1024) / 1024  # so that shifting them is exact
    units = 2.0 ** np.array([0, 0, -30, 30, 0, 10, -10, 0])
    spec = half_squared(penalty, standardize=True)
    plain = rs.fit(spec, X, y)
    for form in (np.array, sparse.csc_array):
        moved = rs.fit(spec, form(X * units + [1.7e9, -1e12, 0, 0, 0, 0, 0, 0]), y + 1e10, solver=solver)
        assert moved.status == "optimal"
        np.testing.assert_allclose(moved.coef * units, plain.coef, rtol=1e-9)


@pytest.mark.parametrize("standardize", [True, False])
def test_weights_repeat_and_remove_rows(standardize):
    X, y = regression_data(7)
    weights = np.arange(len(y)) % 3
    X[0] = 1e12  # a removed row counts for nothing, however wild
    spec = half_squared(rs.ElasticNet("auto", 0.8), standardize=standardize)
    weighted = rs.fit_path(spec, X, y, sample_weight=weights)
    repeated = rs.fit_path(spec, X.repeat(weights, axis=0), y.repeat(weights))
    np.testing.assert_allclose(weighted.lambdas, repeated.lambdas, rtol=1e-12)
    np.testing.assert_allclose(weighted.coefs, repeated.coefs, atol=1e-10)
    np.testing.assert_allclose(weighted.intercepts, repeated.intercepts, atol=1e-10)


@every_solver
def test_several_targets_and_an_offset(solver):
    X, Y = regression_data(2, targets=3)
    offset = np.linspace(0, 5, len(X))
    spec = half_squared([rs.Lasso(0.2), rs.Ridge(0.01)], constraints=rs.Bounds(lower=-0.5))
    together = rs.fit(spec, X, Y, offset=offset, solver=solver)
    apart = [rs.fit(spec, X, y - offset) for y in Y.T]
    np.testing.assert_allclose(together.coef.T, [fit.coef for fit in apart], atol=1e-10)
    assert together.objective == pytest.approx(sum(fit.objective for fit in apart))
    np.testing.assert_allclose(together.predict(X, offset).T, [fit.predict(X) + offset for fit in apart])


@pytest.mark.parametrize("shape", [(30, 6), (6, 30)])
def test_singular_least_squares_gives_the_shortest_answer(shape):
    X, y = regression_data(1, *shape)
    X[:, 1] = 2 * X[:, 0]
    fit = rs.fit(half_squared(), X, y)
    assert (fit.status, fit.solver) == ("optimal", "closed_form")
    np.testing.assert_allclose(fit.coef, np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-12)[0], atol=1e-10)


@pytest.mark.parametrize(("rows", "mean"), [(500, 1e3), (500, 1e6), (100_000, 0), (100_000, 1e3)])
def test_dummies_and_sums_of_columns_are_seen_to_be_dependent(rows, mean):
    rng = np.random.default_rng(0)
    numbers, dummies = rng.normal(size=(rows, 3)) + mean, np.eye(4)[rng.integers(4, size=rows)]
    y = numbers[:, 0] - mean + dummies[:, 1] + rng.normal(size=rows)
    redundant = rs.fit(half_squared(), np.column_stack([numbers, numbers[:, 0] + numbers[:, 1], dummies]), y)
    independent = np.column_stack([numbers - mean, dummies])
    assert (redundant.status, redundant.solver) == ("optimal", "closed_form")
    assert redundant.objective == pytest.approx(np.linalg.lstsq(independent, y)[1][0] / rows / 2, rel=1e-9)
    assert np.abs(redundant.coef).max() < 2


def test_columns_that_round_off_cannot_tell_apart_are_not_called_optimal():
    x = np.linspace(0, 1, 60)[:, None]
    y = np.random.default_rng(0).standard_normal(60)
    with pytest.warns(rs.FitWarning, match="nearly dependent"):
        fit = rs.fit(half_squared(model={"type": "polynomial", "degree": 30}), x, y)
    best = np.polynomial.Chebyshev.fit(x[:, 0], y, 30)
    assert fit.status == "stopped"
    assert fit.certificate.lower_bound <= np.mean((y - best(x[:, 0])) ** 2) / 2


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_polynomial_columns_come_lowest_first(form):
    X = np.random.default_rng(0).standard_normal((30, 2))
    a, b = X.T
    fit = rs.fit(half_squared(model={"type": "polynomial", "degree": 3}), form(X), 1 + 2 * b + 3 * a * b - a * b * b)
    assert list(fit.names) == ["x0", "x1", "x0^2", "x0*x1", "x1^2", "x0^3", "x0^2*x1", "x0*x1^2", "x1^3"]
    np.testing.assert_allclose([fit.intercept, *fit.coef], [1, 0, 2, 0, 3, 0, 0, 0, -1, 0], atol=1e-12)
    assert fit.status == "optimal"


def test_a_column_that_only_ties_stays_at_zero():
    fit = rs.fit(half_squared(rs.Lasso(0.5), intercept=False), [[1, 1, 1], [0, 1, 2]], [3, 0])
    assert fit.coef.tolist() == [pytest.approx(2), 0, 0]


def test_inputs_are_never_modified():
    X, y = regression_data(0)
    weights = np.ones(len(y))
    for array in (X, y, weights):
        array.flags.writeable = False
    for solver in SOLVERS:
        assert rs.fit(half_squared(rs.Lasso(0.1), standardize=True), X, y, weights, solver=solver).status == "optimal"


@pytest.mark.parametrize(
    ("spec", "keywords", "message"),
    [
        (half_squared(rs.Lasso(1)), {"solver": "closed_form"}, r"closed_form needs .* penalty\[0\] \(lasso\). Try"),
        (half_squared(rs.Lasso(1)), {"solver": "clarable"}, "Did you mean 'clarabel'"),
        (half_squared(rs.Lasso(1, factors=[1, 2, 3])), {}, r"penalty\[0\] \(lasso\): factors has 3 values"),
        (half_squared(rs.Lasso(1, factors={"x7": 0})), {}, "there is no column 'x7'"),
        (half_squared(constraints=[rs.Bounds(lower=1), rs.Bounds(upper=0)]), {}, "infeasible: 'x0'"),
        (half_squared(), {"tolerance": -1}, "tolerance"),
    ],
)
def test_errors_name_the_cause(spec, keywords, message):
    with pytest.raises(rs.Error, match=message):
        rs.fit(spec, E_X, E_Y, **keywords)


@every_form
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_cell_is_named(form, bad):
    X = E_X.copy()
    X[2, 1] = bad
    with pytest.raises(rs.DataError, match="row 2"):
        rs.fit(half_squared(rs.Lasso(1)), form(X), E_Y)

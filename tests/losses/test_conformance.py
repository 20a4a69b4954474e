"""Every catalogued loss against its formula in the manual, and its methods against each other."""

import cvxpy as cp
import numpy as np
import pytest
from reference import minimise
from scipy.optimize import minimize
from scipy.special import logsumexp, xlogy

import rlsspec as rs
from rlsspec.terms.catalogue import CATALOGUE, is_built_in

FIELDS = {"huber": {"delta": 0.7}, "quantile": {"tau": 0.8}, "epsilon_insensitive": {"epsilon": 0.4}}
FORMULAS = {
    "squared": lambda y, f, s: s * (y - f) ** 2,
    "half_squared": lambda y, f, s: s * (y - f) ** 2 / 2,
    "root_mean_squared": lambda y, f, s: np.sqrt((s * (y - f) ** 2).sum(axis=0)),
    "absolute": lambda y, f, s: s * abs(y - f),
    "huber": lambda y, f, s: s * np.where(abs(y - f) < 0.7, (y - f) ** 2 / 2, 0.7 * (abs(y - f) - 0.35)),
    "quantile": lambda y, f, s: s * np.maximum(0.8 * (y - f), -0.2 * (y - f)),
    "epsilon_insensitive": lambda y, f, s: s * np.maximum(0, abs(y - f) - 0.4),
    "hinge": lambda y, f, s: s * np.maximum(0, 1 - y * f),
    "squared_hinge": lambda y, f, s: s * np.maximum(0, 1 - y * f) ** 2,
    "logistic": lambda y, f, s: s * np.log(1 + np.exp(-y * f)),
    "multinomial": lambda y, f, s: s[:, 0] * (logsumexp(f, axis=1) - (f * (y > 0)).sum(axis=1)),
    "poisson": lambda y, f, s: s * (np.exp(f) - y * f - y + xlogy(y, y)),
    "none": lambda y, f, s: 0 * f,
}
BUILT_IN = [name for name, loss in CATALOGUE["loss"].items() if is_built_in(loss)]
each_loss = pytest.mark.parametrize("name", BUILT_IN)


def make(name):
    return CATALOGUE["loss"][name](**FIELDS.get(name, {}))


def bound(name):
    """The loss on nine rows, one of them unlabelled, with weights and an offset."""
    rng, loss = np.random.default_rng(1), make(name)
    y = 2 * np.eye(3)[np.arange(9) % 3] - 1 if loss.classifies else rng.poisson(1.2, (9, 3)).astype(float)
    weights, offset = rng.uniform(0.2, 2, (9, 1)), rng.normal(size=(9, 1))
    y[4] = weights[4] = 0
    return loss.bind(y, weights, offset), rng.normal(size=y.shape), (y, weights, offset)


def can(*abilities):
    return pytest.mark.parametrize("name", [n for n in BUILT_IN if all(map(bound(n)[0].can, abilities))])


def formula(name):
    """A loss that is not written out above is held to its CVXPY form."""
    return FORMULAS.get(name, lambda y, f, s: s * make(name).cvxpy(y, cp.Constant(f)).value)


@each_loss
def test_passes_the_checks_that_users_losses_get(name):
    report = rs.check_loss(make(name))
    assert report.ok, report


@each_loss
def test_values_and_cvxpy_forms_equal_the_formula(name):
    function, z, (y, weights, offset) = bound(name)
    expected = formula(name)(y, z + offset, weights).sum()
    form = function.cvxpy(cp.Constant(z / 3), np.full((1, 1), 3.0))
    assert function.value(z) == pytest.approx(expected, rel=1e-12)
    assert form.weight * form.expression.value == pytest.approx(expected, rel=1e-12)
    assert make(name).value(y[:4], z[:4]) == pytest.approx(make(name).cvxpy(y[:4], cp.Constant(z[:4])).value)


@each_loss
def test_slopes_match_differences(name):
    function, z, _ = bound(name)
    for step in 1e-6 * np.random.default_rng(2).normal(size=(4, *z.shape)):
        change = (function.value(z + step) - function.value(z - step)) / 2
        assert np.vdot(function.subgradient(z), step) == pytest.approx(change, abs=1e-12)


@can("curvature")
def test_curvature_matches_or_bounds_differences(name):
    function, z, (_, weights, _) = bound(name)
    curvature, largest = function.curvature(z), make(name).largest_curvature
    for step in np.random.default_rng(2).normal(size=(4, *z.shape)):
        change = (function.gradient(z + 1e-6 * step) - function.gradient(z - 1e-6 * step)) / 2e-6
        if function.elementwise:
            assert curvature * step == pytest.approx(change, abs=1e-7)
        assert ((change * step).sum(axis=1) <= (curvature * step**2).sum(axis=1) + 1e-7).all()
    assert largest is None or (curvature <= largest * weights).all()


@can("prox")
@pytest.mark.parametrize("step", [0.3, 20.0])
def test_prox_is_the_minimiser(name, step):
    function, v, _ = bound(name)
    z = cp.Variable(v.shape)
    form = function.cvxpy(z, np.ones((1, 1)))
    minimise(cp.sum_squares(z - v) / 2 + step * form.weight * form.expression)
    x = function.prox(v, step)
    assert x == pytest.approx(z.value, abs=1e-4)
    u = function.clip_dual((v - x) / step)
    assert function.value(x) + function.conjugate(u) == pytest.approx(np.vdot(u, x), abs=1e-11)


@each_loss
def test_fenchel_young(name):
    function, z, _ = bound(name)
    u = function.subgradient(z)
    assert function.dual_limit(u) == pytest.approx(1)
    assert function.value(z) + function.conjugate(u) == pytest.approx(np.vdot(u, z), abs=1e-11)
    for wild in 5 * np.random.default_rng(3).normal(size=(5, *z.shape)):
        for u in (function.clip_dual(wild), function.dual_limit(wild) * wild):
            for far in (z, 10 * wild):
                assert function.value(far) + function.conjugate(u) >= np.vdot(u, far) - 1e-9


@pytest.mark.parametrize("name", ["logistic", "multinomial"])
def test_huge_margins_neither_overflow_nor_lose_digits(name):
    y, loss = np.array([[1.0, -1.0]]), make(name)
    assert loss.value(y, -1e300 * y).sum() == pytest.approx(2e300)
    assert loss.value(y, 100 * y).sum() == pytest.approx(
        2 * np.exp(-100) if name == "logistic" else np.exp(-200), abs=0
    )
    assert loss.probabilities(np.array([[-2000.0, -2000 + np.log(3), -1e9]]))[0] == pytest.approx([0.25, 0.75, 0])


def test_a_multinomial_dual_whose_rows_do_not_sum_to_zero_gives_no_bound():
    function, z, _ = bound("multinomial")
    assert function.dual_limit(function.gradient(z) * [1, 1, 1 - 1e-9]) == 0


def data(name):
    rng = np.random.default_rng(4)
    X = rng.normal(size=(24, 3))
    f = X[:, 0] + rng.normal(size=24)
    return X, np.digitize(f, [-0.5, 0.6]) if make(name).classifies else rng.poisson(np.exp(f / 2)).astype(float)


@each_loss
def test_weights_equal_repeated_and_removed_rows(name):
    X, y = data(name)
    counts, spec = np.arange(24) % 3, rs.Spec(loss=make(name), penalty=rs.Ridge(0.05), standardize=True)
    weighted = rs.fit(spec, X, y, sample_weight=counts)
    repeated = rs.fit(spec, X.repeat(counts, axis=0), y.repeat(counts))
    assert weighted.status == repeated.status == "optimal"
    assert weighted.objective == pytest.approx(repeated.objective, rel=1e-8)
    assert weighted.coef == pytest.approx(repeated.coef, abs=1e-4)


@each_loss
def test_intercept_only_optimum(name):
    X, y = data(name)
    coded = 2 * np.eye(3)[y] - 1 if make(name).classifies else y[:, None]
    weights = np.full((24, 1), 1 / 24)
    best = minimize(
        lambda b: formula(name)(coded, b + 0 * coded, weights).sum(),
        np.full(coded.shape[1], 0.1),
        method="Nelder-Mead",
        options={"xatol": 1e-9, "fatol": 1e-12},
    )
    fit = rs.fit(rs.Spec(loss=make(name), penalty=rs.Lasso(100)), X, y)
    assert fit.objective == pytest.approx(best.fun, rel=1e-7)
    assert abs(fit.coef).max() < 1e-10


@pytest.mark.parametrize("name", ["root_mean_squared", "absolute", "huber", "quantile", "poisson"])
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_cvxpy_forms_survive_extreme_units(name, scale):
    X, y = data(name)
    spec = rs.Spec(loss=make(name), penalty=rs.Lasso(0.02 * scale if name == "poisson" else 0.02))
    assert rs.fit(spec, X, scale * y, solver="cvxpy").status == "optimal"

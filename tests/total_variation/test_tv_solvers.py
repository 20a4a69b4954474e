import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hostile import attempt
from published import data_file
from reference import minimise, regression_data
from sklearn.isotonic import isotonic_regression

import rlsspec as rs

EDGES = np.random.default_rng(0).integers(58, size=(110, 2))
MATRIX = np.random.default_rng(1).standard_normal((30, 60)) * (np.random.default_rng(2).random((30, 60)) < 0.1)


def on_grid(w, shape, order=1):
    cells = np.arange(60).reshape(shape)
    lines = [line for axis, side in enumerate(shape) for line in np.moveaxis(cells, axis, -1).reshape(-1, side)]
    return cp.norm1(np.vstack([np.diff(np.eye(60)[line], order, axis=0) for line in lines]) @ w)


def isotropic(w):
    image = cp.reshape(w, (6, 10), order="C")
    down, across = cp.vstack([cp.diff(image), np.zeros((1, 10))]), cp.hstack([cp.diff(image, axis=1), np.zeros((6, 1))])
    return cp.sum(cp.norm(cp.vstack([cp.vec(down, order="C"), cp.vec(across, order="C")]), axis=0))


PENALTIES = {
    "chain": (rs.TV, {}, lambda w: cp.norm1(cp.diff(w))),
    "linear": (rs.TV, {"order": 2}, lambda w: cp.norm1(cp.diff(w, 2))),
    "cubic": (rs.TV, {"order": 4}, lambda w: cp.norm1(cp.diff(w, 4))),
    "image": (rs.TV, {"shape": (6, 10)}, lambda w: on_grid(w, (6, 10))),
    "volume": (rs.TV, {"shape": (3, 4, 5)}, lambda w: on_grid(w, (3, 4, 5))),
    "planes": (rs.TV, {"shape": (6, 10), "order": 2}, lambda w: on_grid(w, (6, 10), 2)),
    "isotropic": (rs.TV, {"shape": (6, 10), "isotropic": True}, isotropic),
    "graph": (rs.TV, {"edges": EDGES}, lambda w: cp.norm1(w[EDGES[:, 0]] - w[EDGES[:, 1]])),
    "matrix": (rs.GeneralizedLasso, {"matrix": MATRIX}, lambda w: cp.norm1(MATRIX @ w)),
}
FAST = ("taut_string", "interior_point", "fused_blocks", "dual_gradient")


def signal(seed, n=60):
    rng = np.random.default_rng(seed)
    return np.repeat(rng.standard_normal(6), n // 6) + 0.4 * rng.standard_normal(n)


def denoising(*penalty, constraints=()):
    return rs.Spec(model="signal", loss="half_squared", penalty=list(penalty), constraints=list(constraints))


def assert_fast_and_optimal(fit, best):
    assert (fit.status, fit.certificate.evidence) == ("optimal", "checked") and fit.solver in FAST
    assert fit.objective == pytest.approx(best, rel=1e-7)
    assert fit.certificate.lower_bound <= best * (1 + 1e-8)


@pytest.mark.parametrize("rows", ["plain", "weights", "gaps"])
@pytest.mark.parametrize("kind", PENALTIES)
def test_denoising_at_any_scale(kind, rows):
    (term, fields, formula), y, w = PENALTIES[kind], signal(1), cp.Variable(60)
    weights = None if rows == "plain" else np.random.default_rng(2).uniform(0.2, 3, 60)
    s, given = np.ones(60) if weights is None else weights.copy(), y.copy()
    if rows == "gaps":
        holes = [0, 1, 17, 18, 19, 27, 40, 59]
        s[holes], given[holes] = 0, np.nan
    best = minimise(s / s.sum() @ cp.square(y - w) / 2 + 0.005 * formula(w))
    for scale in (1, 1e-9, 1e9):
        fit = rs.fit(denoising(term(0.005 * scale, **fields)), None, scale * given, sample_weight=weights)
        assert_fast_and_optimal(fit, best * scale**2)


@pytest.mark.parametrize("kind", PENALTIES)
def test_paths_over_several_targets_match_single_fits(kind):
    term, fields, _ = PENALTIES[kind]
    y, lambdas = np.column_stack([signal(3), 5 * signal(4), np.full(60, 0.1)]), [30, 0.03, 0.01, 1e-5]
    path = rs.fit_path(denoising(term("auto", **fields)), None, y, lambdas=lambdas)
    for place, lam in enumerate(lambdas):
        singles = [rs.fit(denoising(term(lam, **fields)), None, column) for column in y.T]
        assert_fast_and_optimal(path[place], sum(fit.objective for fit in singles))


@pytest.mark.parametrize(("kind", "weighted"), [("chain", False), ("chain", True), ("image", False), ("graph", False)])
def test_denoising_with_a_lasso_a_ridge_and_bounds(kind, weighted):
    (term, fields, formula), y, w = PENALTIES[kind], signal(5), cp.Variable(60)
    s = np.random.default_rng(6).uniform(0.2, 3, 60) if weighted else np.ones(60)
    objective = (
        s / s.sum() @ cp.square(y - w) / 2 + 0.003 * formula(w) + 0.004 * cp.norm1(w) + 0.001 * cp.sum_squares(w)
    )
    best = minimise(objective, [w >= -0.5, w <= 0.3])
    spec = denoising(term(0.003, **fields), rs.Lasso(0.004), rs.Ridge(0.001), constraints=[rs.Bounds(-0.5, 0.3)])
    fit = rs.fit(spec, None, y, sample_weight=s if weighted else None)
    assert_fast_and_optimal(fit, best)
    assert np.array_equal(fit.coef == 0, abs(w.value) < 1e-6)


@pytest.mark.parametrize("kind", ["chain", "linear", "cubic", "image", "graph"])
def test_pieces_are_exactly_flat(kind):
    (term, fields, formula), y, w = PENALTIES[kind], signal(7), cp.Variable(60)
    minimise(cp.sum_squares(y - w) / 120 + 0.004 * formula(w))
    coef = rs.fit(denoising(term(0.004, **fields)), None, y).coef
    ours, theirs = (formula(cp.Constant(values)).args[0].value for values in (coef, w.value))
    assert np.array_equal(ours == 0, abs(theirs) < 1e-7)


@pytest.mark.parametrize("increasing", [True, False])
def test_isotonic_regression(increasing):
    y, s = signal(8) + np.linspace(0, 3 if increasing else -3, 60), np.random.default_rng(9).uniform(0.1, 2, 60)
    y[[0, 30, 31]] = np.nan
    seen = ~np.isnan(y)
    fit = rs.fit(denoising(constraints=[rs.Monotone(increasing)]), None, y, sample_weight=s)
    assert (fit.status, fit.solver) == ("optimal", "taut_string")
    assert np.allclose(fit.coef[seen], isotonic_regression(y[seen], sample_weight=s[seen], increasing=increasing))


def test_a_smooth_ramp_is_the_taut_strings_worst_case():
    y, lam = np.sqrt(np.arange(200_000) / 200_000), 0.01
    fit = rs.fit(denoising(rs.TV(lam)), None, y)
    assert (fit.status, fit.solver) == ("optimal", "taut_string")
    assert np.allclose(fit.coef, np.clip(y, fit.coef[0], fit.coef[-1]), atol=1e-9)
    assert np.maximum(fit.coef[0] - y, 0).mean() == pytest.approx(lam)


@pytest.mark.parametrize(("order", "lam"), [(2, 10), (3, 1e5), (3, 1e15)])
def test_long_trends_with_a_large_lambda(order, lam):
    x = np.linspace(0, 12, 100_000)
    y = np.sin(x) + 0.3 * np.random.default_rng(10).standard_normal(len(x))
    fit = rs.fit(denoising(rs.TV(lam, order=order)), None, y)
    assert (fit.status, fit.solver) == ("optimal", "interior_point")
    knots = np.count_nonzero(np.diff(fit.coef, order))
    if lam == 1e15:
        assert knots == 0 and np.allclose(fit.coef, np.polyval(np.polyfit(x, y, 2), x), atol=1e-5)
    else:
        assert 0 < knots < 200 and abs(fit.coef - np.sin(x))[10_000:-10_000].max() < 0.15


def test_a_grid_large_enough_for_two_threads():
    column = signal(11, 132)
    image = rs.fit(denoising(rs.TV(1 / 132**2, shape=(132, 132))), None, np.tile(column, 132))
    assert (image.status, image.solver) == ("optimal", "taut_string")
    assert np.allclose(image.coef.reshape(132, 132), rs.fit(denoising(rs.TV(1 / 132)), None, column).coef)


def test_copy_numbers_of_a_tumour():
    y = pd.read_csv(data_file("cgh_gbm29.csv"))["GBM29"].to_numpy()
    w = cp.Variable(len(y))
    best = minimise(cp.sum_squares(y - w) / (2 * len(y)) + 0.01 * cp.norm1(cp.diff(w)) + 0.002 * cp.norm1(w))
    assert_fast_and_optimal(rs.fit(denoising(rs.TV(0.01), rs.Lasso(0.002)), None, y), best)


@pytest.mark.parametrize("stored", ["dense", "sparse"])
@pytest.mark.parametrize("extra", ["nothing", "lasso", "factors", "ridge", "bounds", "monotone"])
@pytest.mark.parametrize("loss", ["half_squared", "logistic"])
def test_fused_lasso(loss, extra, stored):
    from scipy import sparse

    X, y = regression_data(12, n=30, p=45)
    s, w, b = np.random.default_rng(13).uniform(0.2, 2, 30), cp.Variable(45), cp.Variable()
    factors = np.r_[0, np.linspace(0.5, 2, 44)]
    y = y if loss == "half_squared" else np.sign(y - np.median(y))
    losses = cp.square(y - X @ w - b) / 2 if loss == "half_squared" else cp.logistic(-cp.multiply(y, X @ w + b))
    tv, variation = rs.TV(0.05), 0.05 * cp.norm1(cp.diff(w))
    penalty, formula, constraints, limits = {
        "nothing": ([tv], variation, [], []),
        "lasso": ([tv, rs.Lasso(0.03)], variation + 0.03 * cp.norm1(w), [], []),
        "factors": ([tv, rs.Lasso(0.03, factors)], variation + 0.03 * factors @ cp.abs(w), [], []),
        "ridge": ([tv, rs.Ridge(0.1, factors)], variation + 0.1 * factors @ cp.square(w), [], []),
        "bounds": ([tv], variation, [rs.Bounds(0, 0.2)], [w >= 0, w <= 0.2]),
        "monotone": ([rs.Lasso(0.03)], 0.03 * cp.norm1(w), [rs.Monotone()], [cp.diff(w) >= 0]),
    }[extra]
    best = minimise(s / s.sum() @ losses + formula, limits)
    spec = rs.Spec(loss=loss, penalty=penalty, constraints=constraints)
    fit = rs.fit(spec, X if stored == "dense" else sparse.csr_array(X), y, sample_weight=s, solver="fused_blocks")
    assert_fast_and_optimal(fit, best)
    assert np.array_equal(np.diff(fit.coef) == 0, abs(np.diff(w.value)) < 1e-6)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_fused_path_at_any_scale(scale):
    X, y = regression_data(14, n=30, p=45, targets=2)
    spec, lambdas = rs.Spec(loss="half_squared", penalty=rs.TV("auto")), np.geomspace(10, 1e-3, 12)
    path, w, b = rs.fit_path(spec, X / scale, y * scale, lambdas=lambdas), cp.Variable((45, 2)), cp.Variable((1, 2))
    for place in (0, 6, 11):
        objective = cp.sum_squares(y - X @ w - np.ones((30, 1)) @ b) / 60 + lambdas[place] * cp.sum(cp.abs(cp.diff(w)))
        assert_fast_and_optimal(path[place], minimise(objective) * scale**2)


def test_counts_as_a_signal():
    y, w = np.random.default_rng(15).poisson(np.repeat([1, 30, 4], 20)).astype(float), cp.Variable(60)
    constant = np.mean(y * np.log(np.maximum(y, 1)) - y)
    best = minimise(cp.sum(cp.exp(w) - cp.multiply(y, w)) / 60 + constant + 0.05 * cp.norm1(cp.diff(w)))
    assert_fast_and_optimal(rs.fit(rs.Spec(model="signal", loss="poisson", penalty=rs.TV(0.05)), None, y), best)


@pytest.mark.parametrize("kind", ["cubic", "image", "isotropic", "graph"])
@pytest.mark.parametrize("limit", [{"max_iterations": 1}, {"time_limit": 1e-6}])
def test_a_limit_leaves_a_true_bound(kind, limit):
    term, fields, _ = PENALTIES[kind]
    spec, y = denoising(term(0.005, **fields)), signal(16)
    best = rs.fit(spec, None, y)
    with pytest.warns(rs.FitWarning):
        fit = rs.fit(spec, None, y, solver=best.solver, **limit)
    assert fit.status == "stopped" and fit.certificate.lower_bound <= best.objective <= fit.objective


@pytest.mark.parametrize("seed", range(8))
def test_tied_pixels_with_gaps_and_a_faint_penalty(seed):
    rng = np.random.default_rng(seed)
    y = np.where(rng.random(60) < 0.7, np.nan, rng.integers(3, size=60))
    seen, w = np.flatnonzero(~np.isnan(y)), cp.Variable(60)
    best = minimise(1e4 * cp.sum_squares(y[seen] - w[seen]) / (2 * len(seen)) + on_grid(w, (6, 10))) / 1e4
    assert_fast_and_optimal(rs.fit(denoising(rs.TV(1e-4, shape=(6, 10))), None, y), best)


@pytest.mark.parametrize("isotropic", [False, True])
def test_a_tolerance_below_round_off_still_gives_an_answer(isotropic):
    spec = {"model": "signal", "penalty": {"type": "tv", "lambda": 0.01, "shape": [6, 6], "isotropic": isotropic}}
    y = np.random.default_rng(0).standard_normal(36)
    fit = attempt(rs.fit, {"loss": "squared", **spec}, None, y, solver="interior_point", tolerance=1e-17)
    assert fit.certificate.relative_gap < 1e-8

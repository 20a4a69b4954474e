"""The kernels, their defaults, and what a fit does afterwards."""

import cvxpy as cp
import numpy as np
import pytest
from kernels.textbook import gaussian, laprls, minimum, root, sample
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import rlsspec as rs

X, Y = sample()
NEW = sample(7, seed=1)[0]
KERNELS = [
    ({"kernel": "linear"}, lambda A, B: A @ B.T),
    ({"kernel": "polynomial"}, lambda A, B: (A @ B.T + 1) ** 2),
    ({"kernel": "polynomial", "gamma": 0.3, "coef0": 0, "degree": 3}, lambda A, B: (0.3 * A @ B.T) ** 3),
    ({"gamma": 0.5}, gaussian),
    ({"gamma": 40}, lambda A, B: gaussian(A, B, 40)),
    ({}, lambda A, B: gaussian(A, B, 1 / (3 * X.var()))),
    ({"kernel": "exponential", "gamma": 0.7}, lambda A, B: np.exp(-0.7 * cdist(A, B))),
    ({"kernel": gaussian}, gaussian),
]


def ridge(lam=0.01, intercept=True, standardize=False, more=(), loss="squared", **model):
    return rs.Spec(loss, [rs.Ridge(lam), *more], model=rs.Kernel(**model), intercept=intercept, standardize=standardize)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("model", "kernel"), KERNELS)
def test_kernel_ridge_is_the_textbook_formula(model, kernel, intercept):
    fit = rs.fit(ridge(intercept=intercept, **model), X, Y)
    w, b = laprls(kernel(X, X), Y, 0.01, intercept=intercept)
    assert (fit.status, fit.solver) == ("optimal", "closed_form")
    assert_allclose(fit.coef, w, atol=1e-9)
    assert_allclose(fit.predict(NEW), kernel(NEW, X) @ w + b, atol=1e-9)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("kernel", ["linear", "polynomial", "gaussian", "exponential"])
def test_sparse_rows_fit_save_and_predict_as_dense_ones(kernel, standardize, tmp_path):
    wide = sparse.random_array((40, 150), density=0.1, rng=0)
    spec = ridge(kernel=kernel, standardize=standardize)
    fit, expected = rs.fit(spec, wide, Y), rs.fit(spec, wide.toarray(), Y)
    fit.save(tmp_path / "fit")
    for rows in (wide, wide.toarray()):
        for each in (fit, expected, rs.load_fit(tmp_path / "fit")):
            assert_allclose(each.predict(rows), expected.predict(wide.toarray()), atol=1e-9)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("kernel", ["gaussian", "polynomial"])
def test_standardize_gives_the_kernel_standardised_inputs(kernel, intercept):
    raw = X * [1, 100, 0.01] + [5, -30, 0]
    mean = raw.mean(axis=0) * intercept
    scaled = (raw - mean) / np.sqrt(((raw - mean) ** 2).mean(axis=0))
    fit = rs.fit(ridge(kernel=kernel, standardize=True, intercept=intercept), raw, Y)
    assert_allclose(fit.predict(raw), rs.fit(ridge(kernel=kernel, intercept=intercept), scaled, Y).predict(scaled))


@pytest.mark.parametrize("kernel", ["gaussian", "exponential"])
def test_distances_survive_a_huge_offset_and_an_outlier(kernel):
    far = np.round(X * 64) / 64
    far[0] += 1e7
    distances = cdist(far, far) ** (2 if kernel == "gaussian" else 1)
    fit = rs.fit(ridge(kernel=kernel, gamma=0.5), far + 2.0**31, Y)
    assert_allclose(fit.coef, laprls(np.exp(-0.5 * distances), Y, 0.01)[0], atol=1e-7)


@pytest.mark.parametrize("standardize", [False, True])
def test_weights_are_repeats_and_every_row_keeps_a_coefficient(standardize):
    counts = np.arange(40) % 3
    spec = ridge(standardize=standardize)
    fit, repeated = rs.fit(spec, X, Y, counts), rs.fit(spec, X.repeat(counts, axis=0), Y.repeat(counts))
    assert fit.coef.shape == (len(fit.names),) == (40,)
    assert_array_equal(fit.coef == 0, counts == 0)
    assert fit.objective == pytest.approx(repeated.objective)
    assert_allclose(fit.predict(NEW), repeated.predict(NEW))


def test_a_precomputed_kernel_follows_the_rows_that_count(tmp_path):
    counts = np.arange(40) % 3
    fit = rs.fit(ridge(kernel="precomputed"), gaussian(X, X), Y, counts)
    fit.save(tmp_path / "fit")
    expected = rs.fit(ridge(gamma=0.5), X, Y, counts).predict(NEW)
    assert_allclose(rs.load_fit(tmp_path / "fit").predict(gaussian(NEW, X)), expected)


def test_a_gram_matrix_rounded_to_single_precision_is_accepted():
    rows, y = sample(200, 2)
    rounded = gaussian(rows, rows).astype(np.float32)
    assert np.linalg.eigvalsh(rounded.astype(float))[0] < -1e-8
    fit = rs.fit(ridge(kernel="precomputed"), rounded, y)
    assert fit.status == "optimal"
    assert fit.objective == pytest.approx(rs.fit(ridge(gamma=0.5), rows, y).objective, rel=1e-5)


@pytest.mark.parametrize(
    ("model", "rows", "words"),
    [
        ({"kernel": "precomputed"}, [[1, 2], [2, 1]], "eigenvalue -1 "),
        ({"kernel": "precomputed"}, [[1, 0.5], [0, 1]], "not symmetric"),
        ({"kernel": "precomputed"}, [[1, 0, 0], [0, 1, 0]], "square"),
        ({"kernel": "precomputed"}, [[1, 0], [0, np.nan]], "row 1"),
        ({"kernel": "polynomial", "coef0": -1, "degree": 1}, [[0], [0.5]], "eigenvalue"),
        ({"kernel": "polynomial", "degree": 50}, [[1e9], [1]], "overflow"),
        ({"kernel": lambda A, B: -A @ B.T}, [[1], [2]], "eigenvalue -5 "),
        ({"kernel": lambda A, B: 1.0}, [[1], [2]], "shape"),
        ({"kernel": lambda A: A}, [[1], [2]], "TypeError"),
        ({"kernel": "rbf"}, [[1], [2]], "gaussian"),
        ({"degree": 3}, [[1], [2]], "no meaning for the gaussian"),
    ],
)
def test_bad_kernels_are_refused(model, rows, words):
    with pytest.raises(rs.Error, match=words):
        rs.fit(ridge(**model), np.array(rows), [0.0, 1.0])


def test_a_saved_fit_holds_only_its_support_vectors(tmp_path):
    fit = rs.fit(ridge(1e-4, loss="squared_hinge", standardize=True), X, X[:, 0] > 0)
    fit.save(tmp_path / "fit")
    loaded = rs.load_fit(tmp_path / "fit")
    assert len(loaded.features.kernel.centres) == np.count_nonzero(fit.coef) < 30
    assert_array_equal(loaded.decision_function(NEW), fit.decision_function(NEW))
    assert list(loaded.names) == list(fit.names)
    with pytest.raises(rs.SpecError, match="kernel function"):
        rs.fit(ridge(kernel=gaussian), X, Y).save(tmp_path / "other")


def test_a_fit_does_not_share_the_callers_rows():
    rows = X.copy()
    fit = rs.fit(ridge(), rows, Y)
    before, rows[:] = fit.predict(NEW), 0
    assert_array_equal(fit.predict(NEW), before)


@pytest.mark.parametrize("lam", [0, 0.01])
def test_terms_on_the_coefficients_see_the_columns_of_the_kernel(lam):
    K = gaussian(X, X)
    fit = rs.fit(ridge(lam, gamma=0.5, more=[rs.Lasso(0.02)]), X, Y)
    value, outputs = minimum(K, Y, "squared", lambda w: lam * cp.sum_squares(root(K).T @ w) + 0.02 * cp.norm1(w))
    assert fit.status == "optimal"
    assert fit.objective == pytest.approx(value, rel=1e-7)
    assert_allclose(fit.predict(X), outputs, atol=1e-4)


def test_factors_count_the_rows_of_weight_zero_too():
    weights, factors = np.arange(40) % 2, 1 + np.arange(40) / 10
    fit = rs.fit(ridge(gamma=0.5, more=[rs.Lasso(0.01, factors)]), X, Y, weights)
    kept = rs.fit(ridge(gamma=0.5, more=[rs.Lasso(0.01, factors[1::2])]), X[1::2], Y[1::2])
    assert_allclose(fit.coef[1::2], kept.coef, atol=1e-8)


def test_a_plain_tikhonov_is_the_kernels_ridge_and_factors_by_row_are_refused():
    assert_allclose(
        rs.fit(rs.Spec("squared", rs.Tikhonov(0.005, factors=2), model="kernel"), X, Y).coef, rs.fit(ridge(), X, Y).coef
    )
    with pytest.raises(rs.SpecError, match="one factor"):
        rs.fit(rs.Spec("squared", rs.Ridge(1, np.arange(40)), model="kernel"), X, Y)


def test_a_nystrom_model_is_optimal_on_its_own_rows_and_says_what_it_is():
    fit = rs.fit(ridge(gamma=0.5, rank=12), X, Y)
    centres = X[fit.coef != 0]
    value, outputs = minimum(
        gaussian(X, centres), Y, "squared", lambda w: 0.01 * cp.sum_squares(root(gaussian(centres, centres)).T @ w)
    )
    assert (fit.status, fit.coef.shape, len(centres)) == ("optimal", (40,), 12)
    assert fit.objective == pytest.approx(value, rel=1e-7)
    assert_allclose(fit.predict(X), outputs, atol=1e-5)
    assert "Nyström" in fit.details["approximation"]
    assert "Nyström" in repr(fit)
    assert "approximation" not in rs.fit(ridge(rank=40), X, Y).details


def test_too_many_rows_are_refused_with_the_size_and_the_way_out():
    with pytest.raises(rs.SpecError, match=r"200,000 × 200,000.*320\.0 GB.*rank: 500"):
        rs.fit(ridge(), np.zeros((200_000, 1)), np.zeros(200_000))


@pytest.mark.parametrize("model", [{"kernel": "linear"}, {"kernel": "linear", "rank": 2}, {}])
def test_rows_that_are_all_zero_leave_the_intercept(model):
    fit = rs.fit(ridge(**model), np.zeros((5, 2)), np.arange(5.0))
    assert fit.status == "optimal"
    assert_allclose(fit.predict(np.zeros((1, 2))), 2.0)

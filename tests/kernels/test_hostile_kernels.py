"""A slice of the survey of precomputed and callable kernels, and the faults that it found."""

import numpy as np
import pytest
from kernels.hostile_kernels import survey
from kernels.textbook import gaussian, sample

import rlsspec as rs

X, Y = sample(60, 2)


def fit(kernel, rows, y=Y):
    return rs.fit(rs.Spec("absolute", rs.Ridge(0.01), model=rs.Kernel(kernel)), rows, y, time_limit=10)


def test_nearly_every_valid_kernel_is_certified():
    statuses = [result.status for _, result in map(survey, range(120)) if isinstance(result, rs.Fit)]
    assert statuses.count("optimal") >= max(70, len(statuses) - 3)


@pytest.mark.parametrize(("corner", "words"), [([[1, 2], [2, 1]], "eigenvalue -1 "), ([[1, 0.5], [0, 1]], "symmetric")])
def test_large_rows_do_not_excuse_a_flaw_in_small_ones(corner, words):
    K = np.diag([0, 0, 1e9])
    K[:2, :2] = corner
    with pytest.raises(rs.DataError, match=words):
        fit("precomputed", K, Y[:3])


def test_a_kernel_centred_in_single_precision_is_mended_and_the_fit_says_so():
    rows = np.vstack([X[1:], X[1:].mean(axis=0)]).astype(np.float32) + 1  # the last row's diagonal is all round-off
    K = rows @ rows.T
    mended = fit("precomputed", K - K.mean(axis=0) - K.mean(axis=1)[:, None] + K.mean())
    assert mended.objective == pytest.approx(fit("linear", rows).objective, rel=1e-4)
    assert "negative eigenvalues" in repr(mended)
    assert "approximation" not in fit("precomputed", X @ X.T).details


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (lambda A, B: -1e200 * gaussian(A, B), "overflow"),
        (lambda A, B: 1e200 * (gaussian(A, B) < 0.9), "overflow"),
        (lambda A, B: gaussian(A, B) * (1 + 1j), "complex"),
        (lambda A, B: gaussian(A, B, 1 / B.var()), "which other rows"),
        (lambda A, B: gaussian(A, A), "shape"),
    ],
)
def test_bad_functions_are_refused(kernel, words):
    with pytest.raises(rs.Error, match=words):
        fit(kernel, X)


def test_a_prediction_that_overflows_is_refused():
    with pytest.raises(rs.DataError, match="row 1: the kernel's values overflow"):
        fit("polynomial", X).predict([[0, 0], [1e200, 1e200]])

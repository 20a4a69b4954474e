"""A signal in the last digits of two columns is either fitted, or the fit is not called optimal."""

import warnings

import numpy as np
import pytest
from scipy import sparse

import rlsspec as rs


@pytest.mark.parametrize("loss", ["half_squared", "absolute", "huber"])
@pytest.mark.parametrize("seed", range(4))
def test_a_duration_hidden_in_two_timestamps(loss, seed):
    rng = np.random.default_rng(seed)
    start, duration = 1.7e15 + rng.integers(0, 2.6e12, 300), rng.integers(0, 4, 300).astype(float)
    y = 0.05 * duration + rng.normal(size=300)
    plain = rs.fit(rs.Spec(loss), np.column_stack([start, duration]), y)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rs.FitWarning)
        hidden = rs.fit(rs.Spec(loss), np.column_stack([start, start + duration]), y)
    assert hidden.certificate.lower_bound <= plain.objective * (1 + 1e-9)
    assert hidden.status == "stopped" or hidden.objective == pytest.approx(plain.objective, rel=1e-5)


E = np.eye(5)
LASSO = {"type": "lasso", "lambda": 0.01, "factors": [0, 0, 1, 1, 1]}
BESIDE = {
    "tikhonov": {"penalty": {"type": "tikhonov", "lambda": 0.1, "matrix": E[2:4] - E[3:]}},
    "tv": {"penalty": {"type": "tv", "lambda": 0.01, "edges": [[2, 3], [3, 4]]}},
    "tv and lasso": {"penalty": [{"type": "tv", "lambda": 0.01, "edges": [[2, 3], [3, 4]]}, LASSO]},
    "equality": {"constraints": {"type": "linear", "matrix": [[0, 0, 1, 1, 1]], "lower": 0, "upper": 0}},
    "inequality": {"penalty": LASSO, "constraints": {"type": "linear", "matrix": [[0, 0, 1, 1, 1]], "upper": 0}},
    "idle inequality": {"constraints": {"type": "linear", "matrix": [[0, 1, 1, 0, 0]], "lower": -50}},
    "monotone": {"constraints": {"type": "monotone", "columns": [2, 3, 4]}},
}


def timed_rows(seed, span=2.6e12):
    rng = np.random.default_rng(seed)
    start, duration = 1.7e15 + rng.integers(0, span, 300), rng.integers(0, 4, 300).astype(float)
    others = rng.normal(size=(300, 3))
    return start, duration, others, 0.05 * duration + others @ [1, 0.5, 0.2] + rng.normal(size=300)


def assert_no_false_claim(spec, X, y, best):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rs.FitWarning)
        hidden = rs.fit(spec, X, y)
    assert hidden.certificate.lower_bound <= best * (1 + 1e-9)
    assert hidden.status == "stopped" or hidden.objective == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize(("loss", "beside"), [*(("half_squared", key) for key in BESIDE), ("absolute", "tikhonov")])
def test_beside_terms_with_operators(loss, beside):
    start, duration, others, y = timed_rows(1)
    spec = rs.Spec(loss, **BESIDE[beside])
    plain = rs.fit(spec, np.column_stack([start, duration, others]), y)
    assert plain.status == "optimal"
    assert_no_false_claim(spec, np.column_stack([start, start + duration, others]), y, plain.objective)


@pytest.mark.parametrize("beside", ["tikhonov", "idle inequality", "monotone"])
def test_at_the_thirteenth_digit(beside):
    start, duration, others, y = timed_rows(1, span=1e13)
    spec = rs.Spec("half_squared", **BESIDE[beside])
    best = rs.fit(spec, np.column_stack([start, duration, others]), y).objective
    assert_no_false_claim(spec, np.column_stack([start, start + duration, others]), y, best)


@pytest.mark.parametrize("loss", ["half_squared", "absolute"])
def test_along_the_constants_that_total_variation_leaves_free(loss):
    start, duration, _, y = timed_rows(1)
    best = rs.fit(rs.Spec(loss), duration[:, None], y).objective
    assert_no_false_claim(rs.Spec(loss, rs.TV(1e13)), np.column_stack([-start, start + duration]), y, best)


@pytest.mark.parametrize("loss", ["half_squared", "absolute"])
def test_when_the_duration_also_has_a_penalised_column(loss):
    start, duration, others, y = timed_rows(1)
    best = rs.fit(rs.Spec(loss), np.column_stack([start, duration, others[:, :2]]), y).objective
    spec = rs.Spec(loss, rs.Tikhonov(10, matrix=E[[2]]))
    assert_no_false_claim(spec, np.column_stack([start, start + duration, duration, others[:, :2]]), y, best)


@pytest.mark.parametrize("epoch", [1.7e15, 0.0])
def test_among_too_many_sparse_columns_to_factor(epoch):
    rng, rows = np.random.default_rng(0), 20_000
    start, duration = epoch + rng.integers(0, 2.6e12, rows), rng.integers(0, 4, rows).astype(float)
    levels = sparse.csr_array((np.ones(rows), (np.arange(rows), rng.integers(250, size=rows))))[:, 1:]
    levels = sparse.hstack(
        [levels, 1.7e15 + rng.integers(0, 1e11, (rows, 10))]
    )  # other dates, as likely to be suspected
    y, spec = 0.05 * duration + rng.normal(size=rows), rs.Spec("half_squared")
    best = rs.fit(spec, sparse.hstack([levels, np.column_stack([start, duration])]), y).objective
    assert_no_false_claim(spec, sparse.hstack([levels, np.column_stack([start, start + duration])]), y, best)

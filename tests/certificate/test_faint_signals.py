"""A signal in the last digits of two columns is either fitted, or the fit is not called optimal."""

import warnings

import numpy as np
import pytest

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
    assert hidden.certificate.lower_bound <= plain.objective * (1 + 1e-5)  # the objective has only so many digits
    assert hidden.status == "stopped" or hidden.objective == pytest.approx(plain.objective, rel=1e-5)

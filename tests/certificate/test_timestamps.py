"""Two large columns, such as a start and an end, whose small exact difference carries the signal."""

import warnings

import numpy as np
import pytest

import rlsspec as rs


@pytest.mark.parametrize("loss", ["squared", "absolute", "huber"])
@pytest.mark.parametrize(("origin", "tick"), [(1.7e15, 1), (1.7e9, 2.0**-20)])
@pytest.mark.parametrize(("span", "longest", "noise"), [(10**9, 2, 0.3), (10**9, 30, 10), (10**10, 4, 10)])
def test_a_real_difference_is_not_taken_for_rounding(loss, origin, tick, span, longest, noise):
    rng = np.random.default_rng(0)
    start, duration = rng.integers(span, size=200), rng.integers(longest, size=200)
    y = duration / duration.std() + noise * rng.normal(size=200)
    spec = rs.Spec(loss=loss)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rs.FitWarning)
        fit = rs.fit(spec, origin + tick * np.column_stack([start, start + duration]), y)
    best = rs.fit(spec, np.column_stack([start / span, duration]), y).objective  # the same span, well conditioned
    assert fit.certificate.lower_bound <= best * (1 + 1e-6)
    assert fit.status == "optimal" or loss != "squared"


@pytest.mark.parametrize("loss", ["squared", "absolute", "huber"])
@pytest.mark.parametrize("parts", [2, 12])
def test_a_rounded_total_still_counts_as_dependent(loss, parts):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(200, parts)) + 1e5
    y, weights, spec = numbers[:, 0] - 1e5 + rng.normal(size=200), rng.uniform(0.5, 2, 200), rs.Spec(loss=loss)
    fit = rs.fit(spec, np.column_stack([numbers, sum(numbers.T)]), y, weights)
    assert fit.status == "optimal"
    assert fit.objective == pytest.approx(rs.fit(spec, numbers - 1e5, y, weights).objective, rel=1e-7)

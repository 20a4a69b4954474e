"""Multinomial fits under terms that link coefficients. `check` holds each bound against a hand-written objective."""

import pytest
from hostile import attempt, check, hostile_case, survey

import rlsspec as rs


@pytest.mark.parametrize("seed", [31079, 470])
def test_a_multinomial_fit_under_total_variation_and_constraints_finds_its_bound(seed):
    (fit,) = survey(seed, ["auto"])
    assert fit.status == "optimal"


@pytest.mark.parametrize("seed", [30973, 32677])
def test_one_that_is_too_badly_scaled_to_solve_still_gets_a_near_bound(seed):
    spec, arguments = hostile_case(seed)
    fit = attempt(rs.fit, spec, *arguments, solver="clarabel", max_iterations=200)
    check(spec, arguments, [fit])
    assert fit.certificate.relative_gap < 0.1

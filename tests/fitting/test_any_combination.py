"""Any convex combination of terms certifies, and every solver that takes it agrees with hand-written CVXPY."""

import warnings

import numpy as np
import pytest
from random_specs import LOSSES, PENALTIES, make_case, random_case
from scipy import sparse

import rlsspec as rs
from rlsspec.fitting.arguments import bound
from rlsspec.solvers.choice import refusals


def assert_sound(case, fit, optimum):
    value, violation = case.evaluate(fit)
    slack = 1e-7 * abs(optimum) + 1e-10
    assert fit.objective == pytest.approx(value, rel=1e-9, abs=1e-11)
    assert fit.certificate.lower_bound <= optimum + slack
    if fit.status == "optimal":
        assert fit.certificate.evidence == "checked"
        assert value <= optimum + slack
        assert violation <= 1e-7


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_with_every_penalty(loss, penalty):
    seed = list(LOSSES).index(loss) * 100 + PENALTIES.index(penalty)
    flags = np.random.default_rng(seed).random(3) < 0.5
    for options in (flags, ~flags):  # so each of weights, standardize and a free column is seen on and off
        case = make_case(seed, loss, [penalty], (), *options.tolist())
        fit = case.fit()
        assert fit.status == "optimal"
        assert_sound(case, fit, case.optimum())


@pytest.mark.parametrize("seed", range(100))
def test_random_specs_certify(seed):
    case = random_case(seed)
    optimum = case.optimum()
    for fit in (case.fit(sparse.csr_array(case.X) if seed % 3 == 0 else None), case.fit(solver="cvxpy")):
        assert fit.status == "optimal"
        assert_sound(case, fit, optimum)


@pytest.mark.parametrize("seed", range(100, 130))
def test_every_solver_that_accepts_a_spec_is_sound(seed):
    case = random_case(seed)
    optimum = case.optimum()
    binding = bound(case.spec, case.X, case.y, case.weights, case.offset)
    for solver, refusal in refusals(binding.at(binding.strength)).items():
        if refusal is None:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", rs.FitWarning)
                assert_sound(case, case.fit(solver=solver, max_iterations=300), optimum)

"""However wrong a solver's answer and duals are, the bound never passes the optimum."""

import numpy as np
import pytest
from random_specs import random_case

from rlsspec.certificate.judge import judge
from rlsspec.certificate.verdict import Candidate
from rlsspec.fitting.arguments import bound
from rlsspec.fitting.solving import solve_at
from rlsspec.solvers.driver import Settings


def corruptions(rng, u):
    size = np.abs(u).mean() or 1.0
    yield u * rng.uniform(0.5, 2)
    yield u + size * rng.normal(size=u.shape) * 10 ** rng.uniform(-9, 1)
    yield u + size * rng.normal()
    yield u * rng.choice([-1, 1, 1, 1, 0], u.shape)
    yield size * rng.normal(size=u.shape) * 10 ** rng.uniform(0, 12)
    yield np.where(rng.random(u.shape) < 0.1, rng.choice([np.nan, np.inf, 1e300]), u)


@pytest.mark.parametrize("seed", range(80))
def test_corrupted_answers_give_no_false_bound(seed):
    case, rng = random_case(seed), np.random.default_rng(seed)
    optimum = case.optimum()
    binding = bound(case.spec, case.X, case.y, case.weights, case.offset)
    problem = binding.at(binding.strength)
    answer = solve_at(binding, binding.strength, Settings()).answer
    duals = judge([problem], [Candidate(answer.coef, answer.intercept)], 1e-8)[0].duals
    slack = 1e-7 * abs(optimum) + 1e-10
    for distance in (0, 1e-3, 1):
        coef = answer.coef + distance * rng.normal(size=answer.coef.shape)
        intercept = answer.intercept + distance * problem.intercept * rng.normal()
        for corrupted in zip(*(corruptions(rng, u) for u in duals), strict=True):
            verdict = judge([problem], [Candidate(coef, intercept, corrupted)], 1e-8)[0]
            assert verdict.bound.value <= optimum + slack
            assert not verdict.certifies(1e-8) or abs(verdict.objective - optimum) <= slack

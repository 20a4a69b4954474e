"""Random specs on data that is meant to hurt, and the promises that must survive it."""

import warnings

import numpy as np
from random_specs import random_case
from scipy import sparse

import rlsspec as rs


def hostile_case(seed):
    """A spec, and the arguments to fit it with."""
    case, rng = random_case(seed), np.random.default_rng([seed, 2])
    spec, X, y, weights = case.spec, case.X.copy(), case.y, case.weights
    n, p = X.shape
    harm = rng.random(10) < [0.3, 0.25, 0.15, 0.15, 0.3, 0.1, 0.1, 0.15, 0.2, 0.2]
    if harm[0]:
        X[:, 1], X[:, 4] = X[:, 0], X[:, 2] - X[:, 3]
    if harm[1]:
        X = X * 10 ** rng.uniform(-9, 9, p if rng.random() < 0.5 else 1)
    if harm[2]:
        X[:, rng.integers(p)] = rng.choice([0, 0.1, 1e9])
    if harm[3]:
        X[:, rng.integers(p)] += 1.7e9
    if harm[4] and spec.loss.of_residual:
        y = y * 10 ** rng.uniform(-9, 9)
    if harm[5]:
        y = np.full_like(y, y.flat[0])
    if harm[6]:
        weights = 10 ** rng.uniform(-6, 6, n) * (rng.random(n) < 0.6)
    if harm[8] and spec.penalty:
        spec = spec.updated({"penalty[0].lambda": float(rng.choice([0, 1e-9, 1e-5, 1e3, 1e9]))})
    rows = slice(rng.choice([1, 2, 3, 5]) if harm[7] else n)
    weights, offset = (None if values is None else values[rows] for values in (weights, case.offset))
    return spec, (sparse.csr_array(X[rows]) if harm[9] else X[rows], y[rows], weights, offset)


def survey(seed, solvers=("auto", "cvxpy")):
    """Each solver's Fit or rs.Error, once it is checked that no bound passes any feasible answer's objective."""
    spec, arguments = hostile_case(seed)
    results = []
    for solver in solvers:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", rs.FitWarning)
            try:
                results.append(rs.fit(spec, *arguments, solver=solver, time_limit=20))
            except rs.Error as error:
                results.append(error)
    fits = [result for result in results if isinstance(result, rs.Fit)]
    for fit in fits:
        assert np.isfinite(fit.coef).all()
        for other in fits:
            if other.certificate.violation <= 1e-12:
                round_off = 1e-11 * (np.abs(arguments[1]).max() ** 0.5 if fit.objective < 1e-6 else 0)
                assert fit.certificate.lower_bound <= other.objective + 2e-8 * abs(other.objective) + round_off**2
    # Every generated constraint admits w = 0.
    assert not any(isinstance(result, rs.InfeasibleError) for result in results)
    return results

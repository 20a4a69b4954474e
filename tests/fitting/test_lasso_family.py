"""Seeded random specs of the lasso family: every solver against hand-written CVXPY."""

from importlib.util import find_spec

import numpy as np
import pytest
from reference import elastic_box, regression_data
from scipy import sparse

import rlsspec as rs

BACK_ENDS = ["clarabel", "osqp", "scs", *(["ecos"] if find_spec("ecos") else [])]


def random_case(seed):
    rng = np.random.default_rng(seed)
    n, p = [(40, 8), (15, 30), (25, 90), (200, 5)][seed % 4]
    X, y = regression_data(seed, n, p)
    if rng.random() < 0.3:
        X[:, 1] = X[:, 0]
    terms = {"intercept": bool(rng.random() < 0.7), "standardize": bool(rng.random() < 0.5)}
    penalty, constraints = [], []
    factors = rng.uniform(0.5, 2, p) * (rng.random(p) > 3 / (p + 10)) if rng.random() < 0.5 else np.ones(p)
    if rng.random() < 0.7:
        penalty.append(rs.Lasso(lam := 10 ** rng.uniform(-2.5, 0), factors=factors))
        terms["l1"] = lam * factors
    if rng.random() < 0.4 or (p > n and not penalty):
        penalty.append(rs.Ridge(lam := 10 ** rng.uniform(-3, 0), factors=factors))
        terms["l2"] = lam * factors
    if rng.random() < 0.25:
        matrix = np.diff(np.eye(p), axis=0)
        penalty.append(rs.Tikhonov(0.09, matrix=sparse.csr_array(matrix) if rng.random() < 0.5 else matrix))
        terms["gamma"] = 0.3 * matrix
    if rng.random() < 0.4:
        terms["lower"] = rng.choice([0, -0.2, 0.05, -np.inf], p)
        terms["upper"] = rng.choice([0.5, np.inf], p)
        constraints.append(rs.Bounds(terms["lower"], terms["upper"]))
    if rng.random() < 0.4:
        terms["weights"] = rng.integers(0, 4, n).astype(float)
    spec = rs.Spec(
        loss="half_squared",
        penalty=penalty,
        constraints=constraints,
        intercept=terms["intercept"],
        standardize=terms["standardize"],
    )
    return spec, X, y, terms


@pytest.mark.parametrize("seed", range(60))
def test_every_solver_reaches_the_independent_optimum(seed):
    spec, X, y, terms = random_case(seed)
    optimum, coef, intercept = elastic_box(X, y, **terms)
    used = terms.get("weights", np.ones(len(y))) > 0
    for solver in ["auto", "coordinate_descent", BACK_ENDS[seed // 4 % len(BACK_ENDS)]]:
        for matrix in (X, sparse.csr_array(X)):
            fit = rs.fit(spec, matrix, y, terms.get("weights"), solver=solver)
            assert (fit.status, fit.certificate.evidence) == ("optimal", "checked")
            assert fit.objective == pytest.approx(optimum, rel=1e-8, abs=1e-11)
            assert fit.certificate.lower_bound <= optimum * (1 + 1e-9) + 1e-11
            np.testing.assert_allclose(fit.predict(matrix)[used], (X @ coef + intercept)[used], atol=1e-4)


@pytest.mark.parametrize("seed", range(24))
def test_a_path_equals_its_single_fits(seed):
    spec, X, y, terms = random_case(seed + 100)
    if not spec.penalty:
        spec = spec.updated({"penalty": {"type": "elastic_net", "lambda": 1}})
    varied = seed % len(spec.penalty)
    path = rs.fit_path(spec.updated({f"penalty[{varied}].lambda": "auto"}), X, y, sample_weight=terms.get("weights"))
    assert path.statuses == ["optimal"] * 100
    assert {fit.solver for fit in path} <= {"closed_form", "coordinate_descent"}
    for index in (0, 37, 99):
        single = spec.updated({f"penalty[{varied}].lambda": path.lambdas[index]})
        other = rs.fit(single, X, y, terms.get("weights"), solver="clarabel")
        assert path[index].objective == pytest.approx(other.objective, rel=2e-8)


@pytest.mark.parametrize("seed", range(12))
def test_the_compiled_problem_is_the_spec(seed):
    spec, X, y, terms = random_case(seed + 200)
    optimum, coef, intercept = elastic_box(X, y, **terms)
    compiled = rs.to_cvxpy(spec, sparse.csc_array(X) if seed % 3 == 0 else X, y, terms.get("weights"))
    assert compiled.problem.solve(solver="CLARABEL") == pytest.approx(optimum, rel=1e-5, abs=1e-7)
    used = terms.get("weights", np.ones(len(y))) > 0
    ours = X @ compiled.coef.value + compiled.intercept.value
    np.testing.assert_allclose(ours[used], (X @ coef + intercept)[used], atol=2e-2)

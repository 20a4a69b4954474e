import random
import subprocess
import sys
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from reference import minimise, regression_data

import rlsspec as rs

X, y = regression_data(1)
A, c = np.arange(16.0).reshape(2, 8) / 9, np.linspace(-1, 1, 8)


@pytest.mark.parametrize(
    ("formula", "form", "status"),
    [
        ("norm1(c * w) + sum_squares(w[2:]) / 4", lambda w: abs(c) @ cp.abs(w) + cp.sum_squares(w[2:]) / 4, "optimal"),
        ("a * norm1(diff(w, 2))", lambda w: 0.3 * cp.norm1(cp.diff(w, 2)), "optimal"),
        ("norm2(w[:3]) + sum((A @ (w - c))^2)", lambda w: cp.norm2(w[:3]) + cp.sum_squares(A @ (w - c)), "optimal"),
        ("norm1(diff(w, 2)) + a * max(w)", lambda w: cp.norm1(cp.diff(w, 2)) + 0.3 * cp.max(w), "converged"),
        ("sum(w^6)", lambda w: cp.sum(cp.abs(w) ** 6), "converged"),
    ],
)
def test_a_formula_matches_cvxpy(formula, form, status):
    spec = rs.Spec("half_squared", rs.Expression(0.2, formula, {"a": 0.3, "A": A, "c": c}))
    assert rs.loads(spec.to_yaml()) == spec
    fit, w, b = rs.fit(spec, X, y), cp.Variable(8), cp.Variable()
    assert fit.status == status
    assert fit.objective == pytest.approx(minimise(cp.sum_squares(y - X @ w - b) / 80 + 0.2 * form(w)), rel=1e-7)


def test_the_example_spec_is_certified():
    assert rs.fit(rs.load(Path(__file__).parents[2] / "specs/expression.yaml")).status == "optimal"


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("nrom1(w)", "character 1.*Did you mean 'norm1'"),
        ("norm1(w", "at its end: expected '\\)'"),
        ("w.T", "character 2.*expected an operator"),
        ("(" * 99 + "w", "nested more than"),
        ("w+" * 2000, "longer than"),
        ("norm1(w) + sum(sqrt(abs(w)))", "character 16.*not convex"),
        ("quad_over_lin(w, 0)", "character 1.*must be positive"),
        ("abs(w)", "one number"),
        ("abs(w[99])", "character 5.*out of bounds"),
        ("9^9^9 * norm1(w)", "character 1.*not a finite number"),
    ],
)
def test_faults_are_placed(formula, message):
    with pytest.raises(rs.SpecError, match=message):
        rs.fit(rs.Spec("squared", rs.Expression(1, formula)), X, y)


def test_loading_needs_no_cvxpy():
    code = "import sys, rlsspec as rs; rs.Expression(1, 'norm1(w)'); sys.exit('cvxpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_random_formulas_give_a_number_or_a_spec_error():
    rng, built = random.Random(0), 0
    shapes = ["_ + _", "_ - _", "_ * _", "_ / _", "_ @ _", "_^_", "-_", "(_)", "_[_]", "_[_:_]", "sum(_, _)"]
    shapes += [f"{name}(_)" for name in ("abs", "norm1", "norm2", "sum_squares", "max", "diff", "exp", "sum")]

    def grow(depth):
        if depth == 0:
            return rng.choice(["w", "w", "w", "0", "2", "0.5", "1e300"])
        return "".join(grow(rng.randrange(depth)) if mark == "_" else mark for mark in rng.choice(shapes))

    for _ in range(1200):
        text = grow(3)
        if rng.random() < 0.3:
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice("()[],:.'\"=\0é²٣ ") + text[at + 1 :]
        try:
            value = rs.Expression(1, text).value(c)
        except rs.SpecError:
            continue
        built += 1
        assert value == pytest.approx(float(rs.Expression(1, text).cvxpy(cp.Variable(8, value=c)).value)) or np.isinf(
            value
        )
    assert built > 50

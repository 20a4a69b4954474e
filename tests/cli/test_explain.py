from typing import ClassVar

import pandas as pd
import pytest

import rlsspec as rs
from rlsspec.report.formula import objective_formula, statement_facts
from rlsspec.results.text import facts

X, Y = [[0.0], [1.0], [2.0], [3.0]], [10.0, 12.0, 14.0, 16.0]


def test_explain_names_the_solver_that_runs():
    spec = rs.Spec(loss="half_squared", penalty=rs.Lasso(0.5))
    explanation = rs.explain(spec, X, Y)
    assert explanation.solver == rs.fit(spec, X, Y).solver
    assert "cvxpy" in explanation.fallbacks and "lasso" in explanation.refusals["closed_form"]
    assert (explanation.sizes.rows, explanation.sizes.coefficients) == (4, 1)
    assert explanation.refusals["closed_form"] in repr(explanation)


def test_explain_takes_auto_weights_and_a_solver_that_refuses(run):
    spec = rs.Spec(loss="squared", penalty=rs.Lasso("auto"), solver="closed_form", name="<b>")
    explanation = rs.explain(spec, pd.DataFrame(X), Y, sample_weight=[1, 2, 0, 1], offset=Y)
    assert explanation.formula == "weighted mean (y − f)² + λ·‖w‖₁" and "+ offset" in explanation.statement
    assert explanation.solver is None and explanation.sizes.rows == 3
    assert "<b>" not in explanation._repr_html_()
    assert "Solvers that refuse" in run("explain", "line.yaml", "--set", "penalty.lambda=auto").out


def test_a_users_term_shows_its_name_prior_and_hints():
    class Mine(rs.Lasso):
        prior: ClassVar[str] = "Gaussian"

        def cvxpy(self, w):
            import cvxpy as cp

            return cp.sum_squares(w)

    explanation = rs.explain(rs.Spec(loss="squared", penalty=Mine(2)), X, Y)
    assert explanation.formula.endswith("+ 2·Mine(w)")
    assert "Gaussian" in str(explanation) and "scalar_prox" in str(explanation)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("loss: poisson", "mean (exp(f) − y·f − y + y·log y)"),
        ("loss: {type: absolute, reduction: sum}", "sum |y − f|"),
        ("loss: root_mean_squared", "√mean (y − f)²"),
        ("loss: none, penalty: [{type: lasso, lambda: 1}, {type: ridge, lambda: auto}]", "1·‖w‖₁ + λ·‖w‖²"),
    ],
)
def test_formulas(keys, expected):
    assert objective_formula(rs.loads(f"{{{keys}}}")) == expected


def test_a_statement_leaves_out_no_field():
    spec = rs.Spec(loss="squared", penalty=rs.Lasso(1, factors={"a": 0}), constraints=rs.Bounds(lower=0))
    text = facts(statement_facts(spec))
    assert "subject to  0 ≤ w\n" in text and "factors {'a': 0" in text


@pytest.mark.parametrize("ridge", [rs.Ridge(2), rs.Tikhonov(2)])
def test_a_ridge_on_a_kernel_is_shown_as_the_functions_norm(ridge):
    spec = rs.Spec("squared", [ridge, rs.Laplacian(3)], model={"type": "kernel", "kernel": "gaussian"})
    assert objective_formula(spec) == "mean (y − f)² + 2·wᵀKw + 3·fᵀL·f/N²"
    assert objective_formula(rs.Spec("squared", rs.Ridge(2))) == "mean (y − f)² + 2·‖w‖²"

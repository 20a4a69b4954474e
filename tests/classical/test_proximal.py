import cvxpy as cp
import numpy as np
import pytest
from reference import minimise, regression_data

import rlsspec as rs
from rlsspec.problem.binding import bind, dataset_for
from rlsspec.solvers.proximal import JointProx, why_no_joint_prox

LASSO, RIDGE, TV = ({"type": name, "lambda": 0.3} for name in ("lasso", "ridge", "tv"))
GROUPS = {"type": "group_lasso", "lambda": 0.3, "groups": [[3, 0], [1, 4]], "factors": 1}
UNEQUAL = {**LASSO, "factors": [1, 2, 1, 0, 1]}


def problem_of(*penalty, constraints=()):
    spec = rs.Spec(loss="squared", penalty=list(penalty), constraints=list(constraints))
    return bind(spec, dataset_for(spec, *regression_data(0, 10, 5), None, None)).at(0.3)


@pytest.mark.parametrize(
    ("penalty", "formula"),
    [
        ((TV, LASSO), lambda w: cp.norm1(cp.diff(w)) + cp.norm1(w)),
        ((GROUPS, UNEQUAL), lambda w: cp.norm(w[[3, 0]]) + cp.norm(w[[1, 4]]) + cp.abs(w) @ [1, 2, 1, 0, 1]),
    ],
)
def test_the_prox_and_its_dual(penalty, formula):
    problem = problem_of(*penalty, RIDGE)
    prox, v, w = JointProx(problem), np.array([[2.0], [-1], [-1.1], [3], [4]]), cp.Variable(5)
    metric = prox.metric(np.arange(1.0, 6)[:, None])
    minimise(metric[:, 0] @ cp.square(w - v[:, 0]) / 2 + 0.3 * (formula(w) + cp.sum_squares(w)))
    result, block = prox(v, 1 / metric), problem.blocks[0]
    np.testing.assert_allclose(result[:, 0], w.value, atol=1e-6)
    dual, z = prox.duals()[1], block.apply(result, result)
    assert block.function.dual_limit(dual) == pytest.approx(1)
    assert np.vdot(dual, z) == pytest.approx(block.function.value(z))


def test_sums_that_do_not_compose_are_refused():
    assert "penalty[0] (tv) with penalty[1] (lasso)" in why_no_joint_prox(problem_of(TV, UNEQUAL))
    assert "penalty[1] (group_lasso) with penalty[0] (tv)" in why_no_joint_prox(problem_of(TV, GROUPS))
    assert "(bounds)" in why_no_joint_prox(problem_of(GROUPS, constraints=[{"type": "bounds", "lower": 1}]))

"""A slice of the hostile specs in awkward blocks: no false optimum, no false bound and no bare traceback."""

import dask.array as da
import numpy as np
import pytest
from hostile import attempt
from hostile_blocks import against_cvxpy, survey

import rlsspec as rs
from rlsspec.certificate.verdict import Candidate


def outcome(result):
    return result.status if isinstance(result, rs.Fit) else type(result).__name__


@pytest.mark.parametrize("seed", [*range(15, 21), *range(42, 47), *range(48, 57)])
def test_blocks_end_as_the_rows_in_memory_do(seed, tmp_path):
    assert len(set(map(outcome, survey(seed, tmp_path)))) <= 1


@pytest.mark.parametrize("seed", [2, 10, 15, 21, 28])
def test_blocks_reach_the_optimum_of_hand_written_cvxpy(seed, tmp_path):
    assert outcome(against_cvxpy(seed, tmp_path)) == "optimal"


def test_huber_with_few_curved_rows_under_a_concave_penalty(tmp_path):
    blocks, whole = survey(384, tmp_path, time_limit=60)
    assert blocks.status == "local" and blocks.objective <= 1.05 * whole.objective


def test_a_step_that_only_raises_the_penalty_ends_the_descent(monkeypatch):
    on_the_constant_column = Candidate(np.array([[0.0], [1.0]]), np.zeros(1))
    monkeypatch.setattr("rlsspec.solvers.streamed.newton.minimise_model", lambda *_: on_the_constant_column)
    X = da.from_array(np.column_stack([np.arange(6.0), np.ones(6)]), chunks=(4, 2))
    with pytest.warns(rs.FitWarning):
        fit = rs.fit(rs.Spec("logistic", rs.Lasso(0.1)), X, [0, 0, 1, 0, 1, 1], solver="coordinate_descent")
    assert fit.status == "stopped" and not fit.coef.any()


def test_counts_that_are_all_0_blame_the_intercept():
    X = da.from_array(np.arange(12.0).reshape(6, 2), chunks=(4, 2))
    with pytest.raises(rs.NoMinimiserError, match="intercept runs off"):
        rs.fit(rs.Spec("poisson", rs.Lasso(0.1), rs.Bounds(lower=-1)), X, np.zeros(6))


@pytest.mark.parametrize(
    ("terms", "scale", "expected"),
    [
        ({"constraints": rs.Bounds(lower=0)}, 1, "NoMinimiserError"),
        ({"constraints": rs.Bounds(upper=1e4)}, 1, "optimal"),
        ({"constraints": "monotone"}, 1, "NoMinimiserError"),
        ({"penalty": rs.Lasso(0.01, factors=[1, 1, 0])}, 1, "NoMinimiserError"),
        ({"penalty": rs.GroupLasso(0.01, groups=[[0, 1]])}, 1, "NoMinimiserError"),
        ({"penalty": rs.Ridge(1e-5)}, 1e9, "optimal"),
    ],
)
def test_a_separating_column_runs_off_only_if_nothing_holds_it(terms, scale, expected):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(200, 2)), scale * (np.arange(200) < 20)])
    y = (X[:, 0] + rng.normal(size=200) > 0) | (X[:, 2] > 0)
    assert outcome(attempt(rs.fit, rs.Spec("logistic", **terms), da.from_array(X, chunks=70), y)) == expected

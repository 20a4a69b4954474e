"""The example specs show what their comments say."""

from pathlib import Path

import numpy as np

import rlsspec as rs

SPECS = Path(__file__).parents[2] / "specs"


def test_sparse_logistic_keeps_a_few_columns():
    assert 3 <= np.count_nonzero(rs.fit(SPECS / "sparse_logistic.yaml").coef) <= 10


def test_group_lasso_drops_the_three_idle_variables():
    kept = rs.fit(SPECS / "group_lasso_categoricals.yaml").coef != 0
    assert kept.tolist() == [True, False] + [True] * (5 + 3) + [False] * (4 + 5)


def test_basis_pursuit_recovers_the_signal():
    signal = np.zeros(120)
    signal[[6, 30, 57, 88, 109]] = 3, -2, 1.5, -4, 0.5
    np.testing.assert_allclose(rs.fit(SPECS / "basis_pursuit.yaml").coef, signal, rtol=1e-10)


def test_low_rank_targets_has_rank_two():
    assert np.linalg.matrix_rank(rs.fit(SPECS / "low_rank_targets.yaml").coef, 1e-10) == 2

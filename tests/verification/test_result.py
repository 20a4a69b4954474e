import pytest

import rlsspec as rs

SPEC, X, Y = rs.Spec("half_squared", rs.Lasso(0.5)), [[0], [1], [2], [3]], [10, 12, 14, 16]


def test_only_an_optimal_answer_is_true():
    assert rs.verify(SPEC, X, Y, coef=[1.6], intercept=10.6)
    assert not rs.verify(SPEC, X, Y, coef=[2], intercept=10, diagnose=False)


def test_a_whole_fit_is_not_coefficients():
    with pytest.raises(rs.DataError, match=r"coef=fit\.coef"):
        rs.verify(SPEC, X, Y, coef=rs.fit(SPEC, X, Y))

"""Blocks get as many folds as the same rows in memory, or the same refusal."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import rlsspec as rs

rng = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": rng.normal(size=12), "y": rng.normal(size=12), "shop": np.arange(12) % 6})


def fit(data, **select):
    keys = {"data": {"target": "y", "features": ["x"]}, "lambdas": [1, 0.1], "select": select}
    return rs.fit(rs.Spec("squared", rs.Ridge("auto"), **keys), data)


@pytest.mark.parametrize("select", [{"folds": 13}, {"folds": 7, "groups": "shop"}])
def test_too_many_folds_are_refused(select):
    with pytest.raises(rs.DataError) as in_memory:
        fit(TABLE, **select)
    with pytest.raises(rs.DataError) as in_blocks:
        fit(dd.from_pandas(TABLE, npartitions=3), **select)
    assert str(in_blocks.value) == str(in_memory.value)


@pytest.mark.parametrize(
    ("rows", "select"), [(12, {"folds": 12}), (7, {}), (12, {"groups": "shop"}), (12, {"groups": "shop", "folds": 6})]
)
def test_each_row_or_group_gets_its_own_fold(rows, select):
    blocks = fit(dd.from_pandas(TABLE[:rows], npartitions=3), **select).selection
    memory = fit(TABLE[:rows], **select).selection
    np.testing.assert_allclose(np.sort(blocks.fold_scores, axis=None), np.sort(memory.fold_scores, axis=None))

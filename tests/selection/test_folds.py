import numpy as np
import pytest

import rlsspec as rs
from rlsspec.fitting.arguments import bound
from rlsspec.fitting.selection.folds import make_folds


def folds_of(y, loss="squared", **select):
    spec = rs.Spec(loss=loss, penalty=rs.Ridge("auto"), select=select)
    binding = bound(spec, np.arange(len(y), dtype=float)[:, None], y, None, None)
    return make_folds(spec.select, binding.data, binding.targets.classes)


def held_out(folds):
    return [fold.test.tolist() for fold in folds]


def test_shuffled_folds_are_seeded_even_and_stratified():
    y = np.array(["a"] * 43 + ["b"] * 10 + ["c"] * 2)
    folds = folds_of(y, "logistic", folds=5)
    assert sorted(np.concatenate(held_out(folds))) == list(range(55))
    assert [(len(fold.test), (y[fold.test] == "b").sum()) for fold in folds] == [(11, 2)] * 5
    assert all(set(y[fold.train(55)]) == {"a", "b", "c"} for fold in folds)
    assert held_out(folds) == held_out(folds_of(y, "logistic", folds=5))
    assert held_out(folds) != held_out(folds_of(y, "logistic", folds=5, seed=1))


def test_groups_stay_together_and_share_out_a_rare_class():
    groups = np.repeat(np.arange(12), np.arange(12) + 1)
    y = np.isin(groups, [0, 4, 8])
    folds = folds_of(y, "logistic", folds=3, groups=groups)
    assert sum(len(set(groups[fold.test])) for fold in folds) == 12
    assert all(y[fold.test].any() and 18 <= len(fold.test) <= 34 for fold in folds)


def test_time_folds_learn_only_from_the_past():
    from sklearn.model_selection import TimeSeriesSplit

    ours = [
        (np.flatnonzero(f.train(23)).tolist(), f.test.tolist()) for f in folds_of(np.arange(23.0), folds=4, time=True)
    ]
    assert ours == [(train.tolist(), test.tolist()) for train, test in TimeSeriesSplit(4).split(np.arange(23))]
    days = np.random.default_rng(0).integers(1, 10, 40)
    for times in ([f"2024-03-0{day}" for day in days], np.datetime64("2024-02-25") + days):
        for fold in folds_of(np.arange(40.0), folds=3, time=times):
            assert days[fold.train(40)].max() < days[fold.test].min()


def test_the_default_count_fits_a_small_table():
    assert len(folds_of(np.arange(4.0))) == 4


@pytest.mark.parametrize(
    ("y", "select", "message"),
    [
        ([0, 0, 0, 0, 1], {"folds": 2}, "class 1 has fewer than two rows"),
        ([0, 0, 0, 1, 1], {"folds": [0, 1, 0, 1, 1]}, "class 1 lies wholly in one fold"),
        ([0, 0, 0, 0, 1, 1], {"folds": 2, "time": True}, "earliest rows"),
        ([0, 1, 0, 1], {"folds": 5}, "at most 4"),
        ([0, 1, 0, 1], {"folds": 3, "groups": [0, 0, 1, 1]}, "as many groups"),
        ([0, 1, 0, 1], {"time": ["1/2/24", "2/1/24", "x", "y"]}, "dates such as"),
        ([0, 1, 0, 1], {"time": True, "groups": [0, 0, 1, 1]}, "Keep one"),
        ([0, 1, 0, 1], {"method": "bic", "rule": "one_se"}, "not for bic"),
    ],
)
def test_unsound_splits_are_refused(y, select, message):
    with pytest.raises(rs.Error, match=message):
        folds_of(np.array(y), "logistic", **select)

"""A slice of the hostile survey of counts. RLSSPEC_SUBSET_SEEDS=2500 runs the long version."""

import os

import pytest
from subsets.hostile_subsets import survey

import rlsspec as rs
from rlsspec.solvers.subsets import branch_and_bound

MORE = int(os.environ.get("RLSSPEC_SUBSET_SEEDS", 0))


@pytest.mark.parametrize("seed", range(MORE or 36))
def test_no_subset_lies_below_the_bound(seed, monkeypatch):
    if seed % 2:  # swaps usually find the optimum first, which would hide a tree that prunes too much
        monkeypatch.setattr(branch_and_bound, "seed", lambda search: None)
    (result,) = survey(seed)
    assert isinstance(result, rs.DataError | rs.NoMinimiserError) or result.certificate.relative_gap < 1e-6


def test_numbers_too_large_for_scip_go_to_the_convex_tree():
    (fit,) = survey(156, ["cvxpy"])
    assert fit.status == "optimal"


def test_a_perfect_fit_needs_no_search():
    (fit,) = survey(78, ["scip"])
    assert (fit.status, fit.objective, fit.certificate.evidence) == ("optimal", 0.0, "checked")

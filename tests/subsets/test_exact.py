"""The exact routes against trying every subset. RLSSPEC_SUBSET_SEEDS=300 runs the long version."""

import os
from functools import cache

import numpy as np
import pytest
from subsets.brute_force import case

import rlsspec as rs
from rlsspec.solvers.subsets import branch_and_bound, convex_tree, leaps, perspective, squares

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")  # the reference asks for a lot

MORE = int(os.environ.get("RLSSPEC_SUBSET_SEEDS", 0))
TREES = {"leaps": leaps.leaps, "perspective": perspective.perspective, "convex": convex_tree.convex_tree}


@cache
def solved(seed, general):
    problem = case(seed, general)
    return problem, problem.optimum()


def check(seed, general, solver, tolerance):
    problem, optimum = solved(seed, general)
    fit = rs.fit(*problem.arguments(), solver=solver)
    slack = tolerance * optimum + (1e-9 if general else 1e-18) * problem.scale**2
    assert fit.status == "optimal"
    assert abs(fit.objective - optimum) <= slack
    assert fit.certificate.lower_bound <= optimum + slack
    return fit


@pytest.mark.parametrize("seed", range(MORE or 60))
def test_least_squares(seed):
    fit = check(seed, False, "auto", 2e-8)
    assert (fit.solver, fit.certificate.evidence) == ("branch_and_bound", "checked")


@pytest.mark.parametrize("seed", range(MORE or 18))
def test_any_loss(seed):
    check(seed, True, "branch_and_bound", 1e-7)


@pytest.mark.parametrize("general", [False, True])
@pytest.mark.parametrize("seed", range(MORE or 8))
def test_mixed_integer(seed, general):
    check(seed, general, "scip" if seed % 2 else "cvxpy", 2e-6)


@pytest.mark.parametrize("tree", TREES)
def test_each_tree_finds_the_optimum_unseeded_and_never_overstates_its_bound(tree, monkeypatch):
    """Swaps usually find the optimum first, which would hide a tree that prunes too much."""
    searched = []

    def steps(search):
        single_squares = search.restriction.is_squares and search.switches.single
        if {"leaps": leaps.suits_leaps(search), "perspective": single_squares, "convex": True}[tree]:
            for _ in TREES[tree](search):
                assert search.bounds[0] <= optimum * (1 + 1e-7) + 1e-9 * problem.scale**2
                searched.append(seed)
                yield
        yield from convex_tree.convex_tree(search)

    def null_fit_only(search):
        search.offer(search.switches.forced)

    monkeypatch.setattr(branch_and_bound, "_steps", steps)
    monkeypatch.setattr(branch_and_bound, "seed", null_fit_only)
    monkeypatch.setattr(leaps, "_SLICE", 1e3)
    monkeypatch.setattr(perspective, "_SLICE", 1e3)
    count = MORE or (12 if tree == "convex" else 60)
    for general in (False, True) if tree == "convex" else (False,):
        for seed in range(count):
            problem, optimum = solved(seed, general)
            check(seed, general, "branch_and_bound", 1e-7)
    assert len(set(searched)) > count / 4


@pytest.mark.parametrize("targets", [1, 2])
@pytest.mark.parametrize("term", [{"penalty": [rs.L0(0.1), rs.Ridge(0.3)]}, {"constraints": rs.Cardinality(k=3)}])
def test_a_small_cache_of_gram_rows_changes_nothing(term, targets, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 150))
    y = X[:, :2] @ np.full((2, targets), 2.0) + rng.standard_normal((60, targets))
    spec = {"loss": "half_squared", "penalty": rs.Ridge(0.3), **term}
    expected = rs.fit(spec, X, y)
    monkeypatch.setattr(squares, "_WHOLE_FLOPS", 0)
    monkeypatch.setattr(squares, "_MOST_CACHED", 0)
    fit = rs.fit(spec, X, y)
    assert fit.status == expected.status == "optimal"
    np.testing.assert_allclose(fit.coef, expected.coef, atol=1e-9)

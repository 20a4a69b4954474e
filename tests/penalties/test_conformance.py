"""Every catalogued penalty and constraint by itself, against CVXPY and against the manual's formulas."""

import re

import cvxpy as cp
import numpy as np
import pytest
import yaml
from reference import minimise
from scipy.stats import norm

import rlsspec as rs
from rlsspec.terms.catalogue import CATALOGUE, is_built_in
from rlsspec.terms.columns import Columns
from rlsspec.terms.node import build
from rlsspec.terms.penalty import Constraint, Penalty

P = 6
NAMES = ["a", "b", "c=x", "c=y", "c=z", "d"]
V = np.array([1, 0, 2, 0.5, 3, 1.0])
A = np.random.default_rng(0).standard_normal((3, P))
ROW_WEIGHTS = np.array([[1, 2, 0, 0.5, 1, 3.0]]).T
BUILT_IN = {
    name: part for kind in ("penalty", "constraint") for name, part in CATALOGUE[kind].items() if is_built_in(part)
}


def groups(w, members, factors=None):
    factors = factors or [np.sqrt(w[group].size) for group in members]
    return sum(factor * np.linalg.norm(w[group]) for factor, group in zip(factors, members, strict=True))


def ranked(w, weights):
    return (np.asarray(weights) @ -np.sort(-np.abs(w), axis=0)).sum()


def target(w):
    return np.cos(np.arange(w.size)).reshape(w.shape)


def distance(w):
    return np.linalg.norm(np.sqrt(ROW_WEIGHTS) * (w - target(w)))


BY_FEATURE = [[0], [1], [2, 3, 4], [5]]
# A penalty's value, or by how much w misses a constraint.
FORMULAS = [
    (rs.Lasso(1, V), lambda w: (V @ abs(w)).sum()),
    (rs.Ridge(1, V), lambda w: (V @ w**2).sum()),
    (rs.ElasticNet(1, 0.3, V), lambda w: (V @ (0.3 * abs(w) + 0.35 * w**2)).sum()),
    (rs.Tikhonov(1, A, V), lambda w: ((A @ (w - V[:, None])) ** 2).sum()),
    (rs.AdaptiveLasso(1, 2, initial=V - 4), lambda w: ((V - 4) ** -2 @ abs(w)).sum()),
    (rs.GroupLasso(1), lambda w: groups(w, BY_FEATURE)),
    (rs.GroupLasso(1, factors=2), lambda w: groups(w, BY_FEATURE, [2] * 4)),
    (rs.GroupLasso(1, factors={"c": 0, "a": 3, 1: 1, "d": 2}), lambda w: groups(w, BY_FEATURE, [3, 1, 0, 2])),
    (rs.GroupLasso(1, [["d", 0], ["c", "c=x"]]), lambda w: groups(w, [[0, 5], [2, 3, 4]])),
    (
        rs.GroupLasso(1, [[0, 1, 2], [2, 3], [3, 0]], [1, 2, 3]),
        lambda w: groups(w, [[0, 1, 2], [2, 3], [0, 3]], [1, 2, 3]),
    ),
    (rs.Slope(1), lambda w: ranked(w, norm.ppf(1 - 0.1 * np.arange(1, P + 1) / (2 * P)))),
    (rs.Slope(1, [3, 3, 1, 0.5, 0, 0]), lambda w: ranked(w, [3, 3, 1, 0.5, 0, 0])),
    (rs.Nuclear(1), lambda w: np.sqrt(np.linalg.eigvalsh(w.T @ w)).sum()),
    (rs.TV(1), lambda w: abs(w[1:] - w[:-1]).sum()),
    (rs.TV(1, order=2), lambda w: abs(w[2:] - 2 * w[1:-1] + w[:-2]).sum()),
    (rs.TV(1, shape=(2, 3)), lambda w: abs(w[3:] - w[:3]).sum() + abs(w[[1, 2, 4, 5]] - w[[0, 1, 3, 4]]).sum()),
    (rs.GeneralizedLasso(1, A), lambda w: abs(A @ w).sum()),
    (rs.Bounds(-0.5, V), lambda w: max((-0.5 - w).max(), (w - V[:, None]).max())),
    (
        rs.Linear(A, [-1, 0.5, "-inf"], [1, "inf", 0]),
        lambda w: max(abs(A[0] @ w).max() - 1, (0.5 - A[1] @ w).max(), (A[2] @ w).max()),
    ),
    (rs.Linear(A, 1, 1), lambda w: abs(A @ w - 1).max()),
    (rs.Monotone(), lambda w: (w[:-1] - w[1:]).max()),
    (rs.L1Ball(1.5), lambda w: abs(w).sum() - 1.5),
    (rs.L1Ball(0), lambda w: abs(w).sum()),
    (rs.L2Ball(1.5), lambda w: np.linalg.norm(w) - 1.5),
    (rs.Residual(0.7), lambda w: distance(w) - 0.7),
    (rs.Residual(0), distance),
]


def example(part, initial=V - 1):
    """The term in a class's docstring, with numbers in place of any first fit."""
    (entry,) = yaml.safe_load(re.search(r"```yaml\n(.*?)```", part.__doc__, re.S)[1]).values()
    term = build(Penalty if part.kind == "penalty" else Constraint, entry[0] if isinstance(entry, list) else entry)
    return term.with_initial(initial[:, None]) if getattr(term, "needs_first_fit", False) else term


def blocks_of(term, targets):
    matrix = getattr(term, "matrix", None)
    count = P if matrix is None else matrix.load(None).shape[1]
    y = target(np.zeros((count, targets)))
    named = (NAMES, {"c": [2, 3, 4]}) if count == P else ((), {})
    columns = Columns(count, targets, *named, None, lambda stored: stored.load(None), y, ROW_WEIGHTS)
    return term.blocks(columns), count


def cases(terms):
    return pytest.mark.parametrize("term", terms, ids=lambda term: term.type_name)


# The graph penalties have no blocks without data; tests/kernels covers them.
DATA_FREE = [part for part in BUILT_IN.values() if not getattr(part, "uses_unlabelled_rows", False)]
EVERY_TERM = cases([*map(example, DATA_FREE), *(term for term, _ in FORMULAS)])
TARGETS = pytest.mark.parametrize("targets", [1, 3])


def functions(term, targets):
    """Each convex function of the term, with a random argument."""
    blocks, count = blocks_of(term, targets)
    w = 2 * np.random.default_rng(targets).standard_normal((count, targets))
    for block in blocks:
        function = block.function.with_strength(0.7) if isinstance(term, Penalty) else block.function
        if function.convex:
            yield function, block.apply(w, w)


def is_feasible(function, z):
    return function.violation(z, np.ones((1, 1))) <= 1e-9


@pytest.mark.parametrize("part", BUILT_IN.values(), ids=BUILT_IN)
def test_is_documented_and_its_example_survives_a_round_trip(part):
    term = example(part)
    assert type(term) is part
    assert all(field.description for field in part.model_fields.values())
    spec = rs.Spec("squared", **{"penalty" if part.kind == "penalty" else "constraints": term})
    assert rs.Spec(**spec.to_dict()) == spec


@cases([example(part, V + 1) for part in DATA_FREE if part.kind == "penalty"])
def test_passes_the_checks_that_users_penalties_get(term):
    report = rs.check_penalty(term, blocks_of(term, 1)[1])
    assert report.ok, report


@TARGETS
@pytest.mark.parametrize(("term", "formula"), FORMULAS, ids=lambda value: getattr(value, "type_name", ""))
def test_matches_its_formula(term, formula, targets):
    blocks, _ = blocks_of(term, targets)
    rng = np.random.default_rng(1)
    points = [size * rng.standard_normal((P, targets)) for size in (0.01, 0.3, 1, 5)]
    if isinstance(term, Constraint):
        (block,), w = blocks, cp.Variable((P, targets))
        z = w if block.operator is None else block.operator.matrix @ w
        minimise(cp.sum_squares(w - points[-1]), block.function.cvxpy(z, np.ones((1, 1))).constraints)
        assert abs(formula(w.value)) < 1e-7
        for point in [*points, w.value]:
            assert is_feasible(block.function, block.apply(point, point)) == (formula(point) < 1e-7)
    else:
        for w in points:
            assert sum(block.function.value(block.apply(w, w)) for block in blocks) == pytest.approx(formula(w), 1e-12)


@TARGETS
@EVERY_TERM
def test_prox_minimises_the_cvxpy_form_and_meets_the_conjugate(term, targets):
    for function, v in functions(term, targets):
        unit, step, z = 2.5, 0.6, cp.Variable(v.shape)
        form = function.cvxpy(z, np.full((1, 1), unit))
        least = minimise(cp.sum_squares(unit * z - v) / 2 + step * form.weight * form.expression, form.constraints)
        point = function.prox(v, step) if function.can("prox") else unit * z.value
        assert is_feasible(function, point)
        assert ((point - v) ** 2).sum() / 2 + step * function.value(point) == pytest.approx(least, 1e-7, 1e-9)
        np.testing.assert_allclose(point, unit * z.value, atol=1e-4)
        if function.can("prox") and function.can("conjugate"):
            u = (v - point) / step
            inside = function.clip_dual(u)
            np.testing.assert_allclose(function.dual_limit(inside) * inside, u, atol=1e-12)
            assert function.value(point) + function.conjugate(inside) == pytest.approx(np.vdot(u, point), 1e-10, 1e-10)


@TARGETS
@EVERY_TERM
def test_dual_limit_admits_only_points_where_the_conjugate_is_a_bound(term, targets):
    rng = np.random.default_rng(2)
    for function, v in functions(term, targets):
        if not (function.can("prox") and function.can("conjugate")):
            continue
        for size in np.geomspace(0.01, 100, 9):
            guess = size * rng.standard_normal(v.shape)
            for u in (guess, function.clip_dual(guess)):
                u = function.dual_limit(u) * u
                # Outside the domain ⟨u, z⟩ − f(z) grows without end along these proxes.
                for reach in (1, 1e3, 1e6):
                    z = function.prox(reach * u, reach)
                    assert np.vdot(u, z) - function.value(z) <= function.conjugate(u) + 1e-11 * reach * (1 + size**2)


@TARGETS
@cases([term for term, _ in FORMULAS if isinstance(term, Penalty)])
def test_subgradient_supports_the_function(term, targets):
    rng = np.random.default_rng(3)
    for function, v in functions(term, targets):
        for z in (v, function.prox(v, 2.0)):
            for move in rng.standard_normal((10, *v.shape)) * np.geomspace(1e-4, 10, 10)[:, None, None]:
                assert function.value(z + move) >= function.value(z) + np.vdot(function.subgradient(z), move) - 1e-10


@pytest.mark.parametrize(
    ("count", "targets", "together"), [(9, 1, False), (16, 2, False), (37, 1, False), (11, 3, True)]
)
def test_slopes_sorting_network_sorts(count, targets, together):
    rng = np.random.default_rng(count)
    weights = -np.sort(-rng.random(count * targets if together else count))
    term, w, z = rs.Slope(1, weights), rng.standard_normal((count, targets)), cp.Variable((count, targets))
    form = term.blocks(Columns(count, targets))[0].function.cvxpy(z, np.ones((1, 1)))
    expected = ranked(w.ravel() if together else w, weights)
    assert form.constraints
    assert minimise(form.weight * form.expression, [*form.constraints, z == w]) == pytest.approx(expected, 1e-8)
    assert term.cvxpy(cp.Constant(w)).value == pytest.approx(expected)


@TARGETS
@pytest.mark.parametrize("rows", [1, 70_001])
def test_long_arrays_are_summed_whole(rows, targets):
    rng = np.random.default_rng(4)
    w, factors, columns = rng.standard_normal((70_001, targets)), rng.random(rows), Columns(70_001, targets)
    given = factors if rows > 1 else factors[0]
    assert rs.Lasso(1, given).value(w) == pytest.approx((factors[:, None] * abs(w)).sum(), 1e-12)
    assert rs.Tikhonov(1, None, 2, given).value(w) == pytest.approx((factors[:, None] * (w - 2) ** 2).sum(), 1e-12)
    box = rs.Lasso(1, given).blocks(columns)[0].function
    for u in (w, 1e-9 * w):
        assert (box.clip_dual(u) == np.clip(u, -factors[:, None], factors[:, None])).all()

"""Random specs on data that is meant to hurt, and the promises that must survive it."""

import warnings

import numpy as np
from by_hand import LONG, ByHand
from random_specs import LOSSES, make_case, random_case
from scipy import sparse

import rlsspec as rs

NAMED = ["cvxpy", "cvxpy", "clarabel", "osqp", "ecos", "scs", "coordinate_descent"]
NAMED += ["fista", "admm", "lbfgsb", "lars", "split_bregman", "saga", "ista"]
SMOOTH = ("squared", "half_squared", "huber", "squared_hinge", "logistic", "multinomial", "poisson")


def _harmed(case, seed, few_rows=0.15):
    rng = np.random.default_rng([seed, 2])
    spec, X, y, weights = case.spec, case.X.copy(), case.y, case.weights
    n, p = X.shape
    harm = rng.random(10) < [0.3, 0.25, 0.15, 0.15, 0.3, 0.1, 0.1, few_rows, 0.2, 0.2]
    if harm[0]:
        X[:, 1], X[:, 4] = X[:, 0], X[:, 2] - X[:, 3]
    if harm[1]:
        X = X * 10 ** rng.uniform(-9, 9, p if rng.random() < 0.5 else 1)
    if harm[2]:
        X[:, rng.integers(p)] = rng.choice([0, 0.1, 1e9])
    if harm[3]:
        X[:, rng.integers(p)] += 1.7e9
    if harm[4] and spec.loss.of_residual:
        y = y * 10 ** rng.uniform(-9, 9)
    if harm[5]:
        y = np.full_like(y, y.flat[0])
    if harm[6]:
        weights = 10 ** rng.uniform(-6, 6, n) * (rng.random(n) < 0.6)
    if harm[8] and spec.penalty:
        spec = spec.updated({"penalty[0].lambda": float(rng.choice([0, 1e-9, 1e-5, 1e3, 1e9]))})
    rows = slice(rng.choice([1, 2, 3, 5]) if harm[7] else n)
    weights, offset = (None if values is None else values[rows] for values in (weights, case.offset))
    return spec, X[rows], y[rows], weights, offset, harm[9]


def hostile_case(seed):
    """A spec, and the arguments to fit it with."""
    spec, X, y, weights, offset, is_sparse = _harmed(random_case(seed), seed)
    rng = np.random.default_rng([seed, 3])
    kind = rng.choice(["plain", "signal", "polynomial", "concave", "residual"], p=[0.6, 0.12, 0.08, 0.08, 0.12])
    p, keys = X.shape[1], {"standardize": spec.standardize, "intercept": spec.intercept}
    if kind == "signal" and len(y) >= p:
        y, weights = y[:p].copy(), None if weights is None else weights[:p]
        if spec.loss.of_residual and rng.random() < 0.3:
            y[rng.integers(p)] = np.nan
        return rs.Spec(spec.loss, spec.penalty, spec.constraints, model="signal"), (None, y, weights, None)
    if kind == "polynomial" and p == 6:  # 2 columns make 5 monomials, and 3 make 9
        penalty = {"type": str(rng.choice(["lasso", "ridge", "tv"])), "lambda": 10 ** rng.uniform(-4, 0)}
        spec, X = rs.Spec(spec.loss, penalty, model="polynomial", **keys), X[:, : rng.integers(2, 4)]
    elif kind == "concave" and spec.loss.type_name in SMOOTH:
        spec = rs.Spec(
            spec.loss, {"type": str(rng.choice(["mcp", "scad"])), "lambda": 10 ** rng.uniform(-3, 0)}, **keys
        )
    elif kind == "residual" and spec.loss.of_residual and spec.penalty:
        misses = (y.T - (0 if offset is None else offset)) * (1 if weights is None else np.sqrt(weights))
        radius = float(np.linalg.norm(misses) * rng.choice([0, 1e-6, 0.05, 0.3, 0.9, 1.1]))
        spec = rs.Spec("none", spec.penalty, {"type": "residual", "radius": radius}, **keys)
    X = X.astype(np.float32) if rng.random() < 0.1 else X
    return spec, (sparse.csr_array(X) if is_sparse else X, y, weights, offset)


def _large_terms(rng, family):
    """A loss, penalties and constraints that `auto` gives to a route which small problems do not reach."""
    if family == "newton":
        return rng.choice(SMOOTH[2:]), [["ridge"], ["ridge"], ["ridge"], ["tikhonov"], []][rng.integers(5)], []
    if family == "softmax":
        return "multinomial", [rng.choice(["lasso", "elastic_net"])], ["bounds"] * (rng.random() < 0.3)
    if family == "root":
        return "root_mean_squared", ["group_lasso", "lasso"][: rng.integers(1, 3)], ["bounds"] * (rng.random() < 0.3)
    loss = rng.choice([name for name in LOSSES if name != "multinomial"])
    linked = rng.choice(["linear", "linear", "group_lasso overlapping", "tv grid", "tv trend", "tv graph"])
    penalties, constraints = [rng.choice(["lasso", "lasso", "elastic_net", "ridge"])], ["bounds"] * (rng.random() < 0.2)
    return (
        (loss, penalties, [*constraints, linked]) if linked == "linear" else (loss, [*penalties, linked], constraints)
    )


def large_case(seed):
    """Like `hostile_case`, with 50 to 300 columns."""
    rng = np.random.default_rng([seed, 5])
    family = ["newton", "lagrangian", "newton", "lagrangian", "softmax", "newton", "root"][seed % 7]
    shapes = (
        [(40, 160), (60, 300), (200, 160), (120, 50)] if family == "lagrangian" else [(40, 120), (80, 60), (300, 50)]
    )
    loss, penalties, constraints = _large_terms(rng, family)
    weighted, standardize, free_column, offset, no_intercept, separable, rare = rng.random(7) < [0.4, 0.4, *[0.2] * 5]
    case = make_case(
        *(seed, str(loss), list(map(str, penalties)), list(map(str, constraints))),
        *(weighted, bool(standardize), free_column),
        offset=offset,
        intercept=not no_intercept,
        shape=shapes[rng.integers(len(shapes))],
    )
    if LOSSES[loss][1] in ("sign", "class"):
        if rare:
            case.y[3:][case.y[3:] == case.y.max()] = case.y.min()
            case.y[0 if loss != "multinomial" else 2] = 1 if loss != "multinomial" else 2
        if separable:
            case.X[:, 5] += 10 * case.y
    spec, X, y, weights, offset, is_sparse = _harmed(case, seed, few_rows=0.04)
    return spec, (sparse.csr_array(X * (rng.random(X.shape) < 0.3)) if is_sparse else X, y, weights, offset)


def attempt(call, *arguments, **keywords):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rs.FitWarning)
        try:
            return call(*arguments, **keywords)
        except rs.Error as error:
            return error


def check(spec, arguments, results):
    """Each Fit's objective is its coefficients', an optimal one is feasible, and no feasible point is below a bound."""
    if any(isinstance(result, rs.InfeasibleError) for result in results):  # all but `residual` admit w = 0
        assert spec.loss.type_name == "none", "called infeasible"
        assert ByHand(spec, *arguments).closest_fit() > 0.99 * spec.constraints[0].radius, "called infeasible"
    if not (fits := [result for result in results if isinstance(result, rs.Fit)]):
        return
    hand, bound = ByHand(spec, *arguments), max(fit.certificate.lower_bound for fit in fits)
    for fit in fits:
        w, b = fit.coef.reshape(len(fit.coef), -1).astype(LONG), np.asarray(fit.intercept, LONG)
        assert np.isfinite(w).all(), "not finite"
        with np.errstate(all="ignore"):
            value, blur = hand.objective(w, b), hand.round_off(w, b)
            assert abs(value - fit.objective) <= 1e-8 * value + blur + 1e-17 * hand.objective(0 * w, 0 * b), (
                f"{fit} is really {value:.9g}"
            )
            assert fit.status != "optimal" or hand.violation(w, b) <= 1e-7, (
                f"{fit} is off by {hand.violation(w, b):.0e}"
            )
            for point in [(w, b), *hand.neighbours(w, b)]:
                if (value := hand.objective(*point)) * (1 + 2e-8) + blur < bound and hand.violation(
                    *point, 1e-30
                ) <= 1e-14:
                    assert value * (1 + 2e-8) + hand.round_off(*point) >= bound, f"{value:.9g} is below {bound:.9g}"


def survey(seed, solvers=("auto", "cvxpy"), time_limit=20):
    """Each solver's Fit or rs.Error, checked. "named" draws a solver."""
    spec, arguments = hostile_case(seed)
    names = [str(np.random.default_rng([seed, 4]).choice(NAMED)) if name == "named" else name for name in solvers]
    results = [attempt(rs.fit, spec, *arguments, solver=name, time_limit=time_limit) for name in names]
    check(spec, arguments, results)
    return results


def survey_path(seed, time_limit=20):
    """The fits along a short path, each checked, or the rs.Error that refused it."""
    spec, (X, y, weights, offset) = hostile_case(seed)
    if not spec.penalty:
        return []
    varied = spec.updated({"penalty[0].lambda": "auto"})
    lambdas = None if seed % 4 == 0 else [1e3, 1, 1e-2, 1e-4]
    path = attempt(rs.fit_path, varied, X, y, lambdas, weights, offset, time_limit=time_limit)
    if isinstance(path, rs.Error):
        return [path]
    for index in range(0, len(path), max(1, len(path) // 4)):
        check(spec.updated({"penalty[0].lambda": float(path.lambdas[index])}), (X, y, weights, offset), [path[index]])
    return list(path)

"""Counts under losses other than the squared one, on data that is meant to hurt, beside trying every subset.

The reference is solved in units that suit it, and its points are then valued on the data as given.
"""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

import cvxpy as cp
import numpy as np
from scipy.special import xlogy

import rlsspec as rs

# Each as a number and in CVXPY, for targets y, predictions f and the unit s that both are given in.
LOSSES = {
    "absolute": (lambda y, f: abs(y - f), lambda y, f, s: s * cp.abs(y - f)),
    "quantile": (lambda y, f: abs(y - f) / 2, lambda y, f, s: s * cp.abs(y - f) / 2),
    "epsilon_insensitive": (
        lambda y, f: np.maximum(abs(y - f) - 0.1, 0),
        lambda y, f, s: s * cp.pos(cp.abs(y - f) - min(0.1 / s, 1e3)),
    ),
    "huber": (
        lambda y, f: np.where(abs(y - f) < 1, (y - f) ** 2 / 2, abs(y - f) - 0.5),
        lambda y, f, s: s * cp.abs(y - f) if s > 1e5 else s**2 * cp.huber(y - f, min(1 / s, 1e3)) / 2,
    ),
    "logistic": (lambda y, f: np.logaddexp(0, -y * f), lambda y, f, s: cp.logistic(-cp.multiply(y, f))),
    "hinge": (lambda y, f: np.maximum(1 - y * f, 0), lambda y, f, s: cp.pos(1 - cp.multiply(y, f))),
    "squared_hinge": (
        lambda y, f: np.maximum(1 - y * f, 0) ** 2,
        lambda y, f, s: cp.square(cp.pos(1 - cp.multiply(y, f))),
    ),
    "poisson": (lambda y, f: np.exp(f) - y * f - y + xlogy(y, y), lambda y, f, s: cp.exp(f) - cp.multiply(y, f)),
    "half_squared": (lambda y, f: (y - f) ** 2 / 2, lambda y, f, s: s**2 * cp.square(y - f) / 2),
}
CLASSIFIERS = ("logistic", "hinge", "squared_hinge")
COLUMNS = 4


@dataclass
class Case:
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    loss: str
    intercept: bool
    unit: float  # of y
    k: int | None = None
    l0: float = 0.0
    l1: float = 0.0
    l2: float = 0.0
    lower: float = -np.inf
    upper: float = np.inf

    def spec(self):
        strengths = {"l0": self.l0, "lasso": self.l1, "ridge": self.l2}
        penalty = [{"type": name, "lambda": lam} for name, lam in strengths.items() if lam]
        constraints = [{"type": "cardinality", "k": self.k}] * (self.k is not None)
        constraints += [{"type": "bounds", "lower": self.lower, "upper": self.upper}] * bool(self.lower > -np.inf)
        return {"loss": self.loss, "intercept": self.intercept, "penalty": penalty, "constraints": constraints}

    def mean_loss(self, f):
        seen = self.weights > 0
        with np.errstate(over="ignore"):
            return float(self.weights[seen] @ LOSSES[self.loss][0](self.y[seen], f[seen]) / self.weights.sum())

    def value(self, w, b):
        """The objective, and how far round-off in the predictions could move it."""
        f, slip = self.X.astype(np.longdouble) @ w + b, 1e-14 * (abs(self.X) @ abs(w) + abs(b) + self.unit)
        loss = self.mean_loss(f)
        blur = max(abs(self.mean_loss(f + slip * sign) - loss) for sign in (1, -1, np.sign(f - self.y)))
        penalty = self.l0 * np.count_nonzero(w) + self.l1 * abs(w).sum() + self.l2 * w @ w
        return loss + penalty, blur + 1e-14 * self.mean_loss(0 * f)

    def points(self):
        """A feasible point for each subset, which is its best unless CVXPY falls short."""
        share = self.weights / self.weights.sum()
        X, y, share = self.X[share > 0], self.y[share > 0], share[share > 0]
        mean = (X[0] + share @ (X - X[0])) * self.intercept
        size = self.mean_loss(0 * self.y) or 1.0
        stiffness = np.sqrt(share @ (X - mean) ** 2) / self.unit + self.l1 / size + (self.l2 / size) ** 0.5
        units = 1 / np.maximum(np.where(stiffness > 0, stiffness, 1.0), 1 / (self.upper - self.lower))
        v, b, on = cp.Variable(COLUMNS), cp.Variable(), cp.Parameter(COLUMNS)
        f = ((X - mean) * units / self.unit) @ v + b * self.intercept
        objective = share @ LOSSES[self.loss][1](y / self.unit, f, self.unit)
        objective += self.l1 * units @ cp.abs(v) + self.l2 * units**2 @ cp.square(v)
        limits = [v >= np.maximum(self.lower / units, -1e4), v <= np.minimum(self.upper / units, 1e4), cp.abs(b) <= 1e4]
        problem = cp.Problem(cp.Minimize(objective / size), [cp.multiply(1 - on, v) == 0, *limits])
        for count in range(1 + (COLUMNS if self.k is None else self.k)):
            for subset in combinations(range(COLUMNS), count):
                on.value = 1.0 * np.isin(range(COLUMNS), subset)
                with suppress(cp.SolverError):
                    problem.solve(cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11, warm_start=False)
                    if v.value is not None:
                        w = np.clip(v.value * units * on.value, self.lower, self.upper)
                        yield w, (b.value * self.unit - mean @ w) * self.intercept


def hostile_case(seed):
    rng, loss = np.random.default_rng(seed), list(LOSSES)[seed % len(LOSSES)]

    def chance(probability):
        return bool(rng.random() < probability)

    rows = int(rng.choice([1, 2, 3, 5])) if chance(0.2) else 20
    X = rng.standard_normal((rows, COLUMNS)) + rng.uniform(0, 1.5) * rng.standard_normal((rows, 1))
    y = X @ (rng.standard_normal(COLUMNS) * (rng.random(COLUMNS) < 0.6))
    y, unit = y + rng.standard_normal(rows) * chance(0.8), 1.0  # with no noise it separates, or fits exactly
    if loss in CLASSIFIERS:
        y = np.where(y > 0, 1.0, -1.0)
    elif loss == "poisson":
        y = 1.0 * rng.poisson(np.exp(np.clip(y, -2, 2)))
    elif chance(0.4):
        unit = 10 ** rng.uniform(-9, 9)
    if chance(0.3):
        X[:, 1] = X[:, 0] + rng.choice([0, 0, 1e-4, 1e-7]) * rng.standard_normal(rows)
    if chance(0.4):
        X = X * 10 ** rng.uniform(-9, 9, COLUMNS if chance(0.5) else 1)
    if chance(0.15):
        X[:, rng.integers(COLUMNS)] = rng.choice([0, 0.1, 1e9])
    weights = 10 ** rng.uniform(-3, 3, rows) * (rng.random(rows) < 0.7) if chance(0.25) else np.ones(rows)
    weights[0] = 1.0
    case = Case(X, y * unit, weights, loss, chance(0.7), unit)
    size, reach = case.mean_loss(0 * y) or 1.0, unit / (abs(X[:, 0]).max() or 1.0)
    if chance(0.55):
        case.k = int(rng.integers(1, COLUMNS))
    if case.k is None or chance(0.25):
        case.l0 = size * 10 ** (rng.uniform(-9, 9) if chance(0.2) else rng.uniform(-3, -0.5))
    case.l1 = chance(0.2) * size / reach * 10 ** rng.uniform(-5, -1)
    case.l2 = chance(0.45) * size / reach**2 * 10 ** rng.uniform(-9 if chance(0.3) else -3, 0)
    if chance(0.35):
        case.lower, case.upper = reach * np.array([(-0.4, 0.6), (0, np.inf), (-20, 20), (-1e6, 1e6)][rng.integers(4)])
    return case


def survey(seed, solvers=("auto",), time_limit=10):
    """Each solver's Fit or rs.Error. A fit is feasible and truly valued, and no subset lies below its bound."""
    case, results = hostile_case(seed), []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        best = min(sum(case.value(w, b)) for w, b in [(np.zeros(COLUMNS), 0.0), *case.points()])
        for solver in solvers:
            try:
                results.append(rs.fit(case.spec(), case.X, case.y, case.weights, solver=solver, time_limit=time_limit))
            except rs.Error as error:
                results.append(error)
    for fit in (result for result in results if isinstance(result, rs.Fit)):
        value, blur = case.value(fit.coef, fit.intercept or 0.0)
        assert abs(value - fit.objective) <= 1e-8 * value + blur, f"{fit} is really {value:.9g}"
        assert case.k is None or np.count_nonzero(fit.coef) <= case.k
        assert ((case.lower <= fit.coef) & (fit.coef <= case.upper)).all()
        slack = 1 + (2e-8 if fit.certificate.evidence == "checked" else 2e-6)
        bound = fit.certificate.lower_bound
        assert bound <= best * slack + blur, f"{fit} has a bound of {bound:.9g}, above {best:.9g}"
        assert fit.status != "optimal" or value <= best * slack + blur, f"{fit} is beaten by {best:.9g}"
    return results

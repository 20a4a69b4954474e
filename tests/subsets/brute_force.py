"""Seeded small problems, and their optima by trying every subset with NumPy, SciPy or hand-written CVXPY."""

from dataclasses import dataclass
from itertools import product

import cvxpy as cp
import numpy as np
from scipy.optimize import lsq_linear

SHAPES = ("plain", "wide", "collinear", "duplicate", "constant", "scales")
LOSSES = {
    "half_squared": lambda y, f: cp.square(y - f) / 2,
    "absolute": lambda y, f: cp.abs(y - f),
    "huber": lambda y, f: cp.huber(y - f, 1.0) / 2,
    "logistic": lambda y, f: cp.logistic(-cp.multiply(y, f)),
    "hinge": lambda y, f: cp.pos(1 - cp.multiply(y, f)),
    "poisson": lambda y, f: cp.exp(f) - cp.multiply(y, f) - y + y * np.log(np.maximum(y, 1)),
}


@dataclass
class Case:
    X: np.ndarray
    y: np.ndarray
    loss: str
    weights: np.ndarray
    intercept: bool
    k: int | None
    l0: float
    l1: float
    l2: float
    bounds: tuple | None
    total: float | None  # of the coefficients
    groups: list | None
    always: list | None
    scale: float = 1.0  # of y, as rlsspec sees it

    def arguments(self):
        s = self.scale
        counting = {key: value for key in ("groups", "always") if (value := getattr(self, key))}
        strengths = {"lasso": self.l1 * s, "ridge": self.l2}
        penalty = [{"type": name, "lambda": lam} for name, lam in strengths.items() if lam]
        penalty += [{"type": "l0", "lambda": self.l0 * s**2, **counting}] * bool(self.l0)
        constraints = [{"type": "cardinality", "k": self.k, **counting}] * (self.k is not None)
        if self.bounds:
            constraints.append({"type": "bounds", "lower": self.bounds[0] * s, "upper": self.bounds[1] * s})
        if self.total is not None:
            total = self.total * s
            constraints.append(
                {"type": "linear", "matrix": np.ones((1, self.X.shape[1])), "lower": total, "upper": total}
            )
        loss = {"type": "huber", "delta": 1.0} if self.loss == "huber" else self.loss
        spec = {"loss": loss, "intercept": self.intercept, "penalty": penalty, "constraints": constraints}
        return spec, self.X, self.y * s, self.weights

    def masks(self):
        """Every allowed pattern of non-zeros, with its count."""
        p, targets = self.X.shape[1], self.y.shape[1]
        counted = [j for j in range(p) if j not in (self.always or ())]
        if self.groups:
            listed = [[j for j in group if j in counted] for group in self.groups]
            units = [(g, slice(None)) for g in listed if g]
            units += [([j], slice(None)) for j in counted if not any(j in g for g in listed)]
        else:
            units = list(product(counted, range(targets)))
        for flags in product((False, True), repeat=len(units)):
            if self.k is None or sum(flags) == min(self.k, len(units)) or (self.l0 and sum(flags) < self.k):
                mask = np.ones((p, targets), dtype=bool)
                for flag, unit in zip(flags, units, strict=True):
                    mask[unit] = flag
                yield mask, sum(flags)

    def optimum(self):
        plain = self.loss == "half_squared" and not self.l1 and self.total is None
        fit = self._least_squares if plain else self._conic()
        return self.scale**2 * min(fit(mask) + self.l0 * count for mask, count in self.masks())

    def _least_squares(self, mask):
        share, total = self.weights / self.weights.sum(), 0.0
        X, Y = ((a - self.intercept * (share @ a)) * np.sqrt(share)[:, None] for a in (self.X, self.y))
        for kept, y in zip(mask.T, Y.T, strict=True):
            kept = kept & (np.linalg.norm(X, axis=0) > 1e-13)
            A, b = (
                np.vstack([X[:, kept], np.sqrt(2 * self.l2) * np.eye(kept.sum())]),
                np.append(y, np.zeros(kept.sum())),
            )
            if kept.any():
                norms = np.linalg.norm(A, axis=0)
                A = A / norms
                if self.bounds:
                    b = b - A @ lsq_linear(A, b, [end * norms for end in self.bounds], "bvls", tol=1e-14).x
                else:
                    b = b - A @ np.linalg.lstsq(A, b, rcond=1e-13)[0]
            total += b @ b / 2
        return total

    def _conic(self):
        (n, p), targets = self.X.shape, self.y.shape[1]
        w, b, off = cp.Variable((p, targets)), cp.Variable((1, targets)), cp.Parameter((p, targets))
        f = self.X @ w + self.intercept * np.ones((n, 1)) @ b
        objective = cp.sum(self.weights / self.weights.sum() @ LOSSES[self.loss](self.y, f))
        objective += (self.l1 * cp.sum(cp.abs(w)) if self.l1 else 0) + self.l2 * cp.sum_squares(w)
        constraints = [cp.multiply(off, w) == 0]
        if self.bounds:
            constraints += [w >= self.bounds[0]] + [w <= self.bounds[1]] * bool(np.isfinite(self.bounds[1]))
        if self.total is not None:
            constraints.append(cp.sum(w, axis=0) == self.total)
        problem = cp.Problem(cp.Minimize(objective), constraints)

        def fit(mask):
            off.value = 1.0 * ~mask
            try:
                return problem.solve(
                    cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10, warm_start=False
                )
            except cp.SolverError:
                return problem.solve(cp.SCS, eps=1e-10)

        return fit


def case(seed, general):
    """Least squares with a ridge and bounds; or, if general, any loss, with a lasso and an equality too."""
    rng = np.random.default_rng([seed, general])

    def chance(probability):
        return bool(rng.random() < probability)

    shape = SHAPES[seed % (len(SHAPES) - general)]
    loss = list(LOSSES)[seed % len(LOSSES)] if general else "half_squared"
    classifies = loss in ("logistic", "hinge")
    targets = 2 if chance(0.15) and not classifies else 1
    p = 4 if targets > 1 else 6 if general else 9
    n = p - 1 if shape == "wide" else 40
    X = rng.standard_normal((n, p)) + rng.uniform(0, 1.5) * rng.standard_normal((n, 1))
    if shape == "collinear":
        X[:, 1] = X[:, 0] + (1e-2 if general else 10.0 ** -rng.integers(2, 7)) * rng.standard_normal(n)
    elif shape == "duplicate":
        X[:, 1], X[:, 3] = X[:, 0], X[:, 0] - X[:, 2]
    elif shape == "constant":
        X[:, 1], X[:, 2] = 0.0, 3.0
    y = X @ (rng.standard_normal((p, targets)) * (rng.random((p, 1)) < 0.5))
    y = (y + rng.uniform(0.3, 3) * rng.standard_normal(y.shape)) / 2
    if shape == "scales":
        X = X * 10.0 ** rng.integers(-3, 4, p)
    if classifies:
        y = np.where(y + rng.standard_normal(y.shape) > 0, 1.0, -1.0)
        y[:2, 0] = 1, -1
    elif loss == "poisson":
        y = rng.poisson(np.exp(np.clip(y, -2, 2))) + (np.arange(n) == 0)[:, None] * 1.0
    may_separate = shape == "wide" and loss in ("logistic", "poisson")
    form, total = rng.choice(["l0", "k", "both"], p=[0.4, 0.45, 0.15]), 0.5 if general and chance(0.25) else None
    return Case(
        X,
        y,
        loss,
        weights=rng.uniform(0.5, 2, n) if chance(0.3) else np.ones(n),
        intercept=chance(0.7),
        k=None if form == "l0" else int(rng.integers(targets, 5)),
        l0=0.0 if form == "k" else 10 ** rng.uniform(-2.7, -1),
        l1=0.03 * (general and chance(0.5 if loss == "half_squared" else 0.2)),
        l2=10 ** rng.uniform(-3, -0.5) if chance(0.5) or may_separate else 0.0,
        bounds=[(-0.4, 0.6), (0.0, np.inf), (-20.0, 20.0)][rng.integers(3)] if chance(0.35) else None,
        total=total,
        groups=[[0, 1], [2, p - 1]] if chance(0.25) else None,
        always=[int(rng.integers(p))] if chance(0.25) else None,
        scale=float(rng.choice([1e-6, 1.0, 1e6])) if loss == "half_squared" else 1.0,
    )

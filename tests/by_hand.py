"""The manual's objective and constraints in extended precision, worked out without rlsspec's arithmetic."""

from itertools import combinations_with_replacement

import numpy as np
from scipy import sparse

LONG, EPS = np.longdouble, np.finfo(float).eps


def _row_losses(loss, y, f):
    r, size = y - f, np.abs(y - f)
    return {
        "squared": lambda: r * r,
        "half_squared": lambda: r * r / 2,
        "root_mean_squared": lambda: r * r,
        "absolute": lambda: size,
        "huber": lambda: np.where(size <= loss.delta, r * r / 2, loss.delta * (size - loss.delta / 2)),
        "quantile": lambda: np.maximum(loss.tau * r, (loss.tau - 1) * r),
        "epsilon_insensitive": lambda: np.maximum(size - loss.epsilon, 0),
        "hinge": lambda: np.maximum(1 - y * f, 0),
        "squared_hinge": lambda: np.maximum(1 - y * f, 0) ** 2,
        "logistic": lambda: np.logaddexp(0, -y * f),
        "multinomial": lambda: np.logaddexp.reduce(f - (f * (y > 0)).sum(axis=1, keepdims=True), axis=1, keepdims=True),
        "poisson": lambda: np.exp(f) - y * f - y + y * np.log(np.where(y > 0, y, 1)),
        "none": lambda: 0 * f,
    }[loss.type_name]()


def _matrix(term):
    return np.array(term.matrix.load(None))


def _total_variation(term, t):
    if term.edges is not None:
        return sum(np.abs(t[j] - t[k]).sum() for j, k in np.asarray(term.edges, dtype=int))
    grid = t.reshape(*(term.shape or [len(t)]), -1)
    axes = range(grid.ndim - 1)
    if term.isotropic:
        return np.sqrt(sum(np.diff(grid, axis=a, append=grid.take([-1], a)) ** 2 for a in axes)).sum()
    return sum(np.abs(np.diff(grid, term.order, a)).sum() for a in axes)


def _penalty(term, t, sd):
    name, lam, size = term.type_name, term.lam, np.abs(t)
    factors = getattr(term, "factors", None)
    v = np.reshape(1.0 if factors is None else factors, (-1, 1))
    if name == "mcp":
        return (lam * (a := np.minimum(size, term.gamma * lam)) - a * a / (2 * term.gamma)).sum()
    if name == "scad":
        a = np.minimum(size, term.gamma * lam)
        return (lam * a - np.maximum(a - lam, 0) ** 2 / (2 * (term.gamma - 1))).sum()
    formulas = {
        "lasso": lambda: (v * size).sum(),
        "ridge": lambda: (v * t * t).sum(),
        "elastic_net": lambda: (v * (term.l1_ratio * size + (1 - term.l1_ratio) * t * t / 2)).sum(),
        "tikhonov": lambda: ((_matrix(term) @ (t - sd * np.reshape(term.center, (-1, 1)))) ** 2).sum(),
        "adaptive_lasso": lambda: (size / (np.where(sd > 0, sd, 1) * np.reshape(term.initial, (-1, 1)))).sum(),
        "group_lasso": lambda: v.item() * sum(np.sqrt((t[list(g)] ** 2).sum()) for g in term.groups),
        "tv": lambda: _total_variation(term, t),
        "generalized_lasso": lambda: np.abs(_matrix(term) @ t).sum(),
        "slope": lambda: np.sort(size.ravel())[::-1] @ np.asarray(term.weights),
        "nuclear": lambda: np.linalg.svd(t.astype(float), compute_uv=False).sum(),
    }
    return lam * formulas[name]()


class ByHand:
    def __init__(self, spec, X, y, weights, offset):
        self.spec, n = spec, len(y)
        s = np.ones(n, LONG) if weights is None else weights.astype(LONG)
        if spec.model.type_name == "signal":
            X, s = np.eye(n), s * ~np.isnan(y.reshape(n, -1)).any(axis=1)
        X = (X.toarray() if sparse.issparse(X) else X).astype(float)
        if spec.model.type_name == "polynomial":
            pairs = combinations_with_replacement(range(X.shape[1]), 2)
            X = np.column_stack([X, *(X[:, j] * X[:, k] for j, k in pairs)])
        used = s > 0
        labels = y if spec.model.type_name == "signal" else y[used]
        self.X, self.weights, y = X[used].astype(LONG), s[used], y[used].reshape(used.sum(), -1)
        if spec.classifies:
            classes = np.unique(labels)
            y = np.where(y == (classes if spec.loss.type_name == "multinomial" else classes[1:]), 1, -1)
        self.y, self.shares = y.astype(LONG), self.weights / s.sum()
        self.offset = 0 if offset is None else offset[used, None]
        self.centred = centred = spec.intercept and spec.model.type_name != "signal"
        moved = self.X - centred * self.X[self.shares.argmax()]
        spread = np.sqrt(self.shares @ (moved - centred * (self.shares @ moved)) ** 2)
        self.mean = centred * (self.shares @ self.X)
        self.sd = (spread if spec.standardize else np.ones_like(spread))[:, None]

    def _loss(self, f):
        means = self.shares @ _row_losses(self.spec.loss, self.y, f)
        return (np.sqrt(means) if self.spec.loss.type_name == "root_mean_squared" else means).sum()

    def _penalties(self, w):
        return sum(_penalty(term, self.sd * w, self.sd) for term in self.spec.penalty)

    def _predictions(self, w, b):
        return self.X @ w + b + self.offset

    def objective(self, w, b):
        return self._loss(self._predictions(w, b)) + self._penalties(w)

    def _blur(self, w, b):
        return 8 * EPS * (np.abs(self.X) @ np.abs(w) + np.abs(b) + np.abs(self.offset) + np.abs(self.y).max())

    def round_off(self, w, b):
        """How far the objective can move when the coefficients and the predictions are rounded to doubles."""
        f, blur = self._predictions(w, b), self._blur(w, b)
        ways = [np.sign(self.y - f), np.sign(f - self.y), np.sign(self.y), -np.sign(self.y), 1]
        loss = max(abs(self._loss(f + way * blur) - self._loss(f)) for way in ways)
        signs = np.random.default_rng(0).choice([-1, 1], (8, *w.shape))
        loss += 8 * EPS * (self.shares @ self.y**2).sum() * (self.spec.loss.type_name == "poisson")  # its terms cancel
        error = 1e-13 if self.spec.standardize else 8 * EPS  # a spread is summed in doubles
        return loss + max(abs(self._penalties(w + error * way * w) - self._penalties(w)) for way in signs)

    def violation(self, w, b, floor=1.0):
        """The worst constraint's, beside the numbers in it and `floor` times the largest coefficient."""
        misses, t = [0.0], self.sd * w
        size = np.abs(w) + floor * np.abs(w).max(axis=0) + 1e-300
        for term in self.spec.constraints:
            name = term.type_name
            if name in ("bounds", "linear"):
                A = np.eye(len(w)) if name == "bounds" else _matrix(term)
                z = A @ w
                inside = np.clip(z, np.reshape(term.lower, (-1, 1)), np.reshape(term.upper, (-1, 1)))
                misses.append((np.abs(z - inside) / (np.abs(A) @ size + np.abs(inside))).max())
            elif name == "monotone":
                misses.append(((w[:-1] - w[1:]) / (size[:-1] + size[1:])).max())
            elif name == "residual":
                miss = np.maximum(np.abs(self.y - self._predictions(w, b)) - floor * self._blur(w, b), 0)
                whole = max(term.radius, 1e-2 * np.sqrt((self.weights @ (self.y - self.offset) ** 2).sum()), 1e-300)
                misses.append((np.sqrt((self.weights @ miss**2).sum()) - term.radius) / whole)
            else:
                misses.append((np.abs(t).sum() if name == "l1_ball" else np.sqrt((t * t).sum())) / term.radius - 1)
        return max(misses)

    def closest_fit(self):
        """The norm of the residuals that plain least squares reaches."""
        columns = np.sqrt(self.weights)[:, None] * np.column_stack(
            [self.X - self.mean, np.full(len(self.X), self.centred)]
        )
        columns /= np.abs(columns).max(axis=0) + 1e-300
        target = np.sqrt(self.weights)[:, None] * (self.y - self.offset)
        solution = np.linalg.lstsq(columns.astype(float), target.astype(float), rcond=1e-6)[0]
        return np.sqrt(((target - columns @ solution) ** 2).sum())

    def neighbours(self, w, b):
        """Points near an answer, and the origin, none of which may fall below a true bound."""
        steps = [-w, 1e-3 * w, -1e-3 * w]
        steps += [share * w * (np.arange(len(w)) == j)[:, None] for j in range(min(len(w), 6)) for share in (-1, 1e-2)]
        return [(w + step, b - self.mean @ step) for step in steps]

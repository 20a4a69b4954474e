"""The seeded problems of the test suite."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from rlsspec.errors import SpecError, suggestion
from rlsspec.linalg.arrays import Array
from rlsspec.spec.spec import Spec


@dataclass(frozen=True, eq=False, repr=False)
class Case:
    name: str
    about: str
    spec: Spec
    X: Array
    y: Array
    sample_weight: Array | None = None

    def __repr__(self) -> str:
        return self.name


def suite_cases(only: str | Sequence[str] = "*", seed: int = 0) -> list[Case]:
    """The problems whose names match one of the patterns in `only`, such as "lasso-*"."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise SpecError(f"the seed is {seed!r}. Give a whole number, 0 or more.")
    cases = [*_least_squares(seed), *_other_terms(seed)]
    names = matching([case.name for case in cases], only)
    return [case for case in cases if case.name in names]


def matching(names: Sequence[str], only: str | Sequence[str]) -> list[str]:
    patterns = [only] if isinstance(only, str) else list(only) or ["*"]
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise SpecError(f"no problem of the suite matches {pattern!r}. {suggestion(pattern, names)}")
    return [name for name in names if any(fnmatchcase(name, pattern) for pattern in patterns)]


def _data(seed: int, n: int, p: int, correlation: float = 0.5) -> tuple[Array, Array, np.random.Generator]:
    rng = np.random.default_rng([seed, n, p])
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = correlation * X[:, j - 1] + (1 - correlation**2) ** 0.5 * X[:, j]
    w = np.zeros(p)
    w[rng.choice(p, 5, replace=False)] = rng.uniform(0.5, 2, 5) * rng.choice([-1, 1], 5)
    return X + rng.uniform(-1, 1, p), X @ w + 3 + 0.5 * rng.standard_normal(n), rng


def _lambda_max(X: Array, y: Array) -> float:
    return float(np.abs((X - X.mean(axis=0)).T @ (y - y.mean())).max()) / len(y)


def _least_squares(seed: int) -> Iterator[Case]:
    X, y, rng = _data(seed, 60, 12)
    wide, wide_y, _ = _data(seed, 25, 300)
    close, close_y, _ = _data(seed, 60, 12, 0.999)
    scales, weights = np.logspace(-6, 6, 12), rng.integers(0, 5, 60).astype(float)
    situations: list[tuple[str, str, Array, Array, float, dict[str, Any]]] = [
        ("plain", "a well-scaled problem", X, y, 0.1, {}),
        ("no-intercept", "no intercept", X, y, 0.1, {"intercept": False}),
        ("wide", "twelve times as many columns as rows", wide, wide_y, 0.05, {}),
        ("correlated", "neighbouring columns correlate at 0.999", close, close_y, 0.001, {}),
        ("duplicate-columns", "each of four columns appears twice", np.hstack([X, X[:, :4]]), y, 0.05, {}),
        ("constant-columns", "a column of 0.1s and one of 0s", np.hstack([X, [[0.1, 0.0]] * 60]), y, 0.1, {}),
        ("extreme-scales", "columns scaled from 1e-6 to 1e6", X * scales, y, 0.1, {}),
        ("standardized", "those scales, standardised", X * scales, y, 0.1, {"standardize": True}),
        ("large-means", "every column's mean is about 1e4", X + 1e4, y, 0.1, {}),
        ("tiny-target", "y scaled by 1e-6", X, y * 1e-6, 0.1, {}),
        ("huge-target", "y scaled by 1e6", X, y * 1e6, 0.1, {}),
        ("lambda-near-0", "lambda is 1e-8 of lambda_max", X, y, 1e-8, {}),
        ("wide-small-lambda", "p ≫ n, near interpolation", wide, wide_y, 1e-3, {}),
        ("lambda-max", "lambda is the lasso's lambda_max", X, y, 1.0, {}),
        ("weighted", "sample weights, some of them 0", X, y, 0.1, {}),
        ("non-negative", "no coefficient below 0", X, y, 0.02, {"constraints": {"type": "bounds", "lower": 0}}),
    ]
    for kind in ("lasso", "elastic_net", "ridge"):
        for name, about, columns, target, share, fields in situations:
            if kind != "lasso" and name == "lambda-max":
                continue
            lam = share * _lambda_max(X if name in ("extreme-scales", "standardized") else columns, target)
            penalty = {"type": kind, "lambda": lam} | ({"l1_ratio": 0.5} if kind == "elastic_net" else {})
            spec = Spec(loss="half_squared", penalty=penalty, **fields)
            yield Case(f"{kind}-{name}", about, spec, columns, target, weights if name == "weighted" else None)


def _other_terms(seed: int) -> Iterator[Case]:
    lasso, ridge = {"type": "lasso", "lambda": 0.02}, {"type": "ridge", "lambda": 0.02}

    def labels(y: Array) -> Array:
        return np.where(y > np.median(y), 1, -1)

    def counts(y: Array) -> Array:
        return np.floor(np.exp((y - y.mean()) / y.std() + 0.5))

    for shape, about, n, p in (("plain", "a well-scaled problem", 60, 12), ("wide", "p ≫ n", 25, 120)):
        X, y, _ = _data(seed, n, p)
        groups = {"type": "group_lasso", "lambda": 0.1, "groups": np.arange(p).reshape(-1, 3).tolist()}
        kinds: list[tuple[str, Any, Any, Callable[[Array], Array]]] = [
            ("logistic_lasso", "logistic", lasso, labels),
            ("logistic_ridge", "logistic", ridge, labels),
            ("svm", "hinge", ridge, labels),
            ("poisson_lasso", "poisson", lasso, counts),
            ("huber_lasso", {"type": "huber", "delta": 0.5}, lasso, np.copy),
            ("quantile_lasso", {"type": "quantile", "tau": 0.8}, lasso, np.copy),
            ("group_lasso", "half_squared", groups, np.copy),
        ]
        for kind, loss, penalty, target in kinds:
            yield Case(f"{kind}-{shape}", about, Spec(loss=loss, penalty=penalty), X, target(y))

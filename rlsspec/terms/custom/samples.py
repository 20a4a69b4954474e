"""Seeded inputs for the checks. Round numbers come first, so that the first failure is the simplest."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from rlsspec.linalg.arrays import Array

ROUND = (0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5, 3.0, -3.0, 1.5, -1.5, 5.0, -5.0, 10.0, -10.0, 0.1, -0.1)


def landmarks(term: Any) -> list[float]:
    """The sizes near which a term's branches are likely to change: 1, and its own fields."""
    fields = [value for name in term.own_fields() if isinstance(value := getattr(term, name), Real)]
    return [1.0, *(abs(float(value)) for value in fields if 1e-30 < abs(float(value)) < 1e30)]


def sizes_and_steps(marks: list[float], count: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    near = rng.choice(marks, count) * 10 ** rng.uniform(-1, 1.3, count)
    sizes = np.where(rng.random(count) < 0.65, near, 10 ** rng.uniform(-7, 7, count))
    # A norm's threshold is t itself; a square's prox depends on t alone.
    return sizes, np.where(rng.random(count) < 0.75, sizes, 1.0) * 10 ** rng.uniform(-2, 0.7, count)


def entries_and_steps(marks: list[float], count: int) -> tuple[Array, Array]:
    sizes, steps = sizes_and_steps(marks, count)
    signs = np.random.default_rng(1).choice([-1.0, 1.0], count)
    return np.r_[np.tile(ROUND, 3), signs * sizes], np.r_[np.repeat([1.0, 0.5, 2.0], len(ROUND)), steps]


def arrays_and_steps(marks: list[float], shape: tuple[int, ...], count: int) -> list[tuple[Array, float]]:
    rng = np.random.default_rng(2)
    pairs = [(np.resize(np.roll(ROUND, -start), shape), (1.0, 0.5)[start % 2]) for start in range(count // 8)]
    for index, (size, step) in enumerate(zip(*sizes_and_steps(marks, count), strict=True)):
        v = size * rng.standard_normal(shape)
        if index % 4 == 0:  # few entries, so that a slip in one is not lost in the sum
            v = v * (rng.random(shape) < 3 / v.size)
        pairs.append((np.abs(v) if index % 7 == 0 else v, float(step)))
    return pairs


def noise_of(function: Callable[..., Any], x: Array) -> Any:
    """A generous bound on a form's round-off, from evaluating it with every step's result disturbed."""
    rng, exact = np.random.default_rng(3), function(x, None)

    def disturbed(result: Any) -> Any:
        return result * (1 + 1e-12 * rng.uniform(-1, 1, np.shape(result)))

    change = sum(np.abs(function(x, disturbed) - exact) for _ in range(3))
    return np.nan_to_num(change + 1e-13 * np.abs(exact), nan=0.0, posinf=0.0)

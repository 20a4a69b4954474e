"""Logarithms that keep their digits, and stay quiet, at the ends of their domains."""

import numpy as np

from rlsspec.linalg.arrays import Array


def log_or_zero(x: Array) -> Array:
    return np.log(np.where(x > 0, x, 1.0))


def x_log_x(x: Array) -> Array:
    return x * log_or_zero(x)


def one_plus_x_log(x: Array) -> Array:
    """(1 + x)·log(1 + x)."""
    return (1 + x) * np.log1p(np.where(x > -1, x, 0.0))

"""The values to try for the one marked auto."""

import numpy as np

from rlsspec.fitting.grid import default_grid
from rlsspec.linalg.arrays import Array
from rlsspec.problem.binding import Binding
from rlsspec.terms.penalty import Penalty


def candidates(binding: Binding) -> Array:
    """Without repeats, and the most regularised first."""
    spec = binding.spec
    if spec.auto_term is None:
        return np.array([binding.strength or 0.0])
    values = np.unique(default_grid(binding) if spec.given_lambdas is None else spec.given_lambdas)
    return values[::-1].copy() if isinstance(binding.varied, Penalty) else values

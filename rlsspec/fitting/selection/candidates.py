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
    # A larger limit on the coefficients frees them, but a larger limit on the residual lets them shrink.
    larger_is_stronger = isinstance(binding.varied, Penalty) or any(b.on_predictions for b in binding.varying)
    return values[::-1].copy() if larger_is_stronger else values

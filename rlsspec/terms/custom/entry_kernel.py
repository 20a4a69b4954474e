"""A compiled scalar prox, applied to every entry of a vector."""

from typing import Any

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.jit import kernel


@kernel
def prox_of_entries(prox: Any, v: Array, steps: Array, parameters: Array) -> Array:
    result = np.empty(len(v))
    for j in range(len(v)):
        result[j] = prox(v[j], steps[j], parameters.ctypes)
    return result

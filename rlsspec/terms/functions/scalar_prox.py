"""A penalty's prox on one number, compiled so that the coordinate kernels can call it through a pointer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rlsspec.linalg.arrays import Array


@dataclass(frozen=True, eq=False)
class ScalarProx:
    """For the function Σ weights·r(z): `function(v, t, *parameters)` is argmin (x − v)²/2 + t·r(x)."""

    function: Callable[..., float]
    parameters: tuple[float, ...]
    weights: Array  # (1, 1) or (rows, 1)
    packed: Callable[..., float] | None = None  # `function` with its parameters in an array, for the disk cache

    @property
    def compiled(self) -> Any:
        """A numba cfunc of the type float64(float64 v, float64 t, float64* parameters)."""
        from rlsspec.linalg.pointers import cached_pointer, scalar_pointer

        if self.packed is not None:
            return cached_pointer(self.function, self.packed)
        return scalar_pointer(self.function, len(self.parameters))

    @cached_property
    def _held(self) -> tuple[Any, Array]:
        return self.compiled, np.array([*self.parameters, 0.0])

    @property
    def addresses(self) -> tuple[int, int]:
        """Of the compiled function and of its parameters. They hold for as long as this object lives."""
        compiled, parameters = self._held
        return compiled.address, parameters.ctypes.data

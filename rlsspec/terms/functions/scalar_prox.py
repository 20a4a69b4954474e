"""A penalty's prox on one number, compiled so that the coordinate kernels can call it through a pointer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rlsspec.linalg.arrays import Array


@dataclass(frozen=True, eq=False)
class ScalarProx:
    """For the function Σ weights·r(z): `function(v, t, *parameters)` is argmin (x − v)²/2 + t·r(x)."""

    function: Callable[..., float]
    parameters: tuple[float, ...]
    weights: Array  # (1, 1) or (rows, 1)

    @property
    def compiled(self) -> Any:
        """A numba cfunc of the type float64(float64 v, float64 t, float64* parameters)."""
        from rlsspec.linalg.pointers import scalar_pointer

        return scalar_pointer(self.function, len(self.parameters))

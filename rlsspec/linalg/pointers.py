"""Plain Python functions as typed pointers. A kernel that takes one is compiled once and stays in the disk cache."""

from collections.abc import Callable
from functools import cache, lru_cache
from types import FunctionType
from typing import Any

import numba
from numba import types
from numba.extending import register_jitable
from numba.np.unsafe.ndarray import to_fixed_tuple

SCALAR_SIGNATURE = types.float64(types.float64, types.float64, types.CPointer(types.float64))


@lru_cache(maxsize=64)
def scalar_pointer(function: Callable[..., float], count: int) -> Any:
    """`function(v, t, *parameters)`, with `count` parameters, as a cfunc of SCALAR_SIGNATURE."""
    # A copy with no annotations: numba would evaluate them, and they may name what only a type checker imports.
    bare = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
    inner = numba.njit(error_model="numpy")(bare)

    def with_parameters(v: float, t: float, parameters: Any) -> float:
        return inner(v, t, *to_fixed_tuple(numba.carray(parameters, count), count))

    def without(v: float, t: float, parameters: Any) -> float:
        return inner(v, t)

    return numba.cfunc(SCALAR_SIGNATURE, error_model="numpy")(with_parameters if count else without)


@cache
def cached_pointer(function: Callable[..., float], packed: Callable[..., float]) -> Any:
    """The same through `packed`, which calls `function` from its own file. Unlike a closure, it can be kept on disk."""
    register_jitable(function)
    try:
        return numba.cfunc(SCALAR_SIGNATURE, error_model="numpy", cache=True)(packed)
    except RuntimeError:  # neither the install nor the home folder is writable
        return numba.cfunc(SCALAR_SIGNATURE, error_model="numpy")(packed)

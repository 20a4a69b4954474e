"""Calling a user's method, so that whatever goes wrong names it."""

import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from rlsspec.errors import Error, SpecError
from rlsspec.linalg.arrays import Array


class MethodError(SpecError):
    """A term's own method raised, returned the wrong kind of thing, or disagrees with the others."""


def called(name: str, method: Callable[..., Any], *arguments: Any) -> Any:
    """The method gets copies of arrays, so it may work in place."""
    try:
        with np.errstate(all="ignore"):  # np.where evaluates the branch that it does not take
            return method(*(a.copy() if isinstance(a, np.ndarray) else a for a in arguments))
    except Error:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[1:2]
        place = "".join(f" ({frame.filename}, line {frame.lineno})" for frame in frames)
        inputs = ", ".join(map(written, arguments))
        raise MethodError(
            f"{name}({inputs}) raised {type(error).__name__}: {str(error).strip().rstrip('.')}{place}. "
            "Mend that method."
        ) from error


def as_result(name: str, result: Any, shape: tuple[int, ...]) -> Array:
    array = np.asarray(result)
    if array.dtype.kind not in "biuf" or (array.shape != shape and not array.size == 1 == np.prod(shape)):
        needed = f"an array of shape {shape}" if shape else "one number (the sum over all entries)"
        found = f"shape {array.shape}" if array.dtype.kind in "biuf" else type(result).__name__
        raise MethodError(f"{name} returned {found}. It must return {needed}.")
    return array.astype(float, copy=False).reshape(shape)


def written(value: Any) -> str:
    """A number or an array, short enough for a message."""
    if isinstance(value, np.ndarray) and value.ndim:
        rows = [written(row) for row in value[:6]]
        return f"[{', '.join(rows)}{f', … ({len(value)} in all)' if len(value) > 6 else ''}]"
    return f"{float(value) + 0.0:.10g}" if isinstance(value, float | np.ndarray | np.number) else str(value)

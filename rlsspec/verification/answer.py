"""Someone else's coefficients, in whatever container, as a (p, targets) matrix and a row of intercepts."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rlsspec.data.arrays import as_array
from rlsspec.data.table import is_frame, is_series
from rlsspec.errors import DataError, suggestion
from rlsspec.linalg.arrays import Array
from rlsspec.problem.binding import Binding
from rlsspec.results.fit import Fit

_INTERCEPT_NAMES = ("intercept", "(intercept)", "const")


class Point(NamedTuple):
    coef: Array  # (p, targets)
    intercept: Array  # (targets,)


def output_names(binding: Binding) -> list[str]:
    """What each column of `coef` predicts."""
    classes = binding.targets.classes
    names = binding.data.target_names if classes is None else classes[-binding.fixed.targets :].tolist()
    return [str(name) for name in names]


def entry_name(binding: Binding, row: int | None, column: int) -> str:
    """One coefficient, or with no row an intercept."""
    name = "(intercept)" if row is None else binding.columns.names[row]
    return name if binding.fixed.targets == 1 else f"{name} [{output_names(binding)[column]}]"


def as_point(binding: Binding, coef: Any, intercept: Any) -> Point:
    """An intercept that is not given is 0."""
    if coef is None:
        raise DataError("there is no answer to verify. Pass coef=, and intercept= if the model has one.")
    if isinstance(coef, Fit):
        raise DataError("coef is a whole Fit. Pass coef=fit.coef, intercept=fit.intercept.")
    if (named := _by_name(binding, coef)) is not None:
        coef, intercept = _in_order(binding, named, intercept)
    matrix = _shaped(binding, _numbers(coef, "coef"))
    row = np.zeros(matrix.shape[1]) if intercept is None else _row(binding, intercept, "intercept")
    if not row.any():
        row = np.zeros(matrix.shape[1])
    if len(row) != matrix.shape[1]:
        raise DataError(f"intercept has {len(row)} values, but the model has {matrix.shape[1]}. Give one an output.")
    if not np.isfinite(both := np.vstack([matrix, row])).all():
        at, column = np.argwhere(~np.isfinite(both))[0]
        name = entry_name(binding, at if at < len(matrix) else None, column)
        raise DataError(f"the answer's value for {name!r} is {both[at, column]}. Did its solver diverge? Give numbers.")
    return Point(matrix, row)


def _numbers(values: Any, what: str) -> Array:
    array = as_array(values, what)
    try:
        if array.dtype.kind in "iufO":
            return array.astype(float)
    except TypeError, ValueError, OverflowError:
        pass
    raise DataError(f"{what} holds something other than real numbers. Give only numbers.")


def _row(binding: Binding, value: Any, what: str) -> Array:
    """One value for each output: a number, a list, or a map from the outputs' names."""
    if isinstance(value, Mapping):
        given, outputs = {str(key): entry for key, entry in value.items()}, output_names(binding)
        if set(given) != set(outputs):
            raise DataError(f"{what} has values for {list(given)}, but the outputs are {outputs}. Give one for each.")
        value = [given[name] for name in outputs]
    return _numbers(value, what).ravel()


def _by_name(binding: Binding, coef: Any) -> list[tuple[Any, Any]] | None:
    if isinstance(coef, Mapping):
        return list(coef.items())
    index = getattr(coef, "index", ()) if is_series(coef) or is_frame(coef) else ()
    if is_frame(coef) and set(map(str, coef.columns)) & set(binding.columns.names):
        return [(name, coef[name]) for name in coef.columns]
    if not any(isinstance(label, str) for label in index) and list(index) == list(range(len(index))):
        return None
    if is_frame(coef) and set(map(str, coef.columns)) == set(output_names(binding)):
        return [(label, row.to_dict()) for label, row in coef.iterrows()]
    return list(zip(index, coef.to_numpy(), strict=True))


def _in_order(binding: Binding, named: list[tuple[Any, Any]], intercept: Any) -> tuple[Array, Any]:
    names, targets = list(binding.columns.names), binding.fixed.targets
    known: set[str] = set(names)
    rows: dict[str, Array] = {}
    for key, value in named:
        by_position = isinstance(key, int | np.integer) and str(key) not in known and 0 <= key < len(names)
        name = names[key] if by_position else str(key)
        if name not in known and name.lower() in _INTERCEPT_NAMES:
            if intercept is not None:
                raise DataError(f"the intercept is given twice, once as {name!r} among the coefficients. Remove one.")
            intercept = value
            continue
        if name not in known:
            raise DataError(f"the answer names {name!r}, which is not a column. {suggestion(name, names)}")
        if name in rows:
            raise DataError(f"the answer gives {name!r} twice. Remove one.")
        rows[name] = _row(binding, value, f"the coefficient of {name!r}")
        if len(rows[name]) != targets:
            raise DataError(f"{name!r} has {len(rows[name])} values, but the model has {targets}. Give one an output.")
    if absent := [name for name in names if name not in rows]:
        more = f" and {len(absent) - 1:,} more" * (len(absent) > 1)
        raise DataError(f"the answer has no coefficient for {absent[0]!r}{more}. List every column, zeros too.")
    return np.array([rows[name] for name in names]), intercept


def _shaped(binding: Binding, coef: Array) -> Array:
    count, targets = shape = binding.columns.count, binding.fixed.targets
    if coef.shape == shape or (coef.ndim < 2 and coef.size == count * targets and 1 in shape):
        return coef.reshape(shape)
    if coef.shape == (targets, count):  # scikit-learn's layout
        return coef.T
    fix = "Pass the intercept apart, as intercept=." if coef.size == (count + 1) * targets else "Give one a column."
    if binding.features.kernel is not None:
        fix = "Give one for each training row, with 0 where it is not a support vector."
    raise DataError(f"coef has shape {coef.shape}, but this model's has {(count,) if targets == 1 else shape}. {fix}")

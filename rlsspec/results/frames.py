"""Fits and paths as whole tables: pandas frames, and the rows of a CSV file."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from rlsspec.results.summary import output_names, strength_name

if TYPE_CHECKING:
    from pandas import DataFrame

    from rlsspec.results.fit import Fit
    from rlsspec.results.path import Path

_ABOUT_A_FIT = ("status", "solver", "objective", "relative_gap", "nonzero")


def _with_intercept(names: Any, taken: set[str]) -> list[str]:
    """A column that is named like one of the table's own gets a prefix."""
    taken, given = taken | {"intercept"}, list(names)
    in_use = taken | set(given)
    for position, name in enumerate(given):
        if name in taken:
            while name in in_use:
                name = f"coef:{name}"
            given[position] = name
    return ["intercept", *given]


def fit_frame(fit: Fit) -> DataFrame:
    from pandas import DataFrame, Index

    values = np.vstack([np.ravel(fit.intercept), fit.coef.reshape(len(fit.coef), -1)]) + 0.0
    names = Index(_with_intercept(fit.names, set()), name="name")
    frame = DataFrame(values, names, ["coefficient"] if fit.coef.ndim == 1 else output_names(fit))
    return frame if fit.spec.intercept and fit.spec.model.needs_inputs else frame.iloc[1:]


def path_header(path: Path) -> list[str]:
    """With several targets or classes, each name comes once for each, as `name[target]`."""
    first, fixed = path[0], [strength_name(path.spec), *_ABOUT_A_FIT]
    names = _with_intercept(path.names, set(fixed))
    if first.coef.ndim == 2:
        outputs = output_names(first)
        names = [f"{name}[{output}]" for name in names for output in outputs]
    return [*fixed, *names]


def _about(fit: Fit) -> list[Any]:
    gap = None if fit.certificate.evidence == "none" else fit.certificate.relative_gap
    return [fit.lam, fit.status, fit.solver, fit.objective, gap, np.count_nonzero(fit.coef)]


def _values(fit: Fit) -> Any:
    return np.append(fit.intercept, fit.coef) + 0.0


def path_rows(path: Path) -> Iterator[list[Any]]:
    return ([*_about(fit), *_values(fit).tolist()] for fit in path)


def path_frame(path: Path) -> DataFrame:
    from pandas import DataFrame, concat

    header, fixed = path_header(path), 1 + len(_ABOUT_A_FIT)
    about = DataFrame(map(_about, path), columns=header[:fixed]).astype({"relative_gap": float})
    values = DataFrame(np.array([_values(fit) for fit in path]), columns=header[fixed:])
    return concat([about, values], axis=1).set_index(header[0])

"""Fits along a sequence of lambdas."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rlsspec.errors import SolverError
from rlsspec.linalg.arrays import Array
from rlsspec.problem.binding import Binding
from rlsspec.results.fit import Fit, fit_of
from rlsspec.results.frames import path_frame
from rlsspec.results.markup import path_html
from rlsspec.solvers.driver import Outcome

if TYPE_CHECKING:
    from pandas import DataFrame


class Path(Sequence[Fit]):
    """`path[i]` is the Fit at `lambdas[i]`. Coefficients stay sparse until a Fit or `coefs` is asked for."""

    def __init__(self, binding: Binding, lambdas: Array, outcomes: Sequence[Outcome]) -> None:
        self.spec, self.names, self.lambdas = binding.spec, binding.columns.names, lambdas
        self.binding, self._outcomes = binding, outcomes

    def __len__(self) -> int:
        return len(self.lambdas)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Path(self.binding, self.lambdas[index], self._outcomes[index])
        return fit_of(self.binding, self._outcomes[index], self.lambdas[index].item())

    @cached_property
    def coefs(self) -> Array:
        """Dense, with one row for each lambda."""
        targets = () if self.binding.targets.flat else (self.binding.fixed.targets,)
        coefs = np.empty((len(self), len(self.names), *targets))
        for row, fit in zip(coefs, self, strict=True):
            row[...] = fit.coef
        return coefs

    @cached_property
    def intercepts(self) -> Array:
        return np.array([fit.intercept for fit in self])

    @property
    def statuses(self) -> list[str]:
        return [outcome.status for outcome in self._outcomes]

    @property
    def solvers(self) -> list[str]:
        return [outcome.answer.solver for outcome in self._outcomes]

    @property
    def objectives(self) -> Array:
        return np.array([outcome.answer.verdict.objective for outcome in self._outcomes])

    @property
    def relative_gaps(self) -> Array:
        return np.array([outcome.answer.verdict.relative_gap for outcome in self._outcomes])

    @property
    def knots(self) -> Array:
        """The lambdas at which a column enters or leaves, largest first. Only `solver="lars"` finds them."""
        return np.asarray(self._lars_detail("knots"))

    @property
    def actions(self) -> Sequence[Any]:
        """At each knot, the `column`, and whether it `enters` or leaves."""
        return tuple(self._lars_detail("actions"))

    def _lars_detail(self, key: str) -> Any:
        details = self._outcomes[int(self.lambdas.argmin())].answer.details
        if key not in details:
            raise SolverError(f"this path has no {key}. Fit it with solver='lars'.")
        return details[key]

    def to_frame(self) -> "DataFrame":  # noqa: UP037 (inspect.signature would evaluate it)
        """A row for each lambda: status, solver, objective, relative_gap, nonzero, intercept and the coefficients."""
        return path_frame(self)

    def _repr_html_(self) -> str:
        return path_html(self)

    def __repr__(self) -> str:
        if not len(self):
            return "Path(0 lambdas)"
        counts = ", ".join(f"{self.statuses.count(status)} {status}" for status in dict.fromkeys(self.statuses))
        return f"Path({len(self)} lambdas from {self.lambdas[0]:.4g} to {self.lambdas[-1]:.4g}: {counts})"

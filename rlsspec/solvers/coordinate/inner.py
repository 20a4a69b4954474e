"""The protocol of a solver for the problem restricted to a working set of columns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.linalg.arrays import Array, Indices
from rlsspec.problem.problem import Problem


class Restricted(ABC):
    """Coefficients outside `columns` rest as near 0 as their bounds allow."""

    soon = 0.95  # a column is admitted once its pull is forecast to reach this share of its l1
    growth = 1.0  # how many columns may be admitted at once, for each one in the support

    def __init__(self, problem: Problem, coef: Array) -> None:
        self.columns: Indices = np.empty(0, dtype=np.intp)
        self.coef = np.empty((problem.targets, 0))  # one row for each target
        self.intercept = np.zeros(problem.targets)
        self._resting = coef if np.count_nonzero(coef) else None
        self._shape = problem.coef_shape

    def full_coef(self) -> Array:
        coef = np.zeros(self._shape) if self._resting is None else self._resting.copy()
        coef[self.columns] = self.coef.T
        return coef

    def admit(self, new: Indices) -> None:
        start = np.zeros((self._shape[1], len(new))) if self._resting is None else self._resting[new].T
        self.columns, self.coef = np.concatenate([self.columns, new]), np.concatenate([self.coef, start], axis=1)

    @abstractmethod
    def anchor(self, gradient: Array) -> None:
        """Take the true gradient of the problem last solved at the current coefficients, on all columns."""

    @abstractmethod
    def candidate(self, problem: Problem, strength: float, effort: int, duals: Sequence[Array]) -> Candidate:
        """Move to this problem's minimiser. `effort` counts the tries that fell short, and `duals` are the last's."""

    def rewind(self, candidate: Candidate) -> None:  # noqa: B027
        """Go back to an earlier answer, if that is a better start. `anchor` follows."""

    @property
    @abstractmethod
    def outgrown(self) -> bool:
        """Whether the working set has become too large for this method."""

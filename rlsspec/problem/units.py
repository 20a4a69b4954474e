"""Between the solvers' centred, scaled coordinates and the data's own."""

from dataclasses import dataclass

import numpy as np

from rlsspec.linalg.arrays import Array, reciprocal
from rlsspec.problem.expansion import Basis


@dataclass(frozen=True, eq=False)
class Units:
    mean: Array | None  # of the columns, when there is an intercept
    scale: Array | None  # (p, 1), under `standardize`
    level: Array  # (targets,): what was taken out of y
    limits: tuple[Array, Array] | None  # the bounds in the data's units, under `standardize`
    basis: Basis | None = None  # of a kernel model whose solvers do not work on one coefficient for each row

    def to_data(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        if self.scale is not None:
            working, coef = coef, coef * reciprocal(self.scale)
            if self.limits is not None:
                for limit in self.limits:  # a coefficient on its bound stays exactly there
                    with np.errstate(invalid="ignore"):
                        coef = np.where(working == limit * np.where(self.scale > 0, self.scale, np.nan), limit, coef)
                coef = np.clip(coef, *self.limits)
        intercept = intercept + self.level
        intercept = intercept if self.mean is None else intercept - self.mean @ coef
        return (coef if self.basis is None else self.basis.to_data(coef)) + 0.0, intercept

    def to_working(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        intercept = intercept - self.level
        if self.basis is not None:
            coef = self.basis.to_working(coef)
        if self.mean is not None:
            intercept = intercept + self.mean @ coef
        return coef if self.scale is None else coef * self.scale, intercept

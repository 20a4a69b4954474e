"""Limits on the rows of A·w, some of which may be equalities."""

import numpy as np

from rlsspec.linalg.arrays import Array, Expression
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Conic


class Interval(ElasticBox):
    """lower ≤ z ≤ upper. Two opposed inequalities leave a back end no interior, so equal ends become an equality."""

    def cvxpy(self, z: Expression, unit: Array) -> Conic:
        equal = self.lower == self.upper
        ranges = ElasticBox(lower=np.where(equal, -np.inf, self.lower), upper=np.where(equal, np.inf, self.upper))
        constraints = ranges.cvxpy(z, unit).constraints
        if equal.any():
            fixed = np.broadcast_to(equal, z.shape)
            constraints += (z[fixed] == np.broadcast_to(self.lower / unit, z.shape)[fixed],)
        return Conic(constraints=constraints)

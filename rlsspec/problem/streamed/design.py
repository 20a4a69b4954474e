"""A few rows that stand in for all of them.

The predictions on all rows span as many dimensions as X has independent columns. So they are a linear function of the
predictions z on that many stand-in rows with the same mean and covariance, and so is the loss a function of z.
Workers see the same space in whitened coordinates θ: their predictions are W·θ, where W has orthonormal columns.
"""

from dataclasses import dataclass

import numpy as np

from rlsspec.errors import DataError
from rlsspec.linalg.arrays import AnyMatrix, Array, dense, reciprocal
from rlsspec.linalg.matrix_design import MatrixDesign
from rlsspec.linalg.row_factor import RowFactor, level_basis
from rlsspec.linalg.subspace import ScaledSvd


@dataclass(frozen=True, eq=False)
class Whitening:
    origin: Array | None  # None: there is no intercept
    shift: Array
    matrix: Array

    @classmethod
    def of(cls, factor: RowFactor, columns: int, intercept: bool) -> tuple[Whitening, Array]:
        """With the stand-in rows."""
        spread = (factor.spread if intercept else np.vstack([factor.mean, factor.spread]))[:, :columns]
        svd = ScaledSvd(spread)
        # With an intercept the stand-ins have a spare row, by which the certificate sees this for itself.
        if svd.ambiguous and not intercept:
            raise DataError(
                "the columns are too nearly dependent for double precision to tell what they span, which this loss "
                "needs to know on data in blocks. Drop or centre some, or lower the degree."
            )
        if not (intercept or len(svd.values)):
            raise DataError("every column is 0 in every row, and there is no intercept. Add a column that varies.")
        matrix = svd.right * reciprocal(svd.norms)[:, None] / svd.values
        whitening = cls(factor.origin[:columns] if intercept else None, factor.shift[:columns], matrix)
        basis = level_basis(len(svd.values) + intercept)
        return whitening, basis[:, int(intercept) :] @ (svd.left.T @ spread)

    def __call__(self, X: AnyMatrix) -> Array:
        """W, whose first column is 1 if there is an intercept."""
        if self.origin is None:
            return np.asarray(X @ self.matrix)
        centred = dense(X) - self.origin
        centred -= self.shift
        return np.hstack([np.ones((len(centred), 1)), centred @ self.matrix])


class StreamedDesign(MatrixDesign):
    """The stand-in rows, for a StreamedLoss."""

    is_streamed = True

    def __init__(self, rows: Array, intercept: bool) -> None:
        super().__init__(rows)
        self.basis = level_basis(len(rows))  # z = basis·θ
        self.mixing = (self.basis.T @ rows / len(rows))[int(intercept) :]  # θ = [b; mixing·w]

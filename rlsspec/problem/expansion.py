"""A kernel model's coefficients: what they multiply, and how the solvers' own coordinates map to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rlsspec.errors import DataError, SpecError
from rlsspec.linalg.arrays import EPS, AnyMatrix, Array, Indices, nonzero_rows
from rlsspec.linalg.kernel_function import KernelFunction
from rlsspec.problem.inputs import InputScaling


@dataclass(frozen=True)
class RowLabels(Sequence[str]):
    """row 0, row 1, …: the names of a kernel model's coefficients."""

    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: Any) -> Any:
        found = range(self.size)[index]
        return [f"row {position}" for position in found] if isinstance(found, range) else f"row {found}"


@dataclass(frozen=True, eq=False)
class Expansion:
    """Σ w_j·K(centre_j, x), over the training rows that may have a coefficient."""

    kernel: KernelFunction
    scaling: InputScaling
    centres: AnyMatrix  # scaled already
    rows: Indices  # their positions in `coef`
    size: int  # the length of `coef`

    def support(self, coef: Array) -> Expansion:
        used = nonzero_rows(coef.reshape(len(coef), -1)[self.rows])
        return replace(self, centres=self.centres[used], rows=self.rows[used])

    def output(self, X: AnyMatrix, coef: Array) -> Array:
        support = self.support(coef)
        with np.errstate(invalid="ignore", over="ignore"):
            outputs = self.kernel.times(self.scaling(X), support.centres, coef[support.rows])
        if len(lost := nonzero_rows(~np.isfinite(outputs))) and np.isfinite(coef).all():
            raise DataError(
                f"row {lost[0]}: the kernel's values overflow. Give rows in the units of the training data."
            )
        return outputs

    def columns(self, X: AnyMatrix) -> Array:
        """The matrix that multiplies `coef`."""
        matrix = np.zeros((X.shape[0], self.size))
        matrix[:, self.rows] = self.kernel.block(self.scaling(X), self.centres)
        return matrix

    def to_json(self) -> dict[str, Any]:
        """Plain values and arrays."""
        kernel, centres = self.kernel, self.centres
        if kernel.function is not None:
            raise SpecError(
                "a saved fit holds no code, so it could not predict with a kernel function. "
                "Fit with a built-in kernel, or pass the function's values under `kernel: precomputed`."
            )
        if not isinstance(centres, np.ndarray):
            centres = {key: getattr(centres, key) for key in ("data", "indices", "indptr", "shape")}
        return {"kernel": vars(kernel), "scaling": vars(self.scaling), "centres": centres, "rows": self.rows}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any], size: int) -> Expansion:
        centres, rows = saved["centres"], saved["rows"]
        if isinstance(centres, Mapping):
            from scipy import sparse

            centres = sparse.csr_array(
                (centres["data"], centres["indices"], centres["indptr"]), tuple(centres["shape"])
            )
            centres.check_format()
        if centres.shape[0] != len(rows) or not ((rows >= 0) & (rows < size)).all():
            raise ValueError("its support vectors do not match its coefficients")
        return cls(KernelFunction(**saved["kernel"]), InputScaling(**saved["scaling"]), centres, rows, size)


@dataclass(frozen=True, eq=False)
class Basis:
    """coef[rows] = lift·z for the solvers' z, and 0 in the other rows."""

    rows: Indices
    size: int
    lift: Array | None = None  # None is the identity
    features: Array | None = None  # K·lift on those rows, whose transpose undoes `lift`

    def to_data(self, z: Array) -> Array:
        coef = np.zeros((self.size, z.shape[1]))
        coef[self.rows] = z if self.lift is None else self.lift @ z
        return coef

    def to_working(self, coef: Array) -> Array:
        round_off = 64 * EPS * np.abs(coef).max(axis=0)
        if len(outside := np.setdiff1d(nonzero_rows(coef * (np.abs(coef) > round_off)), self.rows)):
            raise DataError(
                f"row {outside[0]} has a coefficient, but is not in this model: its weight is 0, or `rank` leaves it "
                "out. Set that coefficient to 0, or change the spec."
            )
        return coef[self.rows] if self.features is None else self.features.T @ coef[self.rows]

    @property
    def embedding(self) -> AnyMatrix:
        """The sparse matrix that puts values at `rows`."""
        from scipy import sparse

        return sparse.eye_array(self.size, format="csc")[:, self.rows].tocsr()

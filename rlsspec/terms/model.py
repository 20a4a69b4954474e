"""The protocol of a model."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from rlsspec.linalg.arrays import AnyMatrix
from rlsspec.terms.node import Named


class Model(Named):
    """How rows of data become the columns that the coefficients multiply."""

    kind: ClassVar[str] = "model"
    formula: ClassVar[str] = "x·w"
    needs_inputs: ClassVar[bool] = True

    def expand(self, X: AnyMatrix) -> AnyMatrix:
        return X

    def names(self, inputs: Sequence[str]) -> Sequence[str]:
        """The coefficients' names."""
        return inputs

    def categoricals(self, inputs: Mapping[str, Sequence[int]]) -> Mapping[str, Sequence[int]]:
        """The positions in `coef` that each categorical's name stands for."""
        return inputs

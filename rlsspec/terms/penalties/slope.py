from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from rlsspec.errors import SpecError
from rlsspec.linalg.arrays import Array, Expression
from rlsspec.terms.columns import Columns
from rlsspec.terms.faults import invalid
from rlsspec.terms.fields import NonNegativeVector
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.sorted_norm import SortedNorm
from rlsspec.terms.penalty import Penalty

_FALSE_DISCOVERY_RATE = 0.1


class Slope(Penalty, name="slope"):
    """Σ weights_j·(j-th largest abs(w)). Sets coefficients to zero, and gives similar ones exactly the same size.

    With several targets, a weight for each column ranks each target's coefficients on their own; a weight for each
    entry of w ranks them all together.

    ```yaml
    penalty: {type: slope, lambda: 0.1}
    ```
    """

    formula: ClassVar[str] = "Σ weights_j·|w|_(j)"
    prior: ClassVar[str] = "exchangeable coefficients, with a sorted Laplace density"

    weights: NonNegativeVector | None = Field(
        default=None,
        description="One for each coefficient, largest first. "
        "By default Φ⁻¹(1 − 0.1·j/2p), the Benjamini–Hochberg thresholds for a false discovery rate of 0.1.",
    )

    @model_validator(mode="after")
    def _non_increasing(self) -> Self:
        if self.weights is not None and (rises := np.diff(np.asarray(self.weights)) > 0).any():
            at = int(rises.argmax()) + 1
            raise invalid("must not exceed the weight before it. Sort the weights, largest first.", "weights", at)
        return self

    def _weights(self, columns: Columns) -> Array:
        count, entries = columns.count, columns.count * columns.targets
        if self.weights is None:
            from scipy.special import ndtri

            return -ndtri(_FALSE_DISCOVERY_RATE * np.arange(1, count + 1)[:, None] / (2 * count))
        if len(self.weights) not in (count, entries):
            together = f", or {entries} to rank all targets together" if entries > count else ""
            raise SpecError(
                f"weights has {len(self.weights)} values, but there are {count} coefficients. "
                f"Give one for each{together}."
            )
        return np.array(self.weights, dtype=float)[:, None]

    def blocks(self, columns: Columns) -> list[Block]:
        weights = self._weights(columns)
        return [Block(SortedNorm(weights))] if weights.any() else []

    def cvxpy(self, w: Expression) -> Expression:
        return SortedNorm(self._weights(Columns(*w.shape))).expression(w)

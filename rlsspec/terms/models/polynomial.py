from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from math import comb
from typing import ClassVar

import numpy as np
from pydantic import Field

from rlsspec.errors import SpecError
from rlsspec.linalg.arrays import AnyMatrix
from rlsspec.terms.fields import Count
from rlsspec.terms.model import Model

_MOST_COLUMNS = 2_000_000
_MOST_ENTRIES = 500_000_000


class Polynomial(Model, name="polynomial"):
    """All monomials of degree 1 to `degree`, lowest first, named like `a^2*b`.

    The expansion may have 2,000,000 columns and 500,000,000 stored entries.

    ```yaml
    model: {type: polynomial, degree: 2}
    ```
    """

    formula: ClassVar[str] = "monomials(x, degree {degree})·w"

    degree: Count = Field(default=2, le=100, description="The highest degree of a monomial.")

    def _monomials(self, inputs: int) -> Iterator[tuple[int, ...]]:
        for degree in range(1, self.degree + 1):
            yield from combinations_with_replacement(range(inputs), degree)

    def _check_size(self, X: AnyMatrix) -> None:
        columns = comb(X.shape[1] + self.degree, self.degree) - 1
        filled = Counter([X.shape[1]] * X.shape[0] if isinstance(X, np.ndarray) else X.count_nonzero(axis=1).tolist())
        entries = sum(rows * (comb(count + self.degree, self.degree) - 1) for count, rows in filled.items())
        if columns > _MOST_COLUMNS or entries > _MOST_ENTRIES:
            raise SpecError(
                f"model: degree {self.degree} on {X.shape[1]:,} columns makes {columns:,} columns and {entries:,} "
                f"entries; the limits are {_MOST_COLUMNS:,} and {_MOST_ENTRIES:,}. Lower the degree, or drop features."
            )

    def expand(self, X: AnyMatrix) -> AnyMatrix:
        from scipy import sparse

        self._check_size(X)
        inputs = X.shape[1]
        X = X if isinstance(X, np.ndarray) else sparse.csc_array(X)
        join = np.hstack if isinstance(X, np.ndarray) else lambda parts: sparse.hstack(parts, format="csc")
        # Those that start with column j are that column times the ones, a degree lower, that start at j or later.
        levels, starts = [X], np.arange(inputs)
        with np.errstate(over="ignore", invalid="ignore"):
            for _ in range(self.degree - 1):
                parts = [X[:, [j]] * levels[-1][:, starts[j] :] for j in range(inputs)]
                starts = np.cumsum([0] + [part.shape[1] for part in parts])
                levels.append(join(parts))
        return join(levels)

    def names(self, inputs: Sequence[str]) -> list[str]:
        return [
            "*".join(inputs[j] + (f"^{power}" if power > 1 else "") for j, power in Counter(monomial).items())
            for monomial in self._monomials(len(inputs))
        ]

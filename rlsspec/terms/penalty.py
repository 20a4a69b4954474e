"""The protocols of a penalty and a constraint."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from rlsspec.linalg.arrays import Expression
from rlsspec.terms.columns import Columns
from rlsspec.terms.fields import Strength
from rlsspec.terms.functions.function import Block
from rlsspec.terms.node import Named


class Term(Named):
    """A penalty or a constraint."""

    formula: ClassVar[str] = "R(w)"

    @property
    def strength(self) -> float | str | None:
        """The value that a path may vary: a number, "auto", or None if there is none."""
        return None

    def blocks(self, columns: Columns) -> list[Block]:
        """The term as a sum of functions of linear maps of w, at strength 1."""
        raise NotImplementedError


class Penalty(Term):
    """lambda·R(w)."""

    kind: ClassVar[str] = "penalty"
    uses_unlabelled_rows: ClassVar[bool] = False

    lam: Strength = Field(alias="lambda", description="The penalty's weight: a number, 0 or more, or auto.")

    @property
    def strength(self) -> float | str:
        return self.lam

    def cvxpy(self, w: Expression) -> Expression:
        """R(w), without lambda."""
        import cvxpy as cp

        matrix = cp.reshape(w, (w.shape[0], -1), order="C")
        forms = [
            block.function.cvxpy(matrix if block.operator is None else block.operator.matrix @ matrix, np.ones((1, 1)))
            for block in self.blocks(Columns(*matrix.shape))
        ]
        return sum(form.weight * form.expression for form in forms)


class Constraint(Term):
    """A set that the coefficients must lie in."""

    kind: ClassVar[str] = "constraint"

"""The protocol of a penalty that is shaped by an earlier estimate of the coefficients."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from rlsspec.errors import SpecError
from rlsspec.linalg.arrays import Array
from rlsspec.terms.columns import Columns
from rlsspec.terms.faults import invalid
from rlsspec.terms.fields import list_form
from rlsspec.terms.frozen import FrozenArray
from rlsspec.terms.guards import Checked
from rlsspec.terms.penalty import Penalty
from rlsspec.terms.sequences import Numbers

_LIST = list_form({"type": "number"})
Coefficients = Annotated[FrozenArray, Checked(Numbers(dimensions=2).array, {"anyOf": [_LIST, list_form(_LIST)]})]


class Adaptive(Penalty):
    """Unless `initial` holds numbers, they are filled in from a first fit before the spec is bound."""

    initial: Coefficients | Penalty | None = Field(
        default=None,
        kw_only=True,
        description="The first estimate: coefficients in the data's units, or the penalty to fit them with. "
        "By default a light ridge on standardised columns.",
    )

    @model_validator(mode="after")
    def _first_fit_is_one_problem(self) -> Self:
        if isinstance(self.initial, Penalty) and self.initial.strength == "auto":
            raise invalid("the first fit's lambda cannot be auto. Give it a number.", "initial", "lambda")
        return self

    @property
    def needs_first_fit(self) -> bool:
        return not isinstance(self.initial, FrozenArray)

    def with_initial(self, coef: Array) -> Self:
        return self.model_copy(update={"initial": FrozenArray(coef[:, 0] if coef.shape[1] == 1 else coef)})

    def estimate(self, columns: Columns) -> Array:
        """`initial` as the solvers see coefficients, with one column or one for each target."""
        if self.needs_first_fit:
            raise SpecError("this needs `initial` as numbers. Give the coefficients of a first fit.")
        initial = np.array(self.initial, dtype=float)
        initial = initial.reshape(len(initial), -1)
        if len(initial) != columns.count:
            raise SpecError(
                f"initial has {len(initial)} values, but there are {columns.count} coefficients. Give one for each."
            )
        if initial.shape[1] not in (1, columns.targets):
            raise SpecError(f"initial has {initial.shape[1]} columns. Give one, or one for each target.")
        return columns.to_working(initial)

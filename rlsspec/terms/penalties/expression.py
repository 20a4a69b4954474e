from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, model_validator

from rlsspec.errors import SpecError
from rlsspec.terms.columns import Columns
from rlsspec.terms.custom.penalty_methods import BOUND_COLUMNS, PenaltyMethods
from rlsspec.terms.faults import InvalidSpec, WrongKind, faults_of, invalid
from rlsspec.terms.formulas.syntax import parse
from rlsspec.terms.frozen import FrozenArray, FrozenMap
from rlsspec.terms.functions.function import Block
from rlsspec.terms.guards import Checked
from rlsspec.terms.matrices import StoredMatrix, as_matrix
from rlsspec.terms.penalty import Penalty, columns_without_data
from rlsspec.terms.sequences import Numbers, is_list


def _as_parameter(value: Any) -> float | FrozenArray | StoredMatrix:
    if isinstance(value, FrozenArray):
        return value
    if isinstance(value, int | float | np.number):
        return Numbers().one(value)
    if not hasattr(value, "tocoo") and is_list(value) and len(value) and not is_list(next(iter(value))):
        return Numbers().array(value)
    return as_matrix(value)


def _as_parameters(entries: Any) -> FrozenMap:
    if not isinstance(entries, Mapping):
        raise WrongKind("a map from names to numbers, vectors or matrices", entries)
    parameters = {}
    for name, value in entries.items():
        if not isinstance(name, str) or not name.isidentifier() or name == "w":
            raise invalid("a parameter's name must be one word, and not w. Rename it.", str(name), at_key=True)
        try:
            parameters[name] = _as_parameter(value)
        except ValueError as error:
            raise InvalidSpec(faults_of(error, name)) from None
    return FrozenMap(parameters)


class Expression(Penalty, name="expression"):
    """A convex `formula` in w, written with CVXPY's atoms. It is parsed, and never run as Python.

    `factors` weigh the terms of a formula that sums one function of each coefficient, such as `sum(huber(w))`.

    ```yaml
    penalty: {type: expression, lambda: 0.5, formula: "norm1(diff(w, 2)) + a * max(w)", parameters: {a: 0.1}}
    ```
    """

    formula: ClassVar[str] = "{text}"
    wants_factors: ClassVar[bool] = True

    text: str = Field(alias="formula", description="R(w), such as norm1(w[1:]) + a * sum_squares(w['age']).")
    parameters: Annotated[Any, Checked(_as_parameters, {"type": "object"})] = Field(
        default=FrozenMap({}), description="The numbers, vectors and matrices that the formula names."
    )

    @model_validator(mode="after")
    def _parses(self) -> Expression:
        try:
            parse(self.text, self.parameters)
        except SpecError as error:
            raise invalid(str(error), "formula") from None
        return self

    def cvxpy(self, w: Any) -> Any:
        from rlsspec.terms.formulas.building import Builder

        columns = BOUND_COLUMNS.get() or columns_without_data(w.shape)
        names = {
            name: columns.read_matrix(value) if isinstance(value, StoredMatrix) else np.asarray(value)
            for name, value in self.parameters.items()
        }
        return Builder(self.text, names | {"w": w}, columns).penalty(parse(self.text, names))

    def blocks(self, columns: Columns) -> list[Block]:
        from rlsspec.terms.custom.binding import blocks_of
        from rlsspec.terms.formulas.recognition import known_blocks, with_factors

        methods = PenaltyMethods(self, ["cvxpy"], columns, convex=True)
        assert methods.form is not None
        factors, known = self.outer_factors(columns), known_blocks(methods.form.expression, methods.form.variable)
        return with_factors(known or [], factors) or blocks_of(methods, factors)

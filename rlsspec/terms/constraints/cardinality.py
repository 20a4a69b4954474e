from typing import Annotated, Any, ClassVar

from pydantic import Field

from rlsspec.terms.columns import Columns
from rlsspec.terms.counting import ABOUT_ALWAYS, ABOUT_GROUPS, Grouping, counted_rows, group_labels
from rlsspec.terms.faults import WrongKind
from rlsspec.terms.fields import ColumnList
from rlsspec.terms.functions.count import LimitedCount
from rlsspec.terms.functions.function import Block
from rlsspec.terms.guards import Checked
from rlsspec.terms.penalty import Constraint
from rlsspec.terms.sequences import Numbers


def _as_limit(value: Any) -> int | str:
    if isinstance(value, str) and value == "auto":
        return "auto"
    wrong = WrongKind("a whole number (0 or more) or auto", value)
    try:
        number = Numbers(least=0).one(value)
    except WrongKind:
        raise wrong from None
    if number != int(number):
        raise wrong
    return int(number)


Limit = Annotated[Any, Checked(_as_limit, {"anyOf": [{"type": "integer", "minimum": 0}, {"const": "auto"}]})]


class Cardinality(Constraint, name="cardinality"):
    """At most k non-zero coefficients, or `groups` that hold one: best subset selection.

    It is not convex. A search finds the best subset, and proves it or reports the gap that is left.

    ```yaml
    constraints: {type: cardinality, k: 2}
    ```
    """

    formula: ClassVar[str] = "‖w‖₀ ≤ {k}"

    k: Limit = Field(description="The most that may be non-zero: a whole number, or auto.")
    groups: Grouping = Field(default=None, description=ABOUT_GROUPS)
    always: ColumnList | None = Field(default=None, description=ABOUT_ALWAYS)

    @property
    def strength(self) -> float | str:
        return self.k

    def blocks(self, columns: Columns) -> list[Block]:
        counted = counted_rows(columns, self.always)
        if not counted.any():
            return []
        labels, operator = group_labels(columns, self.groups, counted)
        return [Block(LimitedCount(labels), operator)]

"""The `select:` section of a spec, and the values that it searches."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from rlsspec.spec.plain import plain
from rlsspec.terms.faults import InvalidSpec, WrongKind, faults_of, invalid, shown
from rlsspec.terms.fields import list_form
from rlsspec.terms.frozen import FrozenMap, freeze
from rlsspec.terms.guards import Checked
from rlsspec.terms.node import Node
from rlsspec.terms.scalars import as_integer, as_number, as_path, unboxed
from rlsspec.terms.sequences import Numbers, each, is_list

MOST_GRID_VALUES = 1000


def _as_lambdas(value: Any) -> tuple[float, ...]:
    numbers = Numbers(least=0)
    return tuple(numbers.array(value)) if is_list(value) else (numbers.one(value),)


def _as_candidate(value: Any) -> Any:
    # Text may turn out to be a file's path, so it remembers the spec's folder.
    return as_path(value) if isinstance(value, str) and value else freeze(plain(value))


def _as_grid(value: Any) -> FrozenMap:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise WrongKind("a map from keys to lists, such as {model.degree: [1, 2]}", value)
    grid = {}
    for key, candidates in value.items():
        if not is_list(candidates) or len(candidates) == 0:
            raise invalid(f"must be a list of values to try, not {shown(candidates)}.", key)
        try:
            grid[key] = each(_as_candidate, candidates)
        except ValueError as error:
            raise InvalidSpec(faults_of(error, key)) from None
    if sum(map(len, grid.values())) > MOST_GRID_VALUES:
        raise invalid(f"must list at most {MOST_GRID_VALUES:,} values in all.")
    return FrozenMap(grid)


def _as_label(value: Any) -> Any:
    if isinstance(value := unboxed(value), date):
        return value.isoformat()
    label = freeze(value)
    if not isinstance(label, str | int):
        return Numbers().one(as_number(label))
    return label


def _as_row_labels(value: Any) -> str | tuple[Any, ...]:
    if is_list(value):
        labels = each(_as_label, value)
        if len(set(labels)) < 2:
            raise invalid("must hold at least two different labels.")
        return labels
    if isinstance(value := unboxed(value), str):
        return str(value)
    raise WrongKind("a column's name, or a list with one value for each row", value)


def _as_time(value: Any) -> bool | str | tuple[Any, ...]:
    return flag if isinstance(flag := unboxed(value), bool) else _as_row_labels(value)


def _as_folds(value: Any) -> int | str | tuple[Any, ...]:
    if is_list(value) or isinstance(unboxed(value), str):
        return _as_row_labels(value)
    if (count := as_integer(value)) < 2:
        raise invalid(f"must be 2 or more, not {count}.")
    return count


_LAMBDA = {"type": "number", "minimum": 0}
_LABELS = list_form({"type": ["string", "number", "boolean"]})
Lambdas = Annotated[tuple[float, ...], Checked(_as_lambdas, {"anyOf": [list_form(_LAMBDA), _LAMBDA]})]
Grid = Annotated[FrozenMap, Checked(_as_grid, {"type": "object", "additionalProperties": list_form({})})]
Folds = Annotated[
    int | str | tuple[Any, ...],
    Checked(_as_folds, {"anyOf": [{"type": "integer", "minimum": 2}, {"type": "string"}, _LABELS]}),
]
Groups = Annotated[str | tuple[Any, ...], Checked(_as_row_labels, {"anyOf": [{"type": "string"}, _LABELS]})]
Time = Annotated[bool | str | tuple[Any, ...], Checked(_as_time, {"anyOf": [{"type": ["boolean", "string"]}, _LABELS]})]
ABOUT_LAMBDAS = "The values to try for the one marked auto. By default 100, evenly spaced in log from lambda_max down."
ABOUT_GRID = "Other fields to search, each with its values, such as {model.degree: [1, 2]}."
_ONLY_FOR = {
    "groups": ("cv",),
    "time": ("cv",),
    "metric": ("cv", "loo"),
    "rule": ("cv", "loo"),
    "sigma": ("universal", "aic", "bic"),
}


class Selection(Node):
    """How the value marked auto is chosen."""

    bare_key: ClassVar[str | None] = "method"

    method: Literal["cv", "loo", "gcv", "aic", "bic", "evidence", "gull_mackay", "universal"] = Field(
        default="cv", description="What scores each value: cross-validation, or a criterion that needs no refitting."
    )
    folds: Folds = Field(
        default=10, description="A number of shuffled folds, a fold label for each row, or a column of labels."
    )
    groups: Groups | None = Field(
        default=None,
        kw_only=True,
        description="A column, or a label for each row. Rows that share a label are held out together.",
    )
    time: Time = Field(
        default=False,
        kw_only=True,
        description="Fit each fold on earlier rows only: true if the rows are in order, or a column or list of times.",
    )
    metric: Literal["loss", "mse", "mae", "misclassification", "auc"] = Field(
        default="loss", kw_only=True, description="What scores held-out rows. By default the spec's own loss."
    )
    sigma: float | None = Field(
        default=None,
        gt=0,
        allow_inf_nan=False,
        kw_only=True,
        description="The noise's standard deviation, for universal, aic and bic. By default it is estimated.",
    )
    rule: Literal["min", "one_se"] = Field(
        default="min",
        description="min takes the best score; one_se, the strongest penalty within a standard error of it.",
    )
    seed: int = Field(default=0, ge=0, description="Seeds the shuffling of rows into folds.")
    lambdas: Lambdas | None = Field(default=None, description=ABOUT_LAMBDAS)
    grid: Grid | None = Field(default=None, description=ABOUT_GRID)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key, methods in _ONLY_FOR.items():
            if self.method not in methods and getattr(self, key) != type(self).model_fields[key].default:
                raise invalid(f"is for {' and '.join(methods)}, not for {self.method}. Remove it.", key)
        ways = [key for key in ("groups", "time") if getattr(self, key)]
        if len(ways) + (not isinstance(self.folds, int)) > 1:
            raise invalid("fold labels, 'groups' and 'time' each decide the folds. Keep one of them.", ways[-1])
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns of the data that decide the folds."""
        return tuple(value for value in (self.folds, self.groups, self.time) if isinstance(value, str))

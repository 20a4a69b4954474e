"""The declaration of a learning problem."""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from rlsspec.errors import SpecError
from rlsspec.spec.changes import changed
from rlsspec.spec.data_source import DataSource
from rlsspec.spec.plain import plain
from rlsspec.spec.selection import ABOUT_GRID, ABOUT_LAMBDAS, Grid, Lambdas, Selection
from rlsspec.spec.solver_settings import SolverSettings
from rlsspec.terms.faults import Fault, InvalidSpec, invalid
from rlsspec.terms.guards import Checked
from rlsspec.terms.loss import Loss
from rlsspec.terms.model import Model
from rlsspec.terms.models.linear import LinearModel
from rlsspec.terms.node import Node, build, given_fields, keys_of
from rlsspec.terms.penalty import Constraint, Penalty, Term
from rlsspec.terms.sequences import each

FORMAT = 1


def _as_terms(kind: type[Term], value: Any) -> tuple[Term, ...]:
    if isinstance(value, list | tuple):
        return each(partial(build, kind), value) if value else ()
    return () if value is None or (isinstance(value, str) and value == "none") else (build(kind, value),)


def _any_number_of(kind: type[Term]) -> Checked:
    form = {"anyOf": [kind, {"type": "array", "items": kind}, {"enum": [None, "none"]}]}
    return Checked(partial(_as_terms, kind), form)


def _redirected(fault: Fault) -> Fault:
    """A key that stands a level too high is sent to its section, not to the top-level key that looks most like it."""
    if len(fault.place) == 1 and isinstance(key := fault.place[0], str) and key not in keys_of(Spec):
        sections = {"data": DataSource, "solver": SolverSettings, "select": Selection, "penalty": Penalty}
        for section, part in sections.items():
            if key != "type" and key in (*keys_of(part), *keys_of(part).values()):
                return fault._replace(text=f"unknown key {key!r}. It belongs inside {section!r}: move it there.")
    return fault


class Spec(Node):
    """A regularised learning problem: minimise the mean loss plus the penalties, subject to the constraints."""

    format: int = Field(default=FORMAT, ge=1, le=FORMAT, kw_only=True, description="The version of the spec format.")
    name: str | None = Field(default=None, kw_only=True, description="A title for reports.")
    data: DataSource | None = Field(
        default=None, kw_only=True, description="The data. Python callers may pass X and y instead."
    )
    model: Model = Field(
        default_factory=cache(lambda: LinearModel()),
        kw_only=True,
        description="How a row of data becomes a prediction. By default linear.",
    )
    intercept: bool = Field(
        default=True, kw_only=True, description="Whether to fit an intercept, which is never penalised."
    )
    standardize: bool = Field(
        default=False,
        kw_only=True,
        description="Whether penalties see each coefficient times its column's standard deviation.",
    )
    loss: Loss = Field(description="What a wrong prediction costs, such as half_squared.")
    task: Literal["regression", "classification"] | None = Field(
        default=None,
        kw_only=True,
        description="Whether the target holds numbers or classes. By default the loss decides.",
    )
    penalty: Annotated[tuple[Penalty, ...], _any_number_of(Penalty)] = Field(
        default=(), description="One penalty, or a list of them to add up."
    )
    constraints: Annotated[tuple[Constraint, ...], _any_number_of(Constraint)] = Field(
        default=(), description="One constraint on the coefficients, or a list of them."
    )
    solver: SolverSettings = Field(
        default_factory=cache(lambda: SolverSettings()),
        kw_only=True,
        description="A solver's name, or {type, tolerance, time_limit, max_iterations}. By default auto.",
    )
    select: Selection | None = Field(default=None, kw_only=True, description="How the value marked auto is chosen.")
    lambdas: Lambdas | None = Field(default=None, kw_only=True, description=ABOUT_LAMBDAS)
    grid: Grid | None = Field(default=None, kw_only=True, description=ABOUT_GRID)

    def __init__(self, /, *args: Any, **fields: Any) -> None:
        # First and alone: a newer format's keys would otherwise be reported as slips.
        if isinstance(version := fields.get("format"), int | float) and version > FORMAT:
            text = f"this spec has a newer format than {FORMAT}, the last known here. To read it, upgrade rlsspec."
            raise invalid(text, "format")
        try:
            super().__init__(*args, **fields)
        except InvalidSpec as error:
            raise InvalidSpec([_redirected(fault) for fault in error.faults], error.owner) from None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        faults = self._auto_faults() if len(self.penalty) + len(self.constraints) > 1 else []
        for key in ("lambdas", "grid") if self.select else ():
            if getattr(self, key) is not None and getattr(self.select, key) is not None:
                faults.append(Fault((key,), f"{key!r} is also given under 'select'. Remove one.", at_key=True))
        if not faults and (grid := self.given_grid):
            faults = list(self._grid_faults(grid))
        if faults:
            raise InvalidSpec(faults)
        return self

    def _auto_faults(self) -> list[Fault]:
        automatic = [(place, term) for place, term in self._placed_terms() if term.strength == "auto"]
        return [
            Fault(
                (*place, *[key for key, value in given_fields(term).items() if value == "auto"][:1]),
                f"only one value may be auto, and {_label(*automatic[0])} has it. Give a number, or use 'grid'.",
            )
            for place, term in automatic[1:]
        ]

    def _grid_faults(self, grid: Mapping[str, tuple[Any, ...]]) -> Iterator[Fault]:
        """Each value is tried now, so that a slip does not surface in the middle of a search."""
        base = self.model_copy(update={"grid": None, "select": None})
        for key, candidates in grid.items():
            place = ("grid", key) if self.grid else ("select", "grid", key)
            if key.startswith(("grid", "select", "lambdas")):
                yield Fault(place, "a grid cannot vary the search itself. Remove this key.", at_key=True)
                continue
            # A field may exist only in the part that another key of the grid puts in.
            outer = {other: values[0] for other, values in grid.items() if key.startswith(f"{other}.")}
            for position, candidate in enumerate(candidates):
                try:
                    base.updated({**outer, key: candidate})
                except SpecError as error:
                    yield Fault((*place, position), str(error).splitlines()[0])
                    break

    @property
    def classifies(self) -> bool:
        return self.task == "classification" or self.loss.classifies

    @property
    def auto_term(self) -> Term | None:
        """The penalty or constraint whose strength is `auto`."""
        for term in (*self.penalty, *self.constraints):
            if term.strength == "auto":
                return term
        return None

    @property
    def varied_term(self) -> Term | None:
        """The term that a path varies: that one, or else the first penalty."""
        return self.auto_term or (self.penalty[0] if self.penalty else None)

    @property
    def uses_unlabelled_rows(self) -> bool:
        return any(term.uses_unlabelled_rows for term in self.penalty)

    @property
    def given_lambdas(self) -> tuple[float, ...] | None:
        """`lambdas`, from the top level or from under `select`."""
        return self.lambdas or (self.select.lambdas if self.select else None)

    @property
    def given_grid(self) -> Mapping[str, tuple[Any, ...]] | None:
        """`grid`, from the top level or from under `select`. Its keys and values suit `updated`."""
        return self.grid or (self.select.grid if self.select else None)

    def _placed_terms(self) -> Iterator[tuple[tuple[str, int], Term]]:
        for key, terms in (("penalty", self.penalty), ("constraints", self.constraints)):
            for position, term in enumerate(terms):
                yield (key, position), term

    def terms(self) -> Iterator[tuple[str, Term]]:
        """The penalties and then the constraints, each with a label for messages, such as `penalty[1] (tv)`."""
        return ((_label(place, term), term) for place, term in self._placed_terms())

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """A validated copy with changes such as {"penalty.lambda": 0.1, "penalty[1].factors.age": 0}.

        `penalty.1.lambda` works too, and brackets hold a name that has dots.
        A new path is relative to the working directory.
        """
        bare_keys = dict.fromkeys(keys_of(Spec)) | {"data": DataSource.bare_key, "select": Selection.bare_key}
        fields = {"penalty": (), "constraints": (), "model": self.model} | given_fields(self)
        return build(type(self), changed(fields, changes, bare_keys))

    def to_dict(self) -> dict[str, Any]:
        """The spec as strict JSON data (infinity is the text "inf"), which `Spec(**…)` reads back."""
        fields = {"format": FORMAT, **plain(self)}
        return fields | {key: fields[key][0] for key in ("penalty", "constraints") if len(fields.get(key, ())) == 1}

    def to_yaml(self) -> str:
        """The spec as a file's text, without its defaults. Paths stay as they were written."""
        from rlsspec.spec.yaml_writer import write_yaml

        return write_yaml(self.to_dict())


def _label(place: tuple[str, int], term: Term) -> str:
    return f"{place[0]}[{place[1]}] ({term.type_name})"

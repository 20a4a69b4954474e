"""The declaration of a learning problem."""

from typing import Any, Literal

from pydantic import field_validator

from rlsspec.spec.data_source import DataSource
from rlsspec.terms.loss import Loss
from rlsspec.terms.model import Model
from rlsspec.terms.models.linear import LinearModel
from rlsspec.terms.node import CATALOGUE, Node
from rlsspec.terms.penalty import Constraint, Penalty


class SolverSettings(Node):
    type: str = "auto"
    tolerance: float | None = None
    time_limit: float | None = None


class Spec(Node):
    name: str | None = None
    data: DataSource | None = None
    model: Model = LinearModel()
    intercept: bool = True
    standardize: bool = False
    loss: Loss
    task: Literal["regression", "classification"] | None = None
    penalty: tuple[Penalty, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    solver: SolverSettings = SolverSettings()
    lambdas: tuple[float, ...] | None = None

    @field_validator("loss", mode="before")
    @classmethod
    def _loss(cls, value: Any) -> Any:
        return CATALOGUE["loss"][value]() if isinstance(value, str) else value

    @field_validator("penalty", "constraints", mode="before")
    @classmethod
    def _many(cls, value: Any) -> Any:
        return value if isinstance(value, list | tuple) else () if value is None else (value,)

    @property
    def classifies(self) -> bool:
        return self.task == "classification" or self.loss.classifies

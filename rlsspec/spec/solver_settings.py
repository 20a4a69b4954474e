"""The `solver:` section of a spec."""

from typing import Annotated, Any, ClassVar

from pydantic import Field

from rlsspec.spec.routes import SOLVER_NAMES
from rlsspec.terms.faults import hint, shown
from rlsspec.terms.fields import Count, Positive
from rlsspec.terms.guards import Checked
from rlsspec.terms.node import Node


def _as_solver_name(name: Any) -> str:
    if not isinstance(name, str) or name not in SOLVER_NAMES:
        raise ValueError(f"unknown solver {shown(name)}. {hint(name, SOLVER_NAMES)}")
    return str(name)


class SolverSettings(Node):
    """Which solver runs, and when it stops."""

    bare_key: ClassVar[str | None] = "type"

    type: Annotated[str, Checked(_as_solver_name, {"enum": list(SOLVER_NAMES)})] = Field(
        default="auto",
        description="auto takes the fastest solver that suits, and falls back. A named solver runs alone.",
    )
    tolerance: Positive | None = Field(
        default=None, description="The relative gap that counts as optimal. By default 1e-8."
    )
    time_limit: float | None = Field(
        default=None, gt=0, description="Seconds after which the best point so far is returned."
    )
    max_iterations: Count | None = Field(
        default=None, description="Iterations after which the best point so far is returned."
    )

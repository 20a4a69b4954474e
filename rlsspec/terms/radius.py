"""The field that the constraints on a norm share."""

from typing import Annotated, Any

from rlsspec.terms.guards import Checked
from rlsspec.terms.sequences import Numbers


def _as_radius(value: Any) -> float:
    if isinstance(value, str) and value == "auto":
        raise ValueError("a radius cannot be auto. Give a number, or use a penalty with `lambda: auto` instead.")
    return Numbers(least=0).one(value)


Radius = Annotated[float, Checked(_as_radius, {"type": "number", "minimum": 0})]

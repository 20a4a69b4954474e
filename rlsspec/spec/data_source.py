"""The `data:` section of a spec."""

from typing import Literal

from rlsspec.terms.node import Node


class DataSource(Node):
    path: str | None = None
    target: str | tuple[str, ...] | None = None
    features: tuple[str, ...] | None = None
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    weights: str | None = None
    offset: str | None = None
    missing: Literal["error", "drop", "mean"] = "error"
    delimiter: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    skip: int | None = None

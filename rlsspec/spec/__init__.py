"""The spec: one model for YAML and Python."""

from rlsspec.spec.data_source import DataSource
from rlsspec.spec.files import load, loads, parse_value
from rlsspec.spec.routes import SOLVER_NAMES
from rlsspec.spec.schema import json_schema
from rlsspec.spec.selection import Selection
from rlsspec.spec.solver_settings import SolverSettings
from rlsspec.spec.spec import Spec

__all__ = [
    "SOLVER_NAMES",
    "DataSource",
    "Selection",
    "SolverSettings",
    "Spec",
    "json_schema",
    "load",
    "loads",
    "parse_value",
]

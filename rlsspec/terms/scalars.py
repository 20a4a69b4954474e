"""Single values, from Python or from a file, as a field stores them."""

import math
import os
from contextvars import ContextVar
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from rlsspec.terms.faults import WrongKind

SPEC_FOLDER: ContextVar[Path | None] = ContextVar("spec_folder", default=None)  # set while a spec file is read
INFINITIES = {"inf": math.inf, "+inf": math.inf, "-inf": -math.inf}
FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Spelt:
    """A number that remembers how a file spelt it, since `010` or `1.50` may turn out to be a name."""

    spelling: str


class SpeltInt(Spelt, int):
    pass


class SpeltFloat(Spelt, float):
    pass


class PathText(str):
    """A path as it was written, with the folder of the spec file that held it. It compares as its text."""

    folder: Path | None

    @property
    def file(self) -> Path:
        return ((self.folder or Path()) / os.path.expanduser(self)).absolute()


def unboxed(value: Any) -> Any:
    """A NumPy scalar as a Python one."""
    return value.item() if isinstance(value, np.generic | np.ndarray) and value.ndim == 0 else value


def as_number(value: Any) -> float:
    value = unboxed(value)
    if isinstance(value, str) and value.lower() in INFINITIES:
        return INFINITIES[value.lower()]
    if isinstance(value, bool) or not isinstance(value, Real) or value != value:
        raise WrongKind("a number", value)
    try:
        return float(value)
    except OverflowError:
        raise ValueError("must be smaller than 1e308.") from None


def as_integer(value: Any) -> int:
    value = unboxed(value)
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole:
        raise WrongKind("a whole number", value)
    if abs(value) >= 2**63:
        raise ValueError("must be smaller than 2^63.")
    return int(value)


def as_flag(value: Any) -> bool:
    value = unboxed(value)
    flag = FLAGS.get(value.lower()) if isinstance(value, str) else value
    if not isinstance(flag, bool):
        raise WrongKind("true or false", value)
    return flag


def as_text(value: Any) -> str:
    """Text, also where a file's bare word happened to look like a number or a truth value."""
    value = unboxed(value)
    if isinstance(value, Spelt):
        return value.spelling
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str | int):
        raise WrongKind("text", value)
    return str(value if isinstance(value, str) else as_integer(value))


def as_column(value: Any) -> str | int:
    if type(value) is int and value >= 0:
        return value
    value = unboxed(value)
    if isinstance(value, str | SpeltFloat):
        return as_text(value)
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise WrongKind("a column's name (in quotes if need be) or its position from 0", value)
    # Nobody pads a position with zeros: 007 is a name.
    return as_text(value) if as_text(value) != str(int(value)) else as_integer(value)


def as_path(value: Any) -> PathText:
    if isinstance(value, PathText):
        return value
    text = os.fsdecode(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str | Spelt) or text == "" or "\0" in str(text):
        raise WrongKind("a file's path", value)
    path = PathText(as_text(text))
    path.folder = SPEC_FOLDER.get()
    return path

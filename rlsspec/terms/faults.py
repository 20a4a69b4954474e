"""What is wrong with a spec, and where. Faults are collected, so that all of them are reported at once."""

import re
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from rlsspec.errors import SpecError, suggestion

type Place = tuple[str | int, ...]

_MOST_SHOWN = 50
_NUMERAL = re.compile(r"[-+.\s]*\d[-+\d.,_eE\s]*")
_SYNONYMS = {
    "lambda": "alpha lam lmbda strength",
    "lam": "alpha lmbda strength",
    "l1_ratio": "rho ratio mixing",
    "factors": "weights penalty_factor penalty.factor",
    "penalty": "penalties regularizer regulariser regularization regularisation",
    "constraints": "subject_to",
    "standardize": "standardise normalize normalise scale",
    "intercept": "fit_intercept bias",
    "loss": "objective family",
    "type": "name kind",
    "lower": "min lb",
    "upper": "max ub",
    "tolerance": "tol eps",
    "time_limit": "timeout",
    "max_iterations": "max_iter maxit",
    "path": "file csv",
    "target": "y response label",
    "features": "x columns predictors",
    "weights": "sample_weight",
    "delimiter": "sep separator",
    "folds": "cv k nfolds",
    "seed": "random_state",
    "format": "version",
    "lasso": "l1",
    "ridge": "l2",
    "elastic_net": "enet",
    "tv": "total_variation fused_lasso",
    "bounds": "box nonnegative non_negative positive",
    "squared": "mse l2 ols least_squares squared_error",
    "half_squared": "gaussian",
    "absolute": "mae l1 lad",
    "logistic": "binomial log_loss logit",
    "gaussian": "rbf",
    "coordinate_descent": "cd glmnet",
    "one_se": "1se",
}


class Fault(NamedTuple):
    place: Place
    text: str  # a sentence, or the rest of one that starts with the place ("must be …")
    at_key: bool = False
    keyword_text: str = ""  # the text for a call with keyword arguments, where `lambda` is spelled `lam`

    def under(self, *outer: str | int) -> Fault:
        return Fault((*outer, *self.place), self.text, self.at_key)

    def sentence(self, *, located: bool = False) -> str:
        """`located` says that a line and column already point to the place."""
        where = dotted(self.place)
        if self.text.startswith("must "):
            return f"{where or 'the value'} {self.text}"
        return self.text if located or not where else f"{where}: {self.text}"


class InvalidSpec(SpecError):
    """A SpecError that keeps its faults apart, for an enclosing part or a file reader to place them."""

    def __init__(self, faults: Sequence[Fault], owner: str = "") -> None:
        super().__init__(faults, owner)
        self.faults, self.owner = faults, owner

    def __str__(self) -> str:
        if not self.owner:
            return listing([fault.sentence() for fault in self.faults])
        called = [fault._replace(text=fault.keyword_text or fault.text) for fault in self.faults]
        return listing([f"{self.owner}: {fault.sentence()}" for fault in called])


class WrongKind(ValueError):
    """A value is not of the expected kind at all, so another branch of a union may be the one meant."""

    def __init__(self, expected: str, value: Any) -> None:
        numeral = "number" in expected and isinstance(value, str) and _NUMERAL.fullmatch(value)
        advice = " Write it like 1234.5, with no quotes, commas or spaces." if numeral else ""
        super().__init__(f"must be {expected}, not {shown(value)}.{advice}")
        self.expected = expected


def invalid(text: str, *place: str | int, at_key: bool = False) -> InvalidSpec:
    return InvalidSpec([Fault(place, text, at_key)])


def faults_of(error: ValueError, *place: str | int) -> list[Fault]:
    if isinstance(error, InvalidSpec):
        return [fault.under(*place) for fault in error.faults]
    return [Fault(place, str(error))]


def listing(lines: Sequence[str]) -> str:
    rest = [f"… and {len(lines) - _MOST_SHOWN:,} more."] if len(lines) > _MOST_SHOWN else []
    return "\n".join([*lines[:_MOST_SHOWN], *rest])


def dotted(place: Place) -> str:
    """A place as `penalty[1].lambda`."""
    steps = (f".{step}" if isinstance(step, str) and step.isidentifier() else f"[{shown(step)}]" for step in place)
    return "".join(steps).removeprefix(".")


def shown(value: Any) -> str:
    """A value in a spec's own words: short, and with no control characters."""
    if value is None or isinstance(value, bool):
        return {None: "empty", True: "true", False: "false"}[value]
    if isinstance(value, Mapping):
        return "a map"
    if isinstance(value, list | tuple):
        return "a list" if value else "an empty list"
    if isinstance(value, str):
        return repr(value if len(value) <= 60 else value[:60] + "…")
    if isinstance(value, int) and value.bit_length() > 128:
        return "so large a number"
    if shape := getattr(value, "shape", None):
        return f"an array of shape {shape}"
    return str(value).lower() if shape == () else reprlib.repr(value)


def hint(word: Any, known: Iterable[str]) -> str:
    """A suggestion that also knows what other libraries call things."""
    names, typed = list(known), word[:60].lower() if isinstance(word, str) else ""
    meant = next((name for name in names if typed in _SYNONYMS.get(name, "").split()), typed)
    return suggestion(meant, names)

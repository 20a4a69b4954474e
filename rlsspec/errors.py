"""The errors and warnings that users see. Each says what is wrong, where, and how to fix it."""

import sys
import warnings
from collections.abc import Iterable
from difflib import get_close_matches


class Error(Exception):
    """The base of every error that a user can cause."""


class SpecError(Error, ValueError):
    """A spec is malformed, or does not suit its data."""


class DataError(Error, ValueError):
    """Data is missing, ambiguous or of the wrong shape."""


class SolverError(Error):
    """No solver accepts the problem, or none produced an answer."""


class InfeasibleError(Error):
    """No coefficients meet the constraints."""


class NoMinimiserError(Error):
    """The objective keeps falling as the coefficients grow."""


class FitWarning(UserWarning):
    """An answer was returned, but needs a second look."""


def warn(message: str) -> None:
    """A FitWarning, placed at the first line outside the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and str(frame.f_globals.get("__package__")).startswith("rlsspec"):
        level, frame = level + 1, frame.f_back
    warnings.warn(FitWarning(message), stacklevel=level)


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known name, or else the first few."""
    names = list(known)
    if nearest := get_close_matches(word, names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(names[:24])}{', …' if len(names) > 24 else ''}."

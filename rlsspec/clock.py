"""The time limit, which any long loop can consult without being handed it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


class OutOfTime(Exception):
    """Unwinds a solver whose time is up. The best answers so far are already with the referee."""


@contextmanager
def limited_to(seconds: float | None) -> Iterator[None]:
    token = _deadline.set(_deadline.get() if seconds is None else min(_deadline.get(), monotonic() + seconds))
    try:
        yield
    finally:
        _deadline.reset(token)


@contextmanager
def unlimited() -> Iterator[None]:
    """For the bookkeeping that must finish after the time is up."""
    token = _deadline.set(math.inf)
    try:
        yield
    finally:
        _deadline.reset(token)


def seconds_left() -> float:
    return _deadline.get() - monotonic()


def check_clock() -> None:
    if seconds_left() <= 0:
        raise OutOfTime

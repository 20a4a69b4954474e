"""The time limit, which any long loop can consult without being handed it."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from time import monotonic

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)
_excused = 0.0
_AS_IT_IS = nullcontext()


def _now() -> float:
    return monotonic() - _excused


def excuse(seconds: float) -> None:
    """Give back time that went on compiling, which holds up every thread and says nothing of the problem."""
    global _excused
    _excused += seconds


class OutOfTime(Exception):
    """Unwinds a solver whose time is up. The best answers so far are already with the referee."""


@contextmanager
def _until(deadline: float) -> Iterator[None]:
    token = _deadline.set(deadline)
    try:
        yield
    finally:
        _deadline.reset(token)


def limited_to(seconds: float | None) -> AbstractContextManager[None]:
    return _AS_IT_IS if seconds is None else _until(min(_deadline.get(), _now() + seconds))


def unlimited() -> AbstractContextManager[None]:
    """For the bookkeeping that must finish after the time is up."""
    return _until(math.inf)


def seconds_left() -> float:
    return _deadline.get() - _now()


def check_clock() -> None:
    if seconds_left() <= 0:
        raise OutOfTime

"""Word of long work, for whoever listens. The library itself draws nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int | None, str], None]  # task, steps done, steps in all if known, a short remark

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report_progress(task: str, done: int, total: int | None, remark: str = "") -> None:
    if (listener := _listener.get()) is not None:
        listener(task, done, total, remark)

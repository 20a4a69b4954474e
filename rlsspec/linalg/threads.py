"""A pool of threads that takes over the cores which BLAS would have used."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import copy_context
from functools import cache
from threading import Event, Lock
from typing import Any

from rlsspec.clock import OutOfTime
from rlsspec.progress import listening


@cache
def _blas(scipy_loaded: bool) -> Any:
    """Finding the libraries takes milliseconds, and SciPy brings one of its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """BLAS's limit is the whole process's, so two holders at once could leave it lowered."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._restore: Callable[[], None] | None = None

    @contextmanager
    def lowered(self, threads: int) -> Iterator[bool]:
        """Yields False, and changes nothing, while somebody else holds the limit."""
        with ExitStack() as stack:
            if is_ours := (lock := self._lock).acquire(blocking=False):
                stack.callback(lock.release)
                stack.callback(self._lift)
                self._restore = _blas("scipy.linalg" in sys.modules).limit(limits=threads).restore_original_limits
            yield is_ours

    def _lift(self) -> None:
        if self._restore is not None:
            self._restore()
        self._restore = None

    def after_fork(self) -> None:
        """The thread that held the limit does not exist in the child, so it would never let go."""
        self._lock = Lock()
        self._lift()


_LIMIT = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_LIMIT.after_fork)


@contextmanager
def workers(most: int) -> Iterator[tuple[ThreadPoolExecutor | None, int]]:
    """A pool and its size, or no pool where one thread is all that may run."""
    if most > 1:
        blas = _blas("scipy.linalg" in sys.modules)
        # Whoever has limited BLAS's threads, such as an outer pool of workers, has limited these too.
        # SCS brings a BLAS built without threads, which says nothing of that.
        limits = [library["num_threads"] for library in blas.info() if library.get("threading_layer") != "disabled"]
        cores = min(limits, default=os.cpu_count() or 1)
        if (threads := min(most, cores)) > 1:
            with _LIMIT.lowered(cores // threads) as is_ours:
                if is_ours:
                    pool = ThreadPoolExecutor(threads)
                    try:
                        yield pool, threads
                    finally:
                        pool.shutdown(cancel_futures=True)
                    return
    yield None, 1


def serial_blas(flops: float) -> AbstractContextManager[object]:
    """For a call into SciPy, whose BLAS has threads of its own that spin against NumPy's once they are woken.

    A tiny call does not wake them, and a long one is worth it.
    """
    return _LIMIT.lowered(1) if 1e3 < flops < 2e9 else nullcontext()


def on_threads[Result](tasks: Sequence[Callable[[], Result]], most_threads: int) -> list[Result]:
    """For short tasks that need no watching."""
    with workers(min(most_threads, len(tasks))) as (pool, _):
        futures = [pool.submit(copy_context().run, task) for task in tasks] if pool else None
        return [task() for task in tasks] if futures is None else [future.result() for future in futures]


def until_set(abandoned: Event) -> AbstractContextManager[None]:
    """Work inside this ends, as if out of time, when it next reports progress after the event is set."""

    def stop_if_abandoned(*_: Any) -> None:
        if abandoned.is_set():
            raise OutOfTime

    return listening(stop_if_abandoned)


def run_until_one_fails(pool: ThreadPoolExecutor, tasks: Sequence[Callable[[], None]]) -> None:
    """For long tasks. The first runs here, where Ctrl-C arrives; the others then end when they next report progress."""
    abandoned = Event()

    def watched(task: Callable[[], None]) -> None:
        with until_set(abandoned):
            task()

    futures = [pool.submit(copy_context().run, watched, task) for task in tasks[1:]]
    try:
        tasks[0]()
        for future in futures:
            future.result()
    finally:
        abandoned.set()

"""A pool of threads that takes over the cores which BLAS would have used."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import copy_context
from functools import cache
from threading import Event, Lock
from typing import Any, TypeVar

from rlsspec.clock import OutOfTime
from rlsspec.progress import listening

Result = TypeVar("Result")
_POOL_IN_USE = Lock()  # BLAS's limit is the whole process's, so two pools at once could leave it lowered


@cache
def _blas(scipy_loaded: bool) -> Any:
    """Finding the libraries takes milliseconds, and SciPy brings one of its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def workers(most: int) -> Iterator[tuple[ThreadPoolExecutor | None, int]]:
    """A pool and its size, or no pool where one thread is all that may run."""
    if most > 1:
        blas = _blas("scipy.linalg" in sys.modules)
        # Whoever has limited BLAS's threads, such as an outer pool of workers, has limited these too.
        # SCS brings a BLAS built without threads, which says nothing of that.
        limits = [library["num_threads"] for library in blas.info() if library.get("threading_layer") != "disabled"]
        cores = min(limits, default=os.cpu_count() or 1)
        if (threads := min(most, cores)) > 1 and _POOL_IN_USE.acquire(blocking=False):
            try:
                with blas.limit(limits=cores // threads):
                    pool = ThreadPoolExecutor(threads)
                    try:
                        yield pool, threads
                    finally:
                        pool.shutdown(cancel_futures=True)
            finally:
                _POOL_IN_USE.release()
            return
    yield None, 1


@contextmanager
def serial_blas(flops: float) -> Iterator[None]:
    """For a call into SciPy, whose BLAS has threads of its own that spin against NumPy's once they are woken.

    A tiny call does not wake them, and a long one is worth it.
    """
    with ExitStack() as stack:
        if 1e3 < flops < 2e9 and _POOL_IN_USE.acquire(blocking=False):
            stack.callback(_POOL_IN_USE.release)
            stack.enter_context(_blas("scipy.linalg" in sys.modules).limit(limits=1))
        yield


def on_threads(tasks: Sequence[Callable[[], Result]], most_threads: int) -> list[Result]:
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

"""Running folds on threads, under the caller's time limit."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from threading import Event

from rlsspec.clock import OutOfTime, limited_to, seconds_left
from rlsspec.errors import Error
from rlsspec.linalg.arrays import Array
from rlsspec.linalg.threads import until_set, workers
from rlsspec.problem.binding import Binding
from rlsspec.progress import report_progress
from rlsspec.solvers.choice import solvers_for
from rlsspec.solvers.driver import Settings
from rlsspec.solvers.solver import Solver
from rlsspec.terms.functions.custom_penalty import CustomPenalty

TASK = "cross-validation"
# A fold may take this much of an even share of the time that is left.
_SLACK = 1.15
_FEWEST_ENTRIES = 30_000  # in the design; below this the time goes to Python, which threads only slow down
_MOST_ENTRIES_HELD = 250_000_000  # by all the folds that run at once


def first_solver(binding: Binding, lambdas: Array, settings: Settings) -> Solver:
    strength = binding.strength if binding.spec.auto_term is None else lambdas[0].item()
    return next(solvers_for(binding.at(strength), settings.solver))


def threads_for(binding: Binding, lambdas: Array, settings: Settings) -> int:
    """How many folds may run at once. Neither CVXPY nor a user's own code is known to be safe across threads."""
    own_code = any(isinstance(block.function, CustomPenalty) for block in (*binding.fixed.blocks, *binding.varying))
    own_code |= not all(
        type(part).__module__.startswith("rlsspec.") for part in (binding.spec.loss, binding.spec.model)
    )
    design = binding.fixed.design
    entries = design.shape[0] * design.shape[1]
    if design.is_sparse:
        entries = min(entries, 20 * design.shape[0] if design.is_identity else 2 * binding.data.X.size)
    if first_solver(binding, lambdas, settings).through_cvxpy or own_code or entries < _FEWEST_ENTRIES:
        return 1
    return max(1, _MOST_ENTRIES_HELD // (entries + design.shape[1] * len(lambdas)))


def run_folds[Result](tasks: Sequence[Callable[[], Result]], most_threads: int) -> list[Result]:
    """Each task's result, in order. A time limit is shared out, so that every fold gets about as far along its path."""
    count, abandoned = len(tasks), Event()
    results: dict[int, Result] = {}
    cut_short: dict[int, float] = {}  # with the seconds that each had

    def run(index: int, rounds_left: int) -> None:
        seconds = seconds_left() * min(1.0, _SLACK / rounds_left)
        try:
            with until_set(abandoned), limited_to(seconds):
                with suppress(OutOfTime):
                    results[index] = tasks[index]()
                if seconds_left() <= 0:
                    cut_short[index] = seconds
        except Error as error:
            error.args = (f"select: fold {index + 1} of {count}: {error}",)
            raise

    report_progress(TASK, 0, count)
    with workers(min(most_threads, count)) as (pool, threads):
        jobs: list[Callable[[], None]]
        jobs = [partial(run, index, math.ceil((count - index) / threads)) for index in range(count)]
        try:
            if pool is not None:
                jobs = [pool.submit(copy_context().run, job).result for job in jobs]
            for done, job in enumerate(jobs, start=1):
                job()
                report_progress(TASK, done, count)
        except BaseException:
            abandoned.set()
            raise
    # One that was held up, such as by compiling kernels, gets the time that the others left.
    for position, (index, seconds) in enumerate(late := sorted(cut_short.items())):
        if seconds_left() > seconds * (len(late) - position):
            run(index, len(late) - position)
    if len(results) < count:
        raise OutOfTime
    return [results[index] for index in range(count)]

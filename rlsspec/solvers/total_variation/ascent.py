"""Running an ascent on the duals of a graph's edges until the flat regions that they imply certify."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from rlsspec.clock import check_clock, seconds_left
from rlsspec.linalg.arrays import Array
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.total_variation.regions import Graph, flattened
from rlsspec.solvers.total_variation.signal import box_applied, signal_candidate, weighted_signal
from rlsspec.terms.functions.box import ElasticBox


class Ascent(Protocol):
    """For one target."""

    def begin(self, y: Array, weights: Array, limits: Array) -> None:
        """Start on a problem, from the last one's duals."""

    def step(self) -> None: ...

    def duals(self) -> tuple[Array, Array]:
        """The duals, and their signs where they are at their limits."""


def ascend(referee: Referee, graph: Graph, ascents: Sequence[Ascent], first_check: int, most_steps: int) -> None:
    most_steps = referee.max_iterations or most_steps
    for index in referee.pending:
        check_clock()
        problem = referee.problem(index)
        function, (y, weights) = problem.blocks[0].function, weighted_signal(problem)
        assert isinstance(function, ElasticBox)
        for target, ascent in enumerate(ascents):
            ascent.begin(y[:, [target]], weights, function.l1)
        next_check = first_check
        for step in range(1, most_steps + 1):
            for ascent in ascents:
                ascent.step()
            if step < min(next_check, most_steps) and seconds_left() > 0:
                continue
            duals = [ascent.duals() for ascent in ascents]
            w = np.hstack([flattened(graph, y[:, [target]], weights, *pair) for target, pair in enumerate(duals)])
            w, u = box_applied(problem.box, w, weights), np.hstack([u for u, _ in duals])
            early = step < min(10 * first_check, most_steps)  # more steps then do more than a costly repair of u
            gap = referee.submit(index, signal_candidate(w, u, plain_duals=early), step).relative_gap
            if referee.certified[index]:
                break
            check_clock()
            # A check costs several steps, so wait as long as a gap that falls with their seventh power would need.
            next_check = max(step + first_check // 2, int(step * np.clip((gap / referee.tolerance) ** (1 / 7), 1, 3)))

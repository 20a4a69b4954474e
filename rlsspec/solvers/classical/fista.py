"""Beck and Teboulle's accelerated proximal gradient method, with O'Donoghue and Candès's adaptive restart."""

import numpy as np

from rlsspec.problem.problem import Problem
from rlsspec.solvers.classical.composite import Composite, Point, why_not_composite
from rlsspec.solvers.classical.loop import Iterative, Run


class Fista(Iterative):
    takes_compressed = True  # the gradient at every point is the same, and so are the iterates

    def refusal(self, problem: Problem) -> str | None:
        return why_not_composite(problem)

    def suits(self, problem: Problem) -> bool:
        return True

    def minimise(self, run: Run) -> None:
        composite = Composite(run.problem)
        composite.lipschitz = run.memory.get("lipschitz", 1.0)
        ahead = previous = composite.at(run.start)
        point, t = composite.descend(ahead), 1.0
        lowest = np.inf
        while run.continues(composite.report):
            if np.vdot(composite.metric * (ahead.x - point.x), point.x - previous.x) > 0:
                t = 1.0  # the momentum points uphill
            t_next = (1 + (1 + 4 * t * t) ** 0.5) / 2
            ahead = _extrapolated(composite, previous, point, (t - 1) / t_next)
            previous, point, t = point, composite.descend(ahead), t_next
            if not run.problem.convex:  # then only descent ensures convergence, and a plain step gives it
                if (objective := composite.objective(point)) > lowest + 1e-13 * abs(lowest):
                    ahead, point, t = previous, composite.descend(previous), 1.0
                    objective = composite.objective(point)
                lowest = objective
        run.memory["lipschitz"] = composite.lipschitz


def _extrapolated(composite: Composite, previous: Point, point: Point, momentum: float) -> Point:
    """The predictions are linear in x, so this takes no product with the design."""
    if not momentum:
        return point
    arguments = [new + momentum * (new - old) for new, old in zip(point.arguments, previous.arguments, strict=True)]
    return composite.at(point.x + momentum * (point.x - previous.x), arguments)

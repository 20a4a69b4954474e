import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import Array
from rlsspec.problem.problem import Problem
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.smooth.continuation import through_stiffer_ridges
from rlsspec.solvers.smooth.hessian import Hessian
from rlsspec.solvers.smooth.point import Point
from rlsspec.solvers.solver import Solver
from rlsspec.terms.functions.quadratic import Quadratic

_FEWEST_UNKNOWNS = 50  # below this a factor of the Hessian costs less than the products
_MOST_STEPS = 500
_FEWEST_PRODUCTS, _PRODUCTS_AN_UNKNOWN = 2000, 10  # beyond which `auto` hands on to a solver that factors
_SINGLE_FIT, _ON_A_PATH = 1e-18, 1e-15  # the relative gap to aim at: the coefficients' error is about its root
_ROUND_OFF = 1e-26


class NewtonCg(Solver):
    def refusal(self, problem: Problem) -> str | None:
        if problem.box.has_l1 or problem.box.has_bounds:
            return f"takes only penalties that are sums of squares, unlike {problem.box_label or 'the bounds'}"
        loss = problem.loss
        if not (loss.convex and loss.can("gradient") and loss.can("curvature")):
            return f"needs a convex loss with a first and a second derivative, unlike {problem.loss_label}"
        for block in problem.blocks:
            if not isinstance(block.function, Quadratic) or block.on_predictions:
                return f"takes only penalties that are sums of squares, unlike {block.label}"
        return None if problem.has_certificate else f"needs the conjugate of {problem.loss_label}"

    def suits(self, problem: Problem) -> bool:
        rows, columns = problem.design.shape
        # With no penalty to pick one of many minimisers, only a factor finds the shortest.
        penalised = problem.box.has_l2 or problem.blocks or rows > 2 * columns
        return bool(penalised) and columns * problem.targets >= _FEWEST_UNKNOWNS and not problem.design.is_identity

    def run(self, referee: Referee) -> None:
        first, strengths = referee.first, referee.family.strengths
        hessian, past = Hessian(first), list[tuple[float, Array]]()
        goal = min(_SINGLE_FIT if len(strengths) == 1 else _ON_A_PATH, 1e-3 * referee.tolerance)
        for index in referee.pending:
            problem, start = referee.problem(index), _forecast(past, strengths[index], first)
            if referee.automatic:
                hessian.products_left = max(_FEWEST_PRODUCTS, _PRODUCTS_AN_UNKNOWN * start.size)
            if not past and not referee.max_iterations:
                start = through_stiffer_ridges(problem, hessian, start)
            point = Point(problem, start)
            # Where the loss's dual has a bounded domain, the gap can be of first order in the gradient.
            for aim in (goal, _ROUND_OFF):
                settled = point.minimise(hessian, aim, referee.max_iterations or _MOST_STEPS)
                referee.submit(index, Candidate(point.x[:-1], point.x[-1]), point.steps)
                check_clock()
                if referee.certified[index] or not settled:
                    break
            if referee.automatic and not referee.certified[index]:
                return
            place = np.log(strengths[index])
            past = [*(known for known in past[-2:] if known[0] != place), (place, point.x)]


def _forecast(past: list[tuple[float, Array]], strength: float, problem: Problem) -> Array:
    """The polynomial in log lambda through the last answers, unless the step is much longer than theirs."""
    if not past:
        return np.zeros((problem.design.shape[1] + 1, problem.targets))
    here = np.log(strength)
    if len(past) < 2 or abs(here - past[-1][0]) > min(0.5, 2 * abs(past[-1][0] - past[-2][0])):
        return past[-1][1]
    return sum(x * np.prod([(here - b) / (a - b) for b, _ in past if b != a]) for a, x in past)  # type: ignore[return-value]

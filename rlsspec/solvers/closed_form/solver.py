from collections.abc import Callable, Iterator, Sequence

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.linalg.arrays import Array
from rlsspec.problem.problem import Problem
from rlsspec.solvers.closed_form import dual_form, iterative, normal_equations, orthogonal
from rlsspec.solvers.least_squares import why_not_least_squares
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver

# A method yields one answer for each problem in turn, or nothing if it cannot do so accurately.
Method = Callable[[Sequence[Problem], Sequence[float]], Iterator[Array]]

_LARGEST_SPARSE_GRAM = 1500
_LARGEST_DENSE_GRAM = 12_000
_MOST_DENSE_ENTRIES = 4e8
_MOST_DENSIFIED_ENTRIES = 4e6


def _methods(problem: Problem) -> list[Method]:
    design = problem.design
    rows, columns = design.shape
    largest = _LARGEST_SPARSE_GRAM if design.is_sparse else _LARGEST_DENSE_GRAM
    methods: list[Method] = []
    if rows < columns and rows <= largest and all(block.operator is None for block in problem.blocks):
        methods.append(dual_form.solve)
    if columns <= min(largest, max(3 * rows, 3000)):
        methods.append(normal_equations.solve)
        if rows * columns <= (_MOST_DENSIFIED_ENTRIES if design.is_sparse else _MOST_DENSE_ENTRIES):
            return [*methods, orthogonal.solve]
    return [*methods, iterative.solve]


class ClosedForm(Solver):
    takes_compressed = True

    def refusal(self, problem: Problem) -> str | None:
        if problem.box.has_l1 or problem.box.has_bounds:
            return f"needs every term to be a sum of squares, unlike {problem.box_label or 'the bounds'}"
        return why_not_least_squares(problem, "every term to be a sum of squares")

    def run(self, referee: Referee) -> None:
        intercept = np.zeros(referee.first.targets)
        for method in _methods(referee.first):
            if not (pending := referee.pending):
                return
            problems = [referee.problem(index) for index in pending]
            answers = method(problems, [referee.family.strengths[index] for index in pending])
            size = 1 if method is iterative.solve else referee.batch_size
            for start in range(0, len(pending), size):
                batch = slice(start, start + size)
                candidates = [Candidate(coef, intercept) for _, coef in zip(pending[batch], answers, strict=False)]
                if not candidates:
                    break
                referee.submit_all(pending[batch], candidates, problems[batch])

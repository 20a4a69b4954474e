"""The best fit at which a penalty's argument is 0: where its path begins."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rlsspec.certificate.judge import judge
from rlsspec.certificate.verdict import DEFAULT_TOLERANCE, Bound, Candidate
from rlsspec.errors import InfeasibleError
from rlsspec.linalg.arrays import AnyMatrix, Array, column_chunks, dense
from rlsspec.linalg.matrix_design import MatrixDesign
from rlsspec.linalg.operator import Operator
from rlsspec.linalg.subspace import ROUND_OFF
from rlsspec.problem.problem import Family, Problem, joins_box
from rlsspec.problem.streamed.design import StreamedDesign
from rlsspec.solvers.driver import Settings, solve
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block, Function
from rlsspec.terms.functions.quadratic import Quadratic
from rlsspec.terms.functions.root_of_squares import RootOfSquares

PRECISE = Settings(tolerance=1e-10)


@dataclass(frozen=True, eq=False)
class NullFit:
    problem: Problem  # everything but the penalty, with any bounds that it brings
    coef: Array
    intercept: Array
    gradient: Array  # of all but the box, in the coefficients; one subgradient of many if a term has a kink here
    gap: float  # how far above the least its objective may be


def has_one_dual(function: Function) -> bool:
    """Whether its `subgradient` at a null fit is the only one that matters. A root's kink is at an exact fit."""
    return function.can("gradient") or isinstance(function, RootOfSquares)


def null_fit(problem: Problem, penalty: Sequence[Block]) -> NullFit | None:
    """None if the constraints allow no such fit, or the penalty's null space is not known.

    Single coefficients that the bounds keep from 0 rest as near it as they can.
    """
    for block in filter(joins_box, penalty):
        if isinstance(box := block.function, ElasticBox) and box.has_bounds:
            problem = replace(problem, box=problem.box + ElasticBox(lower=box.lower, upper=box.upper))
    try:
        if all(block.picks_rows for block in penalty):
            held = sum((_held(block, problem.coef_shape[0]) for block in penalty), np.zeros((1, 1), dtype=bool))
            coef, intercept, gap = _with_rows_held(problem, held)
        elif len(penalty) == 1 and (operator := penalty[0].operator) is not None and operator.invertible:
            coef, intercept, gap = _within_span(problem, operator.null_space)
        else:
            return None
    except InfeasibleError:
        return None
    # With a bound supplied the judge looks for none, which would take many passes without the penalty.
    verdict = judge([problem], [Candidate(coef, intercept, bound=Bound(-np.inf, "none"))], np.inf)[0]
    if verdict.gradient is None or not verdict.violation <= 100 * DEFAULT_TOLERANCE:
        return None
    return NullFit(problem, coef, intercept, verdict.gradient, gap)


def _held(block: Block, count: int) -> Array:
    """Flags for the coefficients that a block penalises, as one column."""
    function, operator = block.function, block.operator
    seen = np.ones((1, 1), dtype=bool)
    if isinstance(function, ElasticBox):
        seen = ((function.l1 > 0) | (function.l2 > 0) | (function.lower == function.upper)).any(axis=1, keepdims=True)
    elif function.scalar is not None:
        seen = function.scalar.weights > 0
    if operator is None:
        return seen
    return operator.adjoint(seen * np.ones((operator.rows, 1))).reshape(count, 1) > 0


def _best(problem: Problem) -> tuple[Array, Array, float]:
    answer = solve(Family(problem), PRECISE)[0].answer
    gap = answer.verdict.objective - answer.verdict.lower_bound
    return answer.coef, answer.intercept, min(gap, DEFAULT_TOLERANCE * abs(answer.verdict.objective))


def _with_rows_held(problem: Problem, held: Array) -> tuple[Array, Array, float]:
    rest, box = problem.start(), problem.box
    # Under a squared loss, centring has made the best intercept 0.
    centred = isinstance(problem.loss, Quadratic) and not any(block.on_predictions for block in problem.blocks)
    if held.all() and (centred or not problem.intercept):
        return rest, np.zeros(problem.targets), 0.0
    lower, upper = np.where(held, rest[:, :1], box.lower), np.where(held, rest[:, :1], box.upper)
    return _best(replace(problem, box=ElasticBox(box.l1, box.l2, lower, upper)))


def _within_span(problem: Problem, basis: AnyMatrix) -> tuple[Array, Array, float]:
    """The best coefficients of the form basis·z."""
    if not basis.shape[1]:
        return _with_rows_held(replace(problem, box=ElasticBox()), np.ones((1, 1), dtype=bool))
    design = problem.design
    if design.is_identity:
        image = basis if isinstance(basis, np.ndarray) else basis.tocsc()
    else:
        chunks = column_chunks(np.arange(basis.shape[1]), basis.shape[0])
        image = np.hstack([design.apply(dense(basis[:, chunk])) for chunk in chunks])
        # Columns that cancel, such as a categorical's levels beside the intercept, must not be fitted as noise.
        image[:, np.linalg.norm(image, axis=0) <= ROUND_OFF * (design.norms @ abs(basis))] = 0.0
    blocks = [*problem.blocks, *([] if problem.box.is_zero else [Block(problem.box, label=problem.box_label)])]
    blocks = [block if block.on_predictions else _on_basis(block, basis) for block in blocks]
    spanned = StreamedDesign(image, problem.intercept) if design.is_streamed else MatrixDesign(image)
    z, intercept, gap = _best(replace(problem, design=spanned, box=ElasticBox(), blocks=tuple(blocks)))
    return problem.box.clip(basis @ z), intercept, gap


def _on_basis(block: Block, basis: AnyMatrix) -> Block:
    if block.operator is None:
        return replace(block, operator=Operator(basis))
    matrix = block.operator.matrix @ basis
    if isinstance(matrix, np.ndarray):  # likewise for a row that cancels
        matrix[np.abs(matrix) <= ROUND_OFF * block.operator.magnitude(dense(basis))] = 0.0
    return replace(block, operator=Operator(matrix))

"""The irrepresentable condition, under which a lasso can recover a signed support."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rlsspec.errors import SpecError
from rlsspec.fitting.inference.by_column import ByColumn, output_names
from rlsspec.fitting.inference.solution_set import row_space
from rlsspec.fitting.inference.solved import check_dense_size, check_has_columns, rejoined
from rlsspec.linalg.arrays import Array, Indices, reciprocal
from rlsspec.linalg.subspace import least_norm_solution
from rlsspec.problem.problem import Problem
from rlsspec.results.fit import Fit

_BELOW_ONE = 1 - 1e-9  # a copy of a selected column scores 1, up to round-off


@dataclass(frozen=True, eq=False, repr=False)
class Irrepresentable(ByColumn):
    selected: Array  # flags, for the support and the unpenalised columns
    score: Array  # abs(x_jᵀX_S(X_SᵀX_S)⁻¹(v·sign w)_S)/v_j; NaN for a selected column
    independent: bool  # whether the selected columns are, which the condition requires too

    @property
    def largest(self) -> float:
        return float(self.score[~self.selected].max(initial=0.0))

    @property
    def holds(self) -> bool:
        return self.independent and self.largest < _BELOW_ONE

    def __bool__(self) -> bool:
        return self.holds

    @property
    def violators(self) -> tuple[str, ...]:
        """The columns that score 1 or more, worst first."""
        worst = np.nan_to_num(self.score).reshape(len(self.names), -1).max(axis=1)
        return tuple(self.names[int(at)] for at in np.argsort(-worst, kind="stable") if worst[at] >= _BELOW_ONE)

    def _heading(self) -> str:
        if not self.independent:
            return "The irrepresentable condition fails: the selected columns are linearly dependent."
        verdict = "holds" if self.holds else "fails"
        return (
            f"The irrepresentable condition {verdict}: the largest score is {self.largest:.4g}, against a limit of 1."
        )

    def _values(self) -> dict[str, Array]:
        return {"selected": self.selected, "score": self.score}

    def _order(self) -> Indices:
        return np.argsort(-self.score.ravel(), kind="stable")[: np.count_nonzero(~self.selected)]


def irrepresentable(
    fit: Fit, X: Any = None, y: Any = None, sample_weight: Any = None, offset: Any = None
) -> Irrepresentable:
    """How well the selected columns, with their signs, stand in for each of the others.

    The columns are taken as the penalty sees them, and the rows are weighted by the loss's curvature at the fit.
    """
    solved = rejoined(fit, X, y, sample_weight, offset)
    check_has_columns(solved, "the irrepresentable condition")
    problem, box, loss = solved.problem, solved.problem.box, solved.problem.loss
    pinned = (box.lower == 0) & (box.upper == 0)
    bounded = ~pinned & (np.isfinite(box.lower) | np.isfinite(box.upper))
    if problem.blocks or box.has_l2 or bounded.any() or not box.has_l1:
        raise SpecError("the irrepresentable condition is about a lasso alone. Fit one, with no other term.")
    if not (loss.elementwise and loss.can("curvature")):
        raise SpecError(f"{problem.loss_label} has no curvature in each prediction. Use half_squared or logistic.")
    candidate = ~pinned & (np.asarray(problem.design.norms)[:, None] > 0)
    selected = candidate & ((solved.coef != 0) | (box.l1 == 0))
    curvature = np.broadcast_to(loss.curvature(solved.predictions), solved.predictions.shape)
    slopes = box.l1 * np.sign(solved.coef)
    duals, independent = zip(
        *(_least_dual(problem, selected[:, k], slopes[:, [k]], curvature[:, [k]]) for k in range(problem.targets)),
        strict=True,
    )
    score = np.abs(problem.design.adjoint(np.hstack(duals))) * reciprocal(box.l1) * candidate
    score[selected] = np.nan
    return Irrepresentable(
        fit.names, output_names(fit), solved.like_coef(selected), solved.like_coef(score), all(independent)
    )


def _least_dual(problem: Problem, selected: Array, slopes: Array, curvature: Array) -> tuple[Array, bool]:
    """H·X_S(X_SᵀH·X_S)⁻¹·slopes, with the intercept projected out, and whether that inverse exists."""
    if not selected.any():
        return np.zeros_like(curvature), True
    check_dense_size(len(curvature), int(selected.sum()), "the irrepresentable condition")
    matrix = problem.design.columns(np.flatnonzero(selected))
    if problem.intercept:
        matrix -= (curvature * reciprocal(curvature.sum(keepdims=True))).T @ matrix
    matrix *= np.sqrt(curvature)
    dual = np.sqrt(curvature) * least_norm_solution(matrix, slopes[selected])
    return dual, row_space(matrix).shape[1] == matrix.shape[1]

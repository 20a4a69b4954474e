"""Where an answer goes wrong: constraints, optimality conditions and support. Points are in the data's units."""

from collections.abc import Iterator

import numpy as np

from rlsspec.fitting.scales import loss_curvature
from rlsspec.linalg.arrays import Array, reciprocal
from rlsspec.problem.binding import Binding
from rlsspec.problem.problem import Problem
from rlsspec.problem.scales import coefficient_units
from rlsspec.terms.constraints.bounds import Bounds
from rlsspec.verification.answer import Point, entry_name
from rlsspec.verification.result import Condition, Support, Violation

_MOST_CONDITIONS = 10


def violations(binding: Binding, problem: Problem, answer: Point, reference: Point | None) -> tuple[Violation, ...]:
    """Worst first. Scales come from the limits and the reference, so that a wild answer cannot widen its own."""
    found = [*_of_terms(binding, problem, answer, reference), *_of_constant_columns(binding, answer)]
    if not problem.intercept and answer.intercept.any():
        found.append(Violation("intercept: false", float(np.abs(answer.intercept).max()) / problem.unit))
    found = [Violation(name, size if size == size else np.inf) for name, size in found if size != 0]
    return tuple(sorted(found, key=lambda violation: -violation.relative))


def _of_terms(binding: Binding, problem: Problem, answer: Point, reference: Point | None) -> Iterator[Violation]:
    constraints = [block for block in problem.blocks if block.function.is_constraint]
    if not (constraints or problem.box.has_bounds):
        return
    coef, intercept = binding.units.to_working(*answer)
    sizes = np.abs(coef if reference is None else binding.units.to_working(*reference)[0])
    # A limit of 0 has no scale of its own. It gets that of a coefficient with as much effect as the largest.
    units = coefficient_units(problem) * np.ones_like(coef)
    units = units * min(float((sizes * reciprocal(units)).max()) or 1.0, 1.0)
    yield from _outside(binding, coef, problem.box.clip(coef), units)
    predictions = problem.design.apply(coef) + intercept
    for block in constraints:
        size = np.maximum(sizes, units / len(coef) ** 0.5)
        if block.on_predictions:
            size = np.full((1, 1), problem.unit)
        elif block.operator is not None:
            size = block.operator.magnitude(size)
        yield Violation(block.label, block.function.violation(block.apply(coef, predictions), size))


def _of_constant_columns(binding: Binding, answer: Point) -> Iterator[Violation]:
    """Standardising hides such a column's coefficient from the problem, but not from the constraints."""
    units = binding.units
    if units.scale is None or units.scale.all():
        return
    allowed = answer.coef if units.limits is None else np.clip(answer.coef, *units.limits)
    if not all(isinstance(term, Bounds) for term in binding.spec.constraints):
        allowed = units.to_data(np.zeros_like(allowed), answer.intercept)[0]
    levels = np.ones(1) if units.mean is None else np.abs(units.mean)
    scale = binding.fixed.unit / np.where(levels > 0, levels, 1.0)[:, None]
    yield from _outside(binding, answer.coef, np.where(units.scale > 0, answer.coef, allowed), scale)


def _outside(binding: Binding, coef: Array, inside: Array, units: Array) -> Iterator[Violation]:
    relative = np.abs(coef - inside) / np.where(inside != 0, np.abs(inside), units)
    for row, column in np.argwhere(coef != inside):
        yield Violation(f"the bounds on {entry_name(binding, row, column)}", float(relative[row, column]))


def conditions(binding: Binding, problem: Problem, answer: Point, reference: Point | None) -> tuple[Condition, ...]:
    """The largest entries of a proximal gradient step. There are none where the answer does not fix the slopes."""
    coef, intercept = binding.units.to_working(*answer)
    rough = [block for block in problem.blocks if not block.function.can("gradient")]
    one_prox = len(rough) == 1 and rough[0].has_prox and problem.box.is_zero
    if not problem.loss.can("gradient") or (rough and not one_prox):
        return ()
    predictions = problem.design.apply(coef) + intercept
    on_rows, gradient = np.zeros_like(predictions), np.zeros_like(coef)
    for term in problem.terms:
        if term.function.can("gradient"):
            slope = term.function.gradient(term.apply(coef, predictions))
            if term.on_predictions:
                on_rows += slope
            else:
                gradient += term.adjoint(slope)
    gradient += problem.design.adjoint(on_rows)
    if not np.isfinite(gradient).all():
        return ()
    curvature = loss_curvature(problem)
    bends = curvature * np.square(problem.design.norms)[:, None]
    steepest = float(bends.max()) or 1.0
    if rough:
        steps = np.full((len(coef), 1), 1 / steepest)
        residuals = (coef - rough[0].prox(coef - gradient / steepest, 1 / steepest)) * steepest
    else:
        steps = 1 / np.where(bends > 0, bends, steepest)
        residuals = (coef - problem.box.prox(coef - steps * gradient, steps)) * (1 / steps + problem.box.l2)
        steps = 1 / (1 / steps + problem.box.l2)
    residuals = np.vstack([residuals, on_rows.sum(axis=0) * problem.intercept])
    gains = residuals**2 * np.vstack([steps, [[1 / (curvature * len(predictions))]]])
    worst = np.argsort(-gains, axis=None, kind="stable")[:_MOST_CONDITIONS]
    values, references = np.vstack(answer), None if reference is None else np.vstack(reference)
    return tuple(
        Condition(
            entry_name(binding, row if row < len(coef) else None, column),
            abs(float(residuals[row, column])),
            float(values[row, column]),
            None if references is None else float(references[row, column]),
        )
        for row, column in (divmod(int(at), problem.targets) for at in worst)
        if gains[row, column] > 0
    )


def support(binding: Binding, answer: Point, reference: Point | None) -> Support:
    if reference is None:
        return Support()
    theirs, ours = answer.coef != 0, reference.coef != 0
    masks = theirs & ~ours, ours & ~theirs
    return Support(*(tuple(entry_name(binding, row, column) for row, column in np.argwhere(mask)) for mask in masks))

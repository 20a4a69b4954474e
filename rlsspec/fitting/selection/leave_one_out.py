"""`loo` and `gcv`, exactly and without refitting."""

import numpy as np

from rlsspec.errors import DataError, SpecError
from rlsspec.fitting.selection.cross_validation import check_gaps_can_be_filled
from rlsspec.fitting.selection.held_out import mean_and_error
from rlsspec.fitting.selection.metrics import Metric
from rlsspec.fitting.selection.paths import batches
from rlsspec.fitting.selection.rows import data_in_use, scored_rows
from rlsspec.fitting.selection.scores import Scores
from rlsspec.fitting.selection.smoother import Smoother, smoother_of, why_not_a_smoother
from rlsspec.linalg.arrays import Array
from rlsspec.problem.binding import Binding
from rlsspec.solvers.driver import Settings


def checked_smoother(binding: Binding, method: str, weakest: float) -> Smoother:
    if reason := why_not_a_smoother(binding):
        raise SpecError(f"select: {method} needs a squared loss with ridge or tikhonov penalties; {reason}. Use cv.")
    return smoother_of(binding, weakest)


def leave_one_out(binding: Binding, lambdas: Array, settings: Settings) -> Scores:
    metric = Metric.of(binding.spec)
    check_gaps_can_be_filled(binding)
    smoother = checked_smoother(binding, "loo", lambdas.min())
    data = data_in_use(binding)
    rows, weights = scored_rows(data), smoother.root[:, 0] ** 2
    y, values, errors = binding.targets.values[rows], [], []
    for batch in batches(len(lambdas), y.size):
        residuals = smoother.spectrum.left_out_residuals(lambdas[batch])[:, : len(rows)] / smoother.root
        if (unknown := np.isnan(residuals[0, :, 0])).any():
            raise DataError(
                f"select: loo cannot predict {data.row_name(rows[unknown.argmax()])} from the others, as it "
                "alone decides the intercept or a coefficient that no penalty covers. Penalise that one, or use gcv."
            )
        if metric.name == "auc":
            values.append(metric.total(metric.parts(y, y - residuals, weights)))
            continue
        level = y if metric.name == "misclassification" else np.zeros_like(y)  # a huge y need cost no digits
        parts = metric.by_row(level, level - residuals)
        value, error = mean_and_error(metric, parts, weights)
        values.append(value)
        errors.append(error)
    if not errors and binding.spec.select and binding.spec.select.rule == "one_se":
        raise SpecError("select: under loo, auc has no standard error for one_se. Use cv, or `rule: min`.")
    return Scores(
        metric.name,
        lambdas,
        np.concatenate(values),
        np.concatenate(errors) if errors else None,
        smoother.degrees_of_freedom(lambdas) * y.shape[1],
        outcome_at=lambda index: smoother.outcome(binding, lambdas[index].item(), settings),
    )


def generalised(binding: Binding, lambdas: Array, settings: Settings) -> Scores:
    check_gaps_can_be_filled(binding)
    smoother = checked_smoother(binding, "gcv", lambdas.min())
    spectrum, count, at = smoother.spectrum, smoother.observations, lambdas
    if spectrum.is_complete and not smoother.has_fixed_penalties:
        # Both the residual and n − df vanish with lambda, and their ratio has a limit.
        at = np.maximum(lambdas, 1e-30 * spectrum.values.max(initial=0.0))
        slack = spectrum.shrinkage(at).sum(axis=0)
    else:
        slack = count - smoother.degrees_of_freedom(lambdas)
    squares = smoother.mean_squares(at).sum(axis=1)
    return Scores(
        "gcv",
        lambdas,
        squares / np.square(np.where(slack > 0, slack, np.nan) / count),
        degrees_of_freedom=smoother.degrees_of_freedom(lambdas) * binding.fixed.targets,
        outcome_at=lambda index: smoother.outcome(binding, lambdas[index].item(), settings),
    )

"""What is worth showing of a fit or a path, as rows for a terminal, a notebook or a page."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from rlsspec.linalg.arrays import Array, Indices
from rlsspec.results.selection import SelectionCurve
from rlsspec.results.text import counted, shown
from rlsspec.spec.spec import Spec
from rlsspec.terms.node import given_fields
from rlsspec.terms.scalars import unboxed

if TYPE_CHECKING:
    from rlsspec.results.fit import Fit
    from rlsspec.results.path import Path

Facts = list[tuple[str, object]]
Rows = list[list[object]]

_MOST_OUTPUTS, _MOST_FITS, _MOST_NAMES, _MOST_COMBINATIONS = 8, 21, 3, 20


def output_names(fit: Fit) -> list[str]:
    """What each column of a two-dimensional `coef` is for."""
    return list(map(str, fit.target_names if fit.classes is None else fit.classes.tolist()))


def strength_name(spec: Spec) -> str:
    """The key of the value that a path varies: lambda, or k."""
    fields = {} if spec.auto_term is None else given_fields(spec.auto_term)
    return "k" if "k" in fields and "lambda" not in fields else "lambda"


def largest(sizes: Array, most: int) -> Indices:
    """The positions of the largest that are not 0, largest first."""
    nonzero = np.flatnonzero(sizes)
    return nonzero[np.argsort(-sizes[nonzero], kind="stable")[:most]]


def scalar_details(fit: Fit) -> dict[str, Any]:
    details = {key: unboxed(value) for key, value in fit.details.items()}
    return {key: value for key, value in details.items() if isinstance(value, int | float | str)}


def coefficient_rows(fit: Fit, most: int) -> tuple[Rows, str]:
    """A header and at most so many coefficients, and a sentence on the rest if there are any."""
    coef = fit.coef.reshape(len(fit.coef), -1)
    listed, notes = np.arange(min(len(coef), most)), []
    if len(coef) > most and not fit.spec.model.needs_inputs:  # a signal is read in order
        notes.append(counted(len(coef) - most, "later value"))
    elif len(coef) > most:
        size = abs(coef if fit.scale is None else coef * fit.scale).max(axis=1)
        listed, nonzero = largest(size, most), int(np.count_nonzero(size))
        notes += [f"{nonzero - most:,} no larger"] * (nonzero > most)
        notes += [f"{len(coef) - nonzero:,} at zero"] * (nonzero < len(coef))
    if coef.shape[1] > _MOST_OUTPUTS:
        notes.append(counted(coef.shape[1] - _MOST_OUTPUTS, "more column"))
    rows: Rows = [["", *(["coefficient"] if fit.coef.ndim == 1 else output_names(fit))]]
    if fit.spec.intercept and fit.spec.model.needs_inputs:
        rows.append(["(intercept)", *np.ravel(fit.intercept).tolist()])
    rows += [[fit.names[row], *coef[row].tolist()] for row in listed.tolist()]
    return [row[: 1 + _MOST_OUTPUTS] for row in rows], f"Not shown: {', '.join(notes)}." if notes else ""


def model_facts(fit: Fit) -> Facts:
    rows: Facts = [("non-zero", f"{np.count_nonzero(fit.coef):,} of {fit.coef.size:,}")]
    if fit.classes is not None and fit.coef.ndim == 1:
        low, high = map(shown, output_names(fit))
        rows.append(("classes", f"{high} where f > 0, else {low}"))
    return rows


def certificate_facts(fit: Fit) -> Facts:
    certificate = fit.certificate
    rows: Facts = [("solver", fit.solver), ("status", fit.status), ("objective", f"{fit.objective:.10g}")]
    if certificate.evidence == "none":
        rows.append(("evidence", f"none: {certificate.reason or 'there is no lower bound'}"))
    else:
        rows.append(("gap", f"{certificate.relative_gap:.1e} (relative; tolerance {certificate.tolerance:g})"))
        rows.append(("evidence", f"{certificate.evidence}: the optimum is at least {certificate.lower_bound:.10g}"))
        if certificate.reason:
            rows.append(("reason", certificate.reason))
    if certificate.violation > certificate.tolerance:
        rows.append(("violation", f"a constraint is off by {certificate.violation:.1e}, relative to its scale"))
    return rows + [(str(key).replace("_", " "), value) for key, value in scalar_details(fit).items()]


def score_name(curve: SelectionCurve) -> str:
    return f"held-out {curve.metric}" if curve.method in ("cv", "loo") else curve.metric


def selection_facts(fit: Fit) -> Facts:
    """How the value marked auto, and those of a grid, were chosen."""
    name, automatic = strength_name(fit.spec), fit.spec.auto_term is not None
    rows: Facts = [(name, fit.lam)] if automatic else []
    if (curve := fit.selection) is None:
        return rows
    how = [curve.method]
    if curve.fold_scores is not None:
        how.append(counted(len(curve.fold_scores), "fold"))
    if len(curve.lambdas) > 1:
        how += [
            f"rule {curve.rule}",
            f"among {len(curve.lambdas):,} from {curve.lambdas[0]:.4g} to {curve.lambdas[-1]:.4g}",
        ]
    rows.append(("chosen by", ", ".join(how)))
    if np.isfinite(curve.score):
        error = np.nan if curve.standard_errors is None else curve.standard_errors[curve.chosen]
        rows.append(("score", f"{curve.score:.6g}{f' ± {error:.3g}' * bool(np.isfinite(error))} ({score_name(curve)})"))
    other, index = ("one_se", curve.index_one_se) if curve.rule == "min" else ("min", curve.index_min)
    if index is not None and len(curve.lambdas) > 1:
        rows.append((other, f"would take {name} {curve.lambdas[index]:.6g}, with score {curve.scores[index]:.6g}"))
    if curve.sigma is not None:
        rows.append(("sigma", curve.sigma))
    if len(curve.lambdas) > 2 and curve.chosen == len(curve.lambdas) - 1 and name == "lambda" and curve.lam > 0:
        rows.append(("note", "this is the last value tried; a smaller one, given in `lambdas`, may score better"))
    if curve.uncertified:
        rows.append(("caution", f"{counted(len(curve.uncertified), 'score')} came from fits that stopped short"))
    for result in curve.grid:
        if result.chosen:
            values = ", ".join(f"{key} = {shown(value)}" for key, value in result.changes.items())
            rows.append(("grid", f"{values}, the best of {len(curve.grid):,}"))
    return rows


def grid_rows(fit: Fit) -> Rows:
    """A header and the best combinations of a grid; empty if there was none."""
    if (curve := fit.selection) is None or not curve.grid:
        return []
    costs = np.array([result.score for result in curve.grid]) * (-1 if curve.higher_is_better else 1)
    listed = [curve.grid[index] for index in np.argsort(costs, kind="stable")[:_MOST_COMBINATIONS]]
    rows: Rows = [[*listed[0].changes, strength_name(fit.spec), "score", ""]]
    return rows + [[*each.changes.values(), each.lam, each.score, "chosen" * each.chosen] for each in listed]


def _changes(path: Path, before: Array, now: Array) -> str:
    """Which columns came into the support, and which left it."""
    changed = np.flatnonzero(before != now)
    words = [("+" if now[row] else "−") + path.names[row] for row in changed[:_MOST_NAMES].tolist()]
    return " ".join(words) + (f" and {len(changed) - _MOST_NAMES:,} more" if len(changed) > _MOST_NAMES else "")


def overview_rows(path: Path) -> tuple[Rows, str]:
    """A header and some evenly spaced fits, and a sentence on how many if that is not all."""
    listed = np.unique(np.linspace(0, len(path) - 1, _MOST_FITS).round().astype(int)).tolist() if len(path) else []
    name = strength_name(path.spec)
    rows: Rows = [[name, "non-zero", "objective", "gap", "status", "columns in (+) and out (−)"]]
    before = np.zeros(len(path.names), dtype=bool)
    for index in listed:
        fit = path[index]
        support = fit.coef.reshape(len(before), -1).any(axis=1)
        gap = "none" if fit.certificate.evidence == "none" else f"{fit.certificate.relative_gap:.1e}"
        nonzero = int(np.count_nonzero(fit.coef))
        rows.append([fit.lam, nonzero, fit.objective, gap, fit.status, _changes(path, before, support)])
        before = support
    total = counted(len(path), "lambda" if name == "lambda" else "fit")
    return rows, f"Shown: {len(listed)} of {total}." if len(listed) < len(path) else ""


def path_facts(path: Path) -> Facts:
    return [
        ("solver", ", ".join(dict.fromkeys(path.solvers))),
        ("status", ", ".join(f"{count:,} {status}" for status, count in Counter(path.statuses).items())),
        ("worst gap", f"{path.relative_gaps.max(initial=0):.1e}"),
    ]

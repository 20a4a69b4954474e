"""A fit as text for reading, and as plain data for programs."""

from dataclasses import asdict
from typing import Any

import numpy as np

from rlsspec.report.text import counted, facts, paragraphs, shown, table
from rlsspec.results.fit import Fit
from rlsspec.terms.scalars import unboxed

_MOST_ROWS, _MOST_OUTPUTS = 40, 8


def output_names(fit: Fit) -> list[str]:
    """What each column of a two-dimensional `coef` is for."""
    return list(map(str, fit.target_names if fit.classes is None else fit.classes.tolist()))


def has_intercept(fit: Fit) -> bool:
    return fit.spec.intercept and fit.spec.model.needs_inputs


def scalar_details(fit: Fit) -> dict[str, Any]:
    details = {key: unboxed(value) for key, value in fit.details.items()}
    return {key: value for key, value in details.items() if isinstance(value, int | float | str)}


def _coefficients(fit: Fit) -> str:
    coef = fit.coef.reshape(len(fit.coef), -1)
    listed, notes = np.arange(len(coef)), []
    if len(coef) > _MOST_ROWS and not fit.spec.model.needs_inputs:  # a signal is read in order
        listed = listed[:_MOST_ROWS]
        notes.append(counted(len(coef) - _MOST_ROWS, "later value"))
    elif len(coef) > _MOST_ROWS:
        size = abs(coef).max(axis=1)
        nonzero = int(np.count_nonzero(size))
        listed = np.argsort(-size, kind="stable")[: min(nonzero, _MOST_ROWS)]
        notes += [f"{nonzero - _MOST_ROWS:,} smaller"] * (nonzero > _MOST_ROWS)
        notes += [f"{len(coef) - nonzero:,} at zero"] * (nonzero < len(coef))
    if coef.shape[1] > _MOST_OUTPUTS:
        notes.append(counted(coef.shape[1] - _MOST_OUTPUTS, "more column"))
    rows = [["", *(["coefficient"] if fit.coef.ndim == 1 else output_names(fit))]]
    if has_intercept(fit):
        rows.append(["(intercept)", *np.ravel(fit.intercept).tolist()])
    rows += [[fit.names[row], *coef[row].tolist()] for row in listed.tolist()]
    text = table((row[: 1 + _MOST_OUTPUTS] for row in rows), "<")
    return text + (f"\nNot shown: {', '.join(notes)}. --json lists them all." if notes else "")


def _outcome(fit: Fit) -> list[tuple[str, object]]:
    certificate = fit.certificate
    rows: list[tuple[str, object]] = [("solver", fit.solver), ("status", fit.status)]
    if fit.spec.auto_term is not None:
        rows.append(("lambda", fit.lam))
    rows.append(("objective", f"{fit.objective:.10g}"))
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


def fit_text(fit: Fit) -> str:
    """The coefficients by name, and then how far they can be trusted."""
    rows: list[tuple[str, object]] = [("non-zero", f"{np.count_nonzero(fit.coef):,} of {fit.coef.size:,}")]
    if fit.classes is not None and fit.coef.ndim == 1:
        low, high = map(shown, output_names(fit))
        rows.append(("classes", f"{high} where f > 0, else {low}"))
    return paragraphs(_coefficients(fit), facts(rows + _outcome(fit)))


def fit_data(fit: Fit) -> dict[str, Any]:
    """With several targets or classes, the intercept and each coefficient are lists in their order."""
    return {
        "status": fit.status,
        "solver": fit.solver,
        "objective": fit.objective,
        **asdict(fit.certificate),
        "lambda": fit.lam,
        "targets": list(fit.target_names),
        "classes": None if fit.classes is None else fit.classes.tolist(),
        "intercept": np.add(fit.intercept, 0.0).tolist(),
        "coefficients": dict(zip(fit.names, (fit.coef + 0.0).tolist(), strict=True)),
        "details": scalar_details(fit),
    }

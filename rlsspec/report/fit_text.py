"""A fit as text for reading, and as plain data for programs."""

from dataclasses import asdict
from typing import Any

import numpy as np

from rlsspec.results import summary
from rlsspec.results.fit import Fit
from rlsspec.results.text import facts, paragraphs, table

_MOST_ROWS = 40


def fit_text(fit: Fit) -> str:
    """The coefficients by name, how lambda was chosen, and how far the answer can be trusted."""
    rows, note = summary.coefficient_rows(fit, _MOST_ROWS)
    grid = summary.grid_rows(fit)
    return paragraphs(
        table(rows, "<") + (note and f"\n{note} --json lists them all."),
        table(grid) if grid else None,
        facts(summary.selection_facts(fit)),
        facts(summary.model_facts(fit) + summary.certificate_facts(fit)),
    )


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
        "selection": None if fit.selection is None else fit.selection.to_json(),
        "details": summary.scalar_details(fit),
    }

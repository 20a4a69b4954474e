"""Regularised learning problems from a spec, with checked answers."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Each name is imported on first use, so that `import rlsspec` and the command line's help load nothing heavy.
_EXPORTS = {
    "errors": (
        *("Error", "SpecError", "DataError", "SolverError"),
        *("InfeasibleError", "NoMinimiserError", "FitWarning"),
    ),
    "terms.loss": ("Loss",),
    "terms.penalty": ("Penalty", "Constraint"),
    "spec.spec": ("Spec",),
    "spec.files": ("load", "loads"),
    "results.fit": ("Fit", "Certificate"),
    "results.path": ("Path",),
    "results.saving": ("load_fit",),
    "fitting.fit": ("fit", "fit_path"),
    "fitting.compiled": ("to_cvxpy",),
    "fitting.compiled_dual": ("to_cvxpy_dual",),
    "fitting.inference.relaxed": ("refit",),
    "fitting.inference.debiased": ("debiased", "Intervals"),
    "fitting.inference.posterior": ("posterior", "Posterior"),
    "fitting.inference.kernel_posterior": ("KernelPosterior",),
    "fitting.inference.irrepresentable": ("irrepresentable", "Irrepresentable"),
    "fitting.inference.uniqueness": ("uniqueness", "minimum_norm", "Uniqueness"),
    "verification.verify": ("verify", "Verification"),
    "verification.estimators": ("verify_estimator", "spec_from_estimator"),
    "verification.conventions": ("spec_from_glmnet", "spec_from_statsmodels"),
    "verification.term_checks": ("check_penalty", "check_loss"),
    "report.plots.choice": ("plot",),
    "report.page": ("write_report",),
    "report.explanation": ("explain",),
}


def _built_in_terms() -> dict[str, type]:
    from rlsspec.terms.catalogue import CATALOGUE, is_built_in

    terms = (term for kind in CATALOGUE.values() for term in kind.values())
    return {term.__name__: term for term in terms if is_built_in(term)}


def __getattr__(name: str) -> Any:
    module = next((module for module, names in _EXPORTS.items() if name in names), None)
    if module is not None:
        value = getattr(import_module(f"rlsspec.{module}"), name)
    elif name == "__all__":
        value = [*(name for names in _EXPORTS.values() for name in names), *_built_in_terms()]
    elif not name[0].isupper() or (value := _built_in_terms().get(name)) is None:
        raise AttributeError(f"module 'rlsspec' has no attribute {name!r}")
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__getattr__("__all__")})

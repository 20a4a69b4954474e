"""One fitted model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from rlsspec.certificate.verdict import Evidence
from rlsspec.data.blocks.pieces import is_partitioned
from rlsspec.errors import DataError, SpecError
from rlsspec.linalg.arrays import Array
from rlsspec.problem.binding import Binding
from rlsspec.problem.features import Features
from rlsspec.results.frames import fit_frame
from rlsspec.results.markup import fit_html
from rlsspec.results.selection import SelectionCurve
from rlsspec.solvers.driver import Outcome, Status
from rlsspec.solvers.referee import Step
from rlsspec.spec.spec import Spec

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Certificate:
    """How far the objective can be from the optimum, and how that is known."""

    lower_bound: float
    relative_gap: float
    evidence: Evidence
    reason: str | None  # why there is no bound, or why the solver stopped short of the tolerance
    tolerance: float
    violation: float = 0.0  # the worst constraint's, relative to its scale


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    spec: Spec
    coef: Array  # (p,) for one target or two classes, else (p, targets); in the data's own units
    intercept: float | Array
    objective: float
    status: Status
    solver: str
    lam: float | None  # of the `auto` term, or else of the first penalty
    certificate: Certificate
    names: Sequence[str]  # of the rows of `coef`
    target_names: tuple[str, ...]
    classes: Array | None
    features: Features
    history: Sequence[Step] = ()
    details: Mapping[str, Any] = field(default_factory=dict)  # the solver's own findings
    selection: SelectionCurve | None = None  # how `lam`, or a `grid:`'s values, were chosen
    scale: Array | None = None  # (p, 1) under `standardize`: the penalties saw scale·coef

    def decision_function(self, X: Any = None, offset: Any = None) -> Array:
        """f: the model's output, plus the intercept and the offset."""
        if is_partitioned(X):
            return self._lazily(self.decision_function, X, offset, np.empty((0, *self.coef.shape[1:])))
        encoded, offset = self.features.encode(X, offset)
        f = self.features.output(encoded, self.coef.reshape(len(self.coef), -1)) + self.intercept
        if offset is not None:
            if len(offset) != len(f) or offset.size not in (len(f), f.size):
                raise DataError(f"offset has shape {offset.shape}, but the predictions have {f.shape}. Give one a row.")
            f = f + offset.reshape(len(f), -1)
        return f[:, 0] if self.coef.ndim == 1 else f

    def predict(self, X: Any = None, offset: Any = None) -> Array:
        """Class labels, or the mean of the target."""
        if is_partitioned(X):
            like = np.empty((0, *self.coef.shape[1:])) if self.classes is None else self.classes[:0]
            return self._lazily(self.predict, X, offset, like)
        f = self.decision_function(X, offset)
        if self.classes is None:
            return self.spec.loss.mean(f)
        return self.classes[(f > 0).astype(np.intp) if f.ndim == 1 else f.argmax(axis=1)]

    def predict_proba(self, X: Any = None, offset: Any = None) -> Array:
        """One column for each of `classes`."""
        if is_partitioned(X):
            return self._lazily(self.predict_proba, X, offset, self._probabilities(np.empty((0, *self.coef.shape[1:]))))
        return self._probabilities(self.decision_function(X, offset))

    def _probabilities(self, f: Array) -> Array:
        f = f[:, None] if f.ndim == 1 else f
        probabilities = None if self.classes is None else self.spec.loss.probabilities(f)
        if probabilities is None:
            raise SpecError(
                f"the {self.spec.loss.type_name} loss gives no probabilities. "
                "Use decision_function, or fit with logistic or multinomial."
            )
        return probabilities

    def _lazily(self, method: Any, X: Any, offset: Any, like: Array) -> Any:
        """A Dask array, for a Dask collection, a folder or a glob."""
        from rlsspec.results.lazy import lazy_predictions

        return lazy_predictions(method, self.features.encoding, X, offset, like)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file that `load_fit` reads."""
        from rlsspec.results.saving import save_fit

        save_fit(self, path)

    def to_frame(self) -> "DataFrame":  # noqa: UP037 (inspect.signature would evaluate it)
        """A row for the intercept and for each name, and a column for each target or class."""
        return fit_frame(self)

    def _repr_html_(self) -> str:
        return fit_html(self)

    def __repr__(self) -> str:
        approximation = f", approximation={self.details['approximation']!r}" if "approximation" in self.details else ""
        return (
            f"Fit(status={self.status!r}, solver={self.solver!r}, objective={self.objective:.6g}, "
            f"relative_gap={self.certificate.relative_gap:.1e}, "
            f"nonzero={np.count_nonzero(self.coef)}/{self.coef.size}{approximation})"
        )


def certificate_of(outcome: Outcome) -> Certificate:
    verdict = outcome.answer.verdict
    reason = None if outcome.status == "optimal" else verdict.bound.reason or outcome.why_stopped
    evidence = verdict.bound.evidence
    return Certificate(
        verdict.lower_bound, verdict.relative_gap, evidence, reason, outcome.tolerance, verdict.violation
    )


def fit_of(binding: Binding, outcome: Outcome, strength: float | None) -> Fit:
    answer, targets = outcome.answer, binding.targets
    coef, intercept = binding.units.to_data(answer.shared_coef, answer.intercept)
    return Fit(
        binding.spec,
        coef[:, 0] if targets.flat else coef,
        float(intercept[0]) if targets.flat else intercept,
        answer.verdict.objective,
        outcome.status,
        answer.solver,
        strength,
        certificate_of(outcome),
        binding.columns.names,
        binding.data.target_names,
        targets.classes,
        binding.features,
        answer.history,
        {**binding.details, **answer.details} if binding.details else answer.details,
        scale=binding.units.scale,
    )

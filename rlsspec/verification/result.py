"""What `verify` returns."""

from dataclasses import dataclass, field
from textwrap import fill
from typing import Any, Literal, NamedTuple

from rlsspec.certificate.verdict import Evidence
from rlsspec.results.fit import Fit
from rlsspec.results.text import facts, listed, table, visible
from rlsspec.spec.spec import Spec

VerdictName = Literal["optimal", "suboptimal", "infeasible", "unknown"]
_MOST_SHOWN = 5


class Violation(NamedTuple):
    constraint: str
    relative: float  # to the constraint's scale


class Condition(NamedTuple):
    """How far one coefficient is from meeting its optimality condition."""

    column: str
    residual: float  # the part of the loss's slope that the penalty does not balance, in lambda's units
    value: float
    reference: float | None  # its value in rlsspec's own answer


class Support(NamedTuple):
    """Differences from rlsspec's own answer, which need not be the only minimiser."""

    extra: tuple[str, ...] = ()  # non-zero only in the answer
    missing: tuple[str, ...] = ()  # zero only in the answer


@dataclass(frozen=True, eq=False, repr=False)
class Verification:
    verdict: VerdictName
    excess: tuple[float, float]  # proven ends of objective − optimum
    objective: float  # the answer's
    optimum: tuple[float, float]  # proven ends
    tolerance: float
    evidence: Evidence  # for the optimum's lower end
    spec: Spec
    reference: Fit | None  # rlsspec's own answer
    violations: tuple[Violation, ...] = ()  # worst first, also those within the tolerance
    conditions: tuple[Condition, ...] = ()  # the worst few
    support: Support = field(default_factory=Support)
    diagnosis: str | None = None
    cause: str | None = None  # the diagnosis as a fixed word
    lambda_factor: float | None = None
    notes: tuple[str, ...] = ()

    @property
    def relative_excess(self) -> tuple[float, float]:
        """`excess` as a share of the optimum; as it is where the optimum is 0."""
        scale = abs(self.optimum[1]) if 0 < abs(self.optimum[1]) < float("inf") else 1.0
        return self.excess[0] / scale, self.excess[1] / scale

    def to_dict(self) -> dict[str, Any]:
        plain = ("verdict", "excess", "relative_excess", "objective", "optimum", "tolerance", "evidence")
        return {key: getattr(self, key) for key in (*plain, "diagnosis", "cause", "lambda_factor", "notes")} | {
            "violations": [violation._asdict() for violation in self.violations],
            "conditions": [condition._asdict() for condition in self.conditions],
            "support": self.support._asdict(),
        }

    def __bool__(self) -> bool:
        """Or `assert verify(…)` would pass any answer."""
        return self.verdict == "optimal"

    def __repr__(self) -> str:
        low, high = self.excess
        return f"Verification(verdict={self.verdict!r}, excess=({low:.3g}, {high:.3g}), cause={self.cause!r})"

    def __str__(self) -> str:
        relative = f"{_between(self.relative_excess, '.1e')} of the optimum; tolerance {self.tolerance:g}"
        pairs = [
            ("verdict", self.verdict),
            ("objective", f"{self.objective:.10g}"),
            ("optimum", f"{_between(self.optimum, '.10g')} (evidence: {self.evidence})"),
            ("excess", f"{_between(self.excess, '.3g')} ({relative})"),
            *(("violated", f"{name}, by {size:.2g} of its scale") for name, size in self.violations[:_MOST_SHOWN]),
        ]
        for label, names in (("extra non-zeros", self.support.extra), ("missing non-zeros", self.support.missing)):
            if names:
                pairs.append((label, listed(names, _MOST_SHOWN)))
        parts = [facts(pairs), *(fill(visible(text), 100) for text in (self.diagnosis, *self.notes) if text)]
        if self.conditions and self.verdict != "optimal":
            rows = [(c.column, f"{c.residual:.2g}", c.value, c.reference) for c in self.conditions[:_MOST_SHOWN]]
            parts.append(table([("worst conditions", "residual", "answer", "reference"), *rows], "<"))
        return "\n\n".join(parts)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def _between(ends: tuple[float, float], form: str) -> str:
    low, high = (format(end, form) for end in ends)
    return low if low == high else f"{low} to {high}"

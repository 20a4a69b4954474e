"""`explain`: what a spec means on some data, and which solver would take it."""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

from rlsspec.errors import SolverError
from rlsspec.fitting.arguments import SpecLike, bound
from rlsspec.report.formula import objective_formula
from rlsspec.report.sizes import Sizes, heading
from rlsspec.results.text import facts, paragraphs, section
from rlsspec.solvers.choice import refusals, solvers_for


@dataclass(frozen=True, repr=False)
class Explanation:
    formula: str  # the objective, on one line
    statement: str  # with the model, the constraints and the sizes
    sizes: Sizes
    requested: str  # the spec's solver, or "auto"
    solver: str | None  # the one that runs first; None if the requested one refuses
    fallbacks: tuple[str, ...]  # tried in turn while an answer does not certify
    alternatives: tuple[str, ...]  # the others that would accept, if named
    refusals: Mapping[str, str]  # by solver
    priors: Mapping[str, str]  # by term
    hints: Mapping[str, tuple[str, ...]]  # by term: which optional method would unlock what

    def __str__(self) -> str:
        automatic = self.requested == "auto"
        if self.solver is not None:
            choice = f"{self.solver} ({'chosen by auto' if automatic else 'as named'})"
        else:
            choice = f"none: {self.requested} {self.refusals.get(self.requested, 'finds none that suits')}"
        rows = [
            ("solver", choice),
            ("fallbacks", ", ".join(self.fallbacks)),
            ("if named", ", ".join(self.alternatives)),
        ]
        return paragraphs(
            self.statement,
            facts(row for row in rows if row[1]),
            section("Solvers that refuse", self.refusals.items()),
            section("Priors", self.priors.items()),
            section("Hints", [(term, hint) for term, hints in self.hints.items() for hint in hints]),
        )

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


def explain(spec: SpecLike, X: Any = None, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Explanation:
    """The formula, the solver that would run and why the others refuse. Nothing is solved."""
    binding = bound(spec, X, y, sample_weight, offset)
    spec = binding.spec
    problem = binding.at(binding.strength if spec.auto_term is None else 1.0)
    reasons = refusals(problem)
    try:
        route = tuple(dict.fromkeys(solver.name for solver in solvers_for(problem, spec.solver.type)))
    except SolverError:
        route = ()
    terms: list[tuple[str, Any]] = [(f"loss ({spec.loss.type_name})", spec.loss), *spec.terms()]
    hints = {label: tuple(term.hints()) for label, term in terms if callable(getattr(term, "hints", None))}
    return Explanation(
        objective_formula(spec, binding.data.weights is not None),
        heading(binding),
        Sizes.of(binding),
        spec.solver.type,
        route[0] if route else None,
        route[1:],
        tuple(name for name, reason in reasons.items() if reason is None and name not in route),
        {name: reason for name, reason in reasons.items() if reason is not None},
        {label: str(prior) for label, term in terms if (prior := getattr(type(term), "prior", None))},
        {label: listed for label, listed in hints.items() if listed},
    )

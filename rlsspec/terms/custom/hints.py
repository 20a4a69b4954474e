"""Which further methods would unlock what, for `explain`."""

from typing import Any

from rlsspec.terms.catalogue import is_built_in
from rlsspec.terms.custom.entry_prox import EntryProx


def penalty_hints(term: Any) -> list[str]:
    given, name = term.own_methods, type(term).__name__
    hints: list[str] = []
    if not given:
        return hints
    if "scalar_prox" not in given:
        fields = ", ".join(["v", "t", *term.own_fields()])
        hints.append(f"If {name} is a sum over coefficients, a static scalar_prox({fields}) gives coordinate_descent.")
        if "prox" not in given:
            hints.append(f"{name}.prox(self, v, t) gives fista and admm.")
    elif reason := EntryProx(term).why_not_compiled:
        hints.append(f"{name}.scalar_prox runs as plain Python, without coordinate_descent, because {reason}.")
    if term.convex and "conjugate" not in given:
        hints.append(f"{name}.conjugate(self, u) gives a checked bound, and the status optimal.")
    return hints


def loss_hints(loss: Any) -> list[str]:
    if is_built_in(type(loss)):
        return []
    unlocks = {
        "gradient": "(self, y, f), if the loss is smooth, gives fista and lbfgsb",
        "curvature": "(self, y, f), with gradient, gives coordinate_descent",
        "prox": "(self, y, v, t) gives admm",
        "conjugate": "(self, y, u) gives a checked bound, and the status optimal",
    }
    return [f"{type(loss).__name__}.{method}{gain}." for method, gain in unlocks.items() if not loss.defines(method)]

"""A spec's objective in mathematical notation, from each term's `formula` template."""

import math
import re
from typing import Any

from rlsspec.problem.kernel_terms import acts_on_function, as_kernel_term
from rlsspec.results.summary import Facts
from rlsspec.results.text import shown
from rlsspec.spec.spec import Spec
from rlsspec.terms.loss import Loss
from rlsspec.terms.models.kernel import Kernel
from rlsspec.terms.node import Named, given_fields, keys_of
from rlsspec.terms.penalty import Penalty, Term

_FIELD = re.compile(r"\{(\w+)(?::[^{}]*)?\}")
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|‖[^‖]*‖|\|[^|]*\|")
_LONGEST_VALUE = 60


def _keys_used(part: Any) -> set[str]:
    """The keys of the fields that the template names, by either spelling."""
    named = set(_FIELD.findall(_template(part)))
    return {key for key, name in keys_of(part.__class__).items() if named & {key, name}}


def _is_scalar(value: Any) -> bool:
    return isinstance(value, int | float | str)


def _written(key: str, value: Any) -> str:
    """A field as it stands in a formula: its value if that is short and known, else its name."""
    if _is_scalar(value) and value != "auto":
        return shown(value)
    return "λ" if key == "lambda" else key


def _template(part: Any) -> str:
    """A user's term goes by its name, unless its own class gives a formula: an inherited one may no longer hold."""
    own = [cls for cls in type(part).__mro__ if issubclass(cls, Named) and not cls.__module__.startswith("rlsspec.")]
    first = next((vars(cls) for cls in own if vars(cls).keys() & {"formula", "cvxpy", "value", "blocks"}), None)
    if part.formula in (Term.formula, Loss.formula) or (first is not None and "formula" not in first):
        return part.type_name + ("(y, f)" if isinstance(part, Loss) else "(w)")
    return part.formula


def _filled(part: Any) -> str:
    template, words = _template(part), {}
    for key, name in keys_of(part.__class__).items():
        value = getattr(part, name)
        words[key] = words[name] = _written(key, value)
        if key in ("lower", "upper") and (value is None or (isinstance(value, float) and math.isinf(value))):
            template = template.replace(f"{{{key}}} ≤ ", "").replace(f" ≤ {{{key}}}", "")
        if words[key] == "1":
            template = template.replace(f"^{{{key}}}", "")
    return _FIELD.sub(lambda found: words.get(found[1], found[0]), template)


def _as_factor(formula: str) -> str:
    """In brackets if it is a sum."""
    outside, found = formula, 1
    while found:
        outside, found = _BRACKETED.subn("", outside)
    return f"({formula})" if re.search("[-+−]", outside) else formula


def _loss(spec: Spec, weighted: bool) -> str:
    formula = _filled(spec.loss)
    reduction = "weighted " * weighted + spec.loss.reduction
    if not spec.loss.sums_over_rows:
        return re.sub(r"\bmean\b", reduction, formula)
    return "" if formula == "0" else f"{reduction} {_as_factor(formula)}"


def _penalty(term: Penalty, on_kernel: bool) -> str:
    meant = as_kernel_term(term) if on_kernel else term
    formula = _filled(meant)
    if on_kernel and acts_on_function(meant):
        formula = formula.replace("‖w‖²", "wᵀKw")
    return formula if "lambda" in _keys_used(term) else f"{_written('lambda', term.lam)}·{_as_factor(formula)}"


def objective_formula(spec: Spec, weighted: bool = False) -> str:
    """Such as `mean ½(y − f)² + 0.5·‖w‖₁`."""
    penalties = [_penalty(term, isinstance(spec.model, Kernel)) for term in spec.penalty]
    return " + ".join(filter(None, [_loss(spec, weighted), *penalties])) or "0"


def _as_lists(value: Any) -> Any:
    """As a spec writes them."""
    return [_as_lists(entry) for entry in value] if isinstance(value, tuple) else value


def _other_fields(part: Named) -> str | None:
    """The fields that were given but whose values the formula does not show."""
    in_formula = _keys_used(part)
    others = []
    for key, value in given_fields(part).items():
        if key not in ("lambda", "reduction", "formula") and not (key in in_formula and _is_scalar(value)):
            text = shown(_as_lists(value))
            others.append(f"{key} {text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + '…'}")
    return f"{part.type_name} has {', '.join(others)}" if others else None


def statement_facts(spec: Spec, weighted: bool = False, offset: bool = False) -> Facts:
    """The whole problem on a few lines. The flags say whether the data has sample weights and an offset."""
    has_inputs = spec.model.needs_inputs
    notes = [f"f = {_filled(spec.model)}" + " + intercept" * (spec.intercept and has_inputs) + " + offset" * offset]
    if spec.classifies and not spec.loss.one_column_per_class:
        notes.append("y is ±1")
    if isinstance(spec.model, Kernel) and "kernel" not in given_fields(spec.model):
        notes.append(f"K is {spec.model.kernel}")
    if spec.standardize and isinstance(spec.model, Kernel):
        notes.append("the kernel sees standardised columns")
    elif spec.standardize and has_inputs and (spec.penalty or spec.constraints):
        notes.append("penalties see the coefficients of standardised columns")
    notes += filter(None, map(_other_fields, (spec.model, spec.loss, *spec.penalty, *spec.constraints)))
    parts = {
        "minimise": [objective_formula(spec, weighted)],
        "subject to": [_filled(term) for term in spec.constraints],
        "where": notes,
    }
    return [("" if at else label, line) for label, lines in parts.items() for at, line in enumerate(lines)]

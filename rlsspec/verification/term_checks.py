"""Testing all of a term's methods against each other."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rlsspec.errors import SpecError
from rlsspec.terms.columns import Columns
from rlsspec.terms.custom.calls import MethodError
from rlsspec.terms.custom.findings import TermReport, run
from rlsspec.terms.custom.hints import loss_hints
from rlsspec.terms.custom.loss_checks import LossChecks
from rlsspec.terms.custom.penalty_checks import PenaltyChecks
from rlsspec.terms.custom.penalty_methods import PenaltyMethods
from rlsspec.terms.loss import Loss
from rlsspec.terms.node import build
from rlsspec.terms.penalty import MissingMethod, Penalty, columns_without_data

_USUAL_SHAPES = ((1,), (2,), (5,), (12,))
_OTHER_SHAPES = (*((count,) for count in range(3, 65)), (4, 3))


def check_penalty(term: Any, shape: int | Sequence[int] | None = None) -> TermReport:
    """Hold each method against the CVXPY form, and report the smallest counter-example.

    `shape` is that of w. By default a few short vectors are tried, or else the first shape that the penalty takes.
    """
    penalty = build(Penalty, term)
    shapes = _USUAL_SHAPES if shape is None else [tuple(np.atleast_1d(shape).tolist())]
    findings: dict[str, str | None] = {}
    refusals = []
    for each in (*shapes, *(_OTHER_SHAPES if shape is None else ())):
        if findings and each not in shapes:
            break
        try:
            methods = _methods(penalty, columns_without_data(each))
            with np.errstate(all="ignore"):
                tests = PenaltyChecks(methods).tests()
        except SpecError as error:
            refusals.append(str(error))
            continue
        with np.errstate(all="ignore"):
            findings |= dict.fromkeys({"cvxpy"} & {*methods.given})
            findings |= run({method: test for method, test in tests.items() if not findings.get(method)})
    if not findings:
        return TermReport(repr(penalty), {"definition": refusals[min(2, len(refusals) - 1)]})
    hints = () if any(findings.values()) else tuple(penalty.hints())
    return TermReport(repr(penalty), findings, hints)


def _methods(penalty: Penalty, columns: Columns) -> PenaltyMethods:
    if penalty.own_methods or penalty.declared_blocks is None:
        return penalty.methods(columns)
    convex = all(block.function.convex for block in penalty.blocks(columns))
    w, given = np.ones((columns.count, columns.targets)), ["cvxpy"] if convex else []
    for method, *arguments in (("value", w), ("prox", w, 1.0), ("gradient", w), ("conjugate", w)):
        try:
            getattr(penalty, method)(*arguments)
        except MissingMethod:
            continue
        given.append(method)
    return PenaltyMethods(penalty, given, columns, convex)


def check_loss(term: Any) -> TermReport:
    """Hold each method against the CVXPY form, and report the simplest counter-example."""
    loss = build(Loss, term)
    with np.errstate(all="ignore"):
        try:
            findings = {"cvxpy": None, **run(LossChecks(loss).tests())}
        except MethodError as error:
            findings = {"cvxpy": str(error)}
    return TermReport(repr(loss), findings, () if any(findings.values()) else tuple(loss_hints(loss)))

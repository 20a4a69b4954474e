"""The factor c for which an answer comes nearest to minimising loss + c·penalty.

The answer's excess is convex in c, and its slope is the answer's penalty less the minimiser's.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import islice

from rlsspec.errors import SpecError
from rlsspec.problem.binding import Binding
from rlsspec.verification.answer import Point
from rlsspec.verification.hypotheses import row_count, spread_of
from rlsspec.verification.hypothesis import Hypothesis, rebound
from rlsspec.verification.interval import objective_at
from rlsspec.verification.trial import Trial, minimiser, tried

_LOG_FACTORS = (0.75, 2.0, 4.0, 7.0, 11.0, 16.0, 22.0)  # the ladder that brackets log c


class _Hopeless(Exception):
    """No factor can bring the excess low enough."""


class LambdaSearch:
    """Over all the penalties together, or over the one at position `only`."""

    def __init__(self, binding: Binding, answer: Point, ours: Point, only: int | None = None) -> None:
        self._binding, self._answer, self._ours, self._only = binding, answer, ours, only

    def best(self, allowed: float, tolerance: float) -> Trial | None:
        try:
            factor = self._root(allowed)
        except _Hopeless:
            return None
        if (found := tried(self._hypothesis(factor), allowed, tolerance)) is None:
            return None
        nearest = sorted(self._usual(), key=lambda usual: abs(math.log(usual[0] / factor)))
        for usual, cause, remark in nearest[:2]:
            # A rounded or roughly solved answer moves the best factor a little off the true one.
            close = abs(math.log(usual / factor)) <= 1e-3 * min(abs(math.log(usual)), 1.0)
            enough = allowed if close else min(allowed, max(30 * found.excess, 1e-11 * abs(found.optimum)))
            if named := tried(self._hypothesis(usual, cause, remark), enough, tolerance):
                return named
        return found

    def halved_and_doubled(self) -> Iterator[Hypothesis]:
        return (self._hypothesis(*usual) for usual in islice(self._usual(), 2))

    def unpenalised(self, allowed: float, tolerance: float) -> Trial | None:
        try:
            return tried(self._hypothesis(0.0, remark=": the penalty was ignored"), allowed, tolerance)
        except SpecError:  # with no ridge, a kernel model may have fewer rows
            return None

    def _scaled(self, factor: float) -> Binding:
        terms = enumerate(self._binding.spec.penalty)
        penalty = [
            term.model_copy(update={"lam": float(term.lam) * factor}) if self._only in (None, at) else term
            for at, term in terms
        ]
        return rebound(self._binding, penalty=tuple(penalty))

    def _hypothesis(self, factor: float, cause: str = "lambda_factor", remark: str = "") -> Hypothesis:
        which = "lambda" if self._only is None else f"lambda of {list(self._binding.spec.terms())[self._only][0]}"
        text = f"The {which} is off by a factor: the answer solves the problem at {factor:.6g} times the spec's"
        whole = factor if self._only is None else None
        return Hypothesis(cause, f"{text}{remark}.", self._scaled(factor), self._answer, self._ours, whole)

    def _usual(self) -> Iterator[tuple[float, str, str]]:
        binding, n = self._binding, row_count(self._binding)
        for factor in (2.0, 0.5):
            yield factor, "lambda_factor", ". Look for a ½ in the loss or the penalty"
        for factor, name in ((n, "n"), (2 * n, "2n"), (n / 2, "n/2")):
            remark = ". Check whether the loss is summed or averaged"
            yield factor, "lambda_factor", f", which is {name}{remark}"
            yield 1 / factor, "lambda_factor", f", which is {'2/n' if name == 'n/2' else f'1/({name})'}{remark}"
        if n > 1:
            yield (n - 1) / n, "n_minus_1", ", which is (n−1)/n. The loss was divided by n−1 for n"
            yield n / (n - 1), "n_minus_1", ", which is n/(n−1). Look for n−1 in place of n"
        numeric = not binding.spec.classifies and binding.fixed.targets == 1 and binding.data.labelled is None
        if numeric and (sd := spread_of(binding.data.y, binding.data.weights)) > 0 and abs(sd - 1) > 1e-6:
            yield sd, "glmnet_y_scaling", ", which is sd(y). y was scaled, as glmnet does, but lambda was not"

    def _root(self, allowed: float) -> float:
        from scipy.optimize import brentq

        theirs = Point(*self._binding.units.to_working(*self._answer))
        once, twice = (other.at(other.strength) for other in (self._binding, self._scaled(2.0)))
        # Each minimiser gives a line in c that the excess cannot lie below.
        lines: dict[bool, tuple[float, float]] = {}

        @cache
        def slope(log_factor: float) -> float:
            if log_factor == 0:
                best: Point | None = Point(*self._binding.units.to_working(*self._ours))
            elif (best := minimiser(self._scaled(math.exp(log_factor)))) is None:
                raise _Hopeless
            assert best is not None
            at_one, at_two = (objective_at(problem, theirs) - objective_at(problem, best) for problem in (once, twice))
            rise = at_two - at_one
            if not math.isfinite(rise):
                raise _Hopeless
            lines[rise > 0] = at_one - rise, rise
            if len(lines) == 2 and once.convex:
                (left, falling), (right, rising) = lines[False], lines[True]
                if (left * rising - right * falling) / (rising - falling) > allowed:
                    raise _Hopeless
            return rise

        inner, direction = 0.0, -1.0 if slope(0.0) > 0 else 1.0
        for outer in (direction * step for step in _LOG_FACTORS):
            if slope(outer) * direction >= 0:
                return math.exp(brentq(slope, inner, outer, xtol=1e-8, maxiter=30, disp=False))
            if math.isclose(slope(outer), slope(inner), rel_tol=1e-3) and abs(slope(inner)) < 1e-3 * abs(slope(0.0)):
                return math.exp(inner)  # the minimiser has stopped moving, as at a hard margin
            inner = outer
        raise _Hopeless

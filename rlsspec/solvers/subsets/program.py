"""A problem with counts as a mixed-integer CVXPY problem."""

from dataclasses import replace

import cvxpy as cp
import numpy as np

from rlsspec.linalg.arrays import Expression
from rlsspec.problem.problem import Family, Problem
from rlsspec.problem.scales import coefficient_units
from rlsspec.solvers.conic.program import Program
from rlsspec.solvers.subsets.big_m import level_set_range
from rlsspec.solvers.subsets.search import Search
from rlsspec.solvers.subsets.squares import by_entry
from rlsspec.terms.functions.box import ElasticBox


class MixedProgram:
    """The convex terms as `Program` compiles them, with one variable `on` for each switch.

    A switch holds its entries at 0 through limits that every point as good as the incumbent obeys. Entries with no
    such limits are listed in `unlimited`. Without `boolean`, the caller must make `on` binary.
    """

    def __init__(self, search: Search, at: int, convex: Problem, boolean: bool = True) -> None:
        switches, box = search.switches, convex.box
        counted = np.asarray((switches.labels >= 0).any(axis=0))
        budget = float(search.values[at] - switches.prices[at] @ switches.forced)
        lower, upper = level_set_range(convex, budget, counted)
        self.unlimited = np.flatnonzero(counted & ~np.isfinite(upper - lower))

        l2, units = by_entry(convex, box.l2), coefficient_units(convex)
        ridged = np.flatnonzero(counted & (l2 > 0))
        if len(ridged):
            other_l2 = np.where(counted, 0.0, l2).reshape(convex.coef_shape)[:, :1]
            convex = replace(convex, box=ElasticBox(box.l1, other_l2, box.lower, box.upper))
        program = Program(Family(convex), reusable=False, units=units)
        self.coef, self.intercept, self.scaled_coef = program.coef, program.intercept, program.scaled_coef
        self.on = cp.Variable(switches.count, name="on", boolean=boolean)
        w, unit = cp.vec(program.scaled_coef, order="C"), by_entry(convex, units)
        objective = program.problem.objective.expr + switches.prices[at] @ self.on
        constraints: list[Expression] = [*program.problem.constraints, self.on >= switches.forced, self.on <= 1]
        for layer, labels in enumerate(switches.labels):
            constraints.append(cp.sum(self.on[switches.layer == layer]) <= switches.limits[at, layer])
            for ends, sign in ((lower, -1.0), (upper, 1.0)):
                if len(held := np.flatnonzero((labels >= 0) & np.isfinite(ends))):
                    constraints.append(sign * w[held] <= cp.multiply(sign * (ends / unit)[held], self.on[labels[held]]))
        if len(ridged):
            # The perspective of the ridge, w² ≤ square·on, is the tightest convex relaxation of one entry.
            square, on = cp.Variable(len(ridged)), self.on[switches.labels.max(axis=0)[ridged]]
            constraints.append(cp.SOC(square + on, cp.vstack([2 * w[ridged], square - on])))
            objective += (l2 * unit**2 / 2)[ridged] @ square
        self.problem = cp.Problem(cp.Minimize(objective), constraints)

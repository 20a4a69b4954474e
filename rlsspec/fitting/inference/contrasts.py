"""A categorical's levels add up to the intercept's column, so the data can tell only their differences."""

from dataclasses import dataclass

import numpy as np

from rlsspec.errors import SpecError
from rlsspec.fitting.inference.solved import Solved
from rlsspec.linalg.arrays import Array, Indices


@dataclass(frozen=True, eq=False)
class Contrasts:
    references: dict[int, Indices]  # each reference level, with the levels of its categorical
    constant: Indices  # with no intercept, the levels of the categorical that stands in for one

    def applied(self, coef: Array) -> Array:
        """Coefficients in the data's units that make the same model, with 0 for each reference."""
        moved = coef.copy()
        for reference, levels in self.references.items():
            moved[levels] -= coef[reference]
            moved[self.constant] += coef[reference]
        return moved


def contrasts_of(solved: Solved, wanted: Indices) -> Contrasts:
    """A categorical's reference is its level among `wanted`, or else its first."""
    binding, varies = solved.binding, np.asarray(solved.problem.design.norms) > 0
    whole = () if binding.data.encoding.drop_first else binding.columns.categoricals.values()
    groups = [levels for levels in (np.array(each)[varies[list(each)]] for each in whole) if len(levels)]
    constant = groups.pop(0) if groups and not solved.problem.intercept else np.empty(0, dtype=np.intp)
    references = {int(levels[np.isin(levels, wanted).argmax()]): levels for levels in groups}
    if unused := [at for at in wanted.tolist() if at not in references]:
        raise SpecError(
            f"reference: {binding.columns.label(unused[0])} cannot be one. Name at most one level of each categorical, "
            "as 'column=level', in a fit that has a penalty and an intercept."
        )
    return Contrasts(references, constant)

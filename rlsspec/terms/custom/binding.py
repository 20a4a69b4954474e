"""The blocks of a penalty that is given by its methods, with its `factors` applied."""

import numpy as np

from rlsspec.errors import SpecError
from rlsspec.linalg.arrays import Array
from rlsspec.linalg.operator import Selection
from rlsspec.terms.custom.penalty_checks import PenaltyChecks
from rlsspec.terms.custom.penalty_methods import PenaltyMethods
from rlsspec.terms.custom.weighting import WeightedMethods
from rlsspec.terms.functions.custom_penalty import CustomPenalty
from rlsspec.terms.functions.function import Block


def blocks_of(methods: PenaltyMethods, factors: Array) -> list[Block]:
    if factors.min() == factors.max():
        return [Block(CustomPenalty(methods, float(factors.max())))] if factors.any() else []
    if not PenaltyChecks(methods).sums_over_entries():
        raise SpecError(
            f"unequal factors need a sum of one function of each coefficient, and {methods.term.type_name} links "
            "coefficients or treats them differently. Give one number, and write any weights into its definition."
        )
    rows = np.flatnonzero(factors)
    function = CustomPenalty(WeightedMethods(methods, factors[rows]))
    return [Block(function, None if factors.all() else Selection(rows, len(factors)))]

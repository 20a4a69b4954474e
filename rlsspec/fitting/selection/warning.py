"""Saying so when scores rest on fits that did not certify."""

from collections.abc import Sequence

import numpy as np

from rlsspec.errors import warn
from rlsspec.fitting.selection.scores import USABLE_GAP, Scores, Shortfall


def warn_if_uncertified(scores: Sequence[Scores]) -> None:
    shortfalls: list[Shortfall] = [one.shortfall for one in scores if one.shortfall is not None]
    if not any(shortfall.gaps.any() for shortfall in shortfalls):
        return
    gaps = np.concatenate([shortfall.gaps for shortfall in shortfalls])
    reason = next((shortfall.reason for shortfall in shortfalls if shortfall.reason), None)
    left_out = np.count_nonzero(~(gaps <= USABLE_GAP))
    effect = f"The {left_out} with gaps above {USABLE_GAP:g} were passed over" if left_out else "All were scored"
    message = (
        f"select: at {np.count_nonzero(gaps)} of {len(gaps)} values a fit did not certify, and stopped at a relative "
        f"gap of up to {gaps.max():.1e}: {reason}. {effect}; `selection.uncertified` lists them."
    )
    warn(message)

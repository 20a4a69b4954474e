"""Extrapolation along a path."""

import numpy as np

from rlsspec.linalg.arrays import Array


class Trend:
    """The last two answers, and where the straight line through them leads."""

    def __init__(self) -> None:
        self._past: list[tuple[float, Array, Array]] = []

    def record(self, strength: float, w: Array, predictions: Array) -> None:
        self._past = [*[entry for entry in self._past if entry[0] > strength][-1:], (strength, w, predictions)]

    def _ratio(self, strength: float) -> float:
        if len(self._past) < 2:
            return 0.0
        (older, _, _), (newer, _, _) = self._past
        ratio = (strength - newer) / (newer - older)
        return ratio if 0 < ratio < 2 else 0.0

    def predictions(self, strength: float) -> Array | None:
        if not (ratio := self._ratio(strength)):
            return None
        (_, _, older), (_, _, newer) = self._past
        return newer + ratio * (newer - older)

    def coefficients(self, strength: float, w: Array) -> Array | None:
        """w moved on by the last step, but not across 0. It may have gained columns at its end."""
        if not (ratio := self._ratio(strength)):
            return None
        older, ahead = self._past[0][1], (1 + ratio) * w
        ahead[:, : older.shape[1]] -= ratio * older
        return np.where(ahead * w > 0, ahead, 0.0)

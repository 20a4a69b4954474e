"""A line search on a convex function's slope, which keeps its digits where differences of values would not."""

import math
from collections.abc import Callable


def flat_reach(slope_at: Callable[[float], float], decrement: float) -> float:
    """1 if that will do, or else a reach where the slope, −decrement at 0, is nearly gone. It is the last one tried."""
    low, high, slope_low, slope_high, reach = 0.0, 1.0, -decrement, math.inf, 1.0
    for _ in range(60):
        if (slope := slope_at(reach)) <= 0.1 * decrement and (reach == 1 or slope >= -0.5 * decrement):
            return reach
        if slope < 0:
            low, slope_low = reach, slope
        else:
            high, slope_high = reach, slope if slope < math.inf else math.inf
        reach = low + (high - low) * min(max(slope_low / (slope_low - slope_high), 0.2), 0.8)
    slope_at(low)
    return low

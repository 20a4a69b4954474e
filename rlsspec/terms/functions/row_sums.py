"""Sums over the rows of long arrays, taken in pieces whose temporaries stay in the processor's cache."""

from collections.abc import Callable

from rlsspec.linalg.arrays import Array

CACHED_ENTRIES = 1 << 15


def sum_by_rows(total: Callable[..., float], *arrays: Array) -> float:
    """total(*arrays), for a total that adds up over rows. The others broadcast against the last array."""
    last = arrays[-1]
    if last.size <= CACHED_ENTRIES or not last.flags.c_contiguous:
        return total(*arrays)
    step = max(1, CACHED_ENTRIES * len(last) // last.size)
    spans = (slice(start, start + step) for start in range(0, len(last), step))
    return sum(total(*(a if len(a) == 1 else a[span] for a in arrays)) for span in spans)

"""Which rows stay when cells are empty."""

import numpy as np

from rlsspec.data.arrays import rows_with_gaps
from rlsspec.data.names import RowNames
from rlsspec.data.table import NoRows
from rlsspec.data.targets import Target
from rlsspec.errors import DataError
from rlsspec.linalg.arrays import Array, Indices


def kept_rows(
    target: Target, gaps: Array | None, extras: tuple[Array | None, ...], missing: str, unlabelled: bool, rows: RowNames
) -> tuple[Array | None, Indices | None]:
    """The mask of labelled rows and the positions of the rows to keep, each None for all.

    `gaps` marks the rows with an empty feature; `extras` are the weights and offset.
    """
    if target.empty is None and missing == "error":
        return None, None
    dropped = np.zeros(len(target.values), dtype=bool)
    labelled: Array = ~dropped
    if target.empty is not None:
        labelled = np.logical_not(target.empty.any(axis=1))
        if not labelled.any():
            fault = DataError if missing == "error" else NoRows
            raise fault(f"{rows(0)}: no row has a value in {', '.join(map(repr, target.names))}. Fill in the target.")
        dropped = ~labelled & ~target.empty.all(axis=1) if unlabelled else ~labelled
        if missing == "error" and dropped.any():
            row = int(np.argmax(dropped))
            raise DataError(
                f"{rows(row)}, column {target.names[np.argmax(target.empty[row])]!r}: the target is missing "
                "(empty or NaN). Fill it in, or set `missing: drop` to leave out such rows."
            )
    if missing == "drop":
        if gaps is not None:
            dropped |= gaps
        for values in extras:
            if values is not None:
                dropped |= rows_with_gaps(values)
    if not labelled[~dropped].any():
        raise NoRows(
            "`missing: drop` leaves no row with a target, as each has an empty cell. "
            "List the emptiest columns in `drop`, or set `missing: mean`."
        )
    return None if labelled[~dropped].all() else labelled, np.flatnonzero(~dropped) if dropped.any() else None

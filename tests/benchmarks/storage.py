"""A row's data on disk, in a form that NumPy 1 and 2 both read."""

import numpy as np
from row import Data

CSC_PARTS = ("data", "indices", "indptr", "shape")


def save(data, path):
    fields = dict(vars(data))
    if hasattr(fields.get("X"), "indptr"):
        X = fields.pop("X")
        fields |= {part: getattr(X, part) for part in CSC_PARTS}
    np.savez(path, **fields)


def load(path, order):
    with np.load(path) as archive:
        fields = {name: value if value.ndim else value.item() for name, value in archive.items()}
    if "indptr" in fields:
        from scipy.sparse import csc_matrix

        *arrays, shape = (fields.pop(part) for part in CSC_PARTS)
        fields["X"] = csc_matrix(tuple(arrays), shape=tuple(shape))
    elif "X" in fields:
        fields["X"] = np.asarray(fields["X"], order=order)
    return Data(**fields)

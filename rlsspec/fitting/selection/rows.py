"""Which rows of a binding count."""

import numpy as np

from rlsspec.data.dataset import Dataset
from rlsspec.linalg.arrays import Indices
from rlsspec.problem.binding import Binding


def data_in_use(binding: Binding) -> Dataset:
    """The rows that `binding.targets` has. A kernel model's own data also keeps those of weight 0."""
    data = binding.data
    return data if len(data.y) == len(binding.targets.values) else data.rows(np.asarray(data.weights) > 0)


def scored_rows(data: Dataset) -> Indices:
    """The rows with a target and a positive weight."""
    flags = data.is_labelled
    return np.flatnonzero(flags if data.weights is None else flags & (data.weights > 0))

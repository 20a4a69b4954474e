"""The rows that a picture shows beside a fit. A Fit does not keep its data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rlsspec.data.dataset import Dataset
from rlsspec.data.features import encode
from rlsspec.data.loading import load_dataset
from rlsspec.linalg.arrays import AnyMatrix, Array
from rlsspec.problem.targets import code_targets
from rlsspec.report.plots.canvas import PlotError
from rlsspec.results.fit import Fit


@dataclass(frozen=True)
class Observed:
    X: AnyMatrix  # encoded as the fit's were; None for a signal
    y: Array  # (rows, outputs), with classes as ±1; NaN where unlabelled
    offset: Array | None

    @classmethod
    def of(cls, fit: Fit, data: Dataset) -> Observed:
        labelled = data.is_labelled
        if fit.classes is not None and (new := set(data.y[labelled].ravel().tolist()) - set(fit.classes.tolist())):
            raise PlotError(f"y holds the label {min(new, key=str)!r}, which the fit never saw. Leave out its rows.")
        y = np.where(labelled[:, None], code_targets(fit.spec, data, fit.classes).values, np.nan)
        if y.shape[1] != (outputs := fit.coef.size // len(fit.coef)):
            raise PlotError(f"y has {y.shape[1]} columns, but the fit has {outputs}. Pass the same targets.")
        return cls(_encoded(fit, data), y, data.offset)


def _encoded(fit: Fit, data: Dataset) -> AnyMatrix:
    """Another table may have its columns in another order, or fewer of a categorical's levels."""
    encoding = fit.features.encoding
    if data.X is None or data.encoding is encoding:
        return data.X
    if data.table is None:
        return encoding.transform(data.X, data.offset)[0]
    table = data.table if data.table_rows is None else data.table.take(data.table_rows)
    if encoding.levels:
        return encode(table, encoding.features, encoding.levels, encoding.drop_first)
    return encoding.transform(table, data.offset)[0]


def has_data_file(fit: Fit) -> bool:
    """A saved fit may have travelled without the file that its spec names."""
    source = fit.spec.data
    return source is not None and source.file is not None and source.file.is_file()


def observed(fit: Fit, X: Any, y: Any, offset: Any) -> Observed | None:
    """The given rows, or else the spec's; None if there are neither."""
    spec = fit.spec
    if X is None and y is None and not has_data_file(fit):
        return None
    needs_X = spec.model.needs_inputs
    data = load_dataset(spec.data, X, y, None, offset, labels=spec.classifies, unlabelled=True, needs_X=needs_X)
    return Observed.of(fit, data)

"""The three forms that a kernel model takes.

- With a ridge, and otherwise only terms on f, the design is a `KernelDesign`.
- With `rank` or `gradient_norm`, the solvers work in an orthonormal basis of functions, where the ridge is plain.
- With terms on w itself, or neither a ridge nor `gradient_norm`, the columns of K are an ordinary design.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from rlsspec.data.arrays import take_rows
from rlsspec.data.dataset import Dataset
from rlsspec.errors import DataError, SpecError
from rlsspec.linalg.arrays import AnyMatrix, Indices, reciprocal
from rlsspec.linalg.definite import LARGEST_KERNEL_VALUE, checked_kernel
from rlsspec.linalg.kernel_design import KernelDesign
from rlsspec.linalg.kernel_function import KernelFunction
from rlsspec.linalg.low_rank import partial_factor
from rlsspec.linalg.moments import column_moments
from rlsspec.problem.expansion import Basis, Expansion, RowLabels
from rlsspec.problem.features import Features
from rlsspec.problem.inputs import InputScaling, checked_moments
from rlsspec.problem.kernel_spaces import CentreSpace, ExactSpace
from rlsspec.problem.kernel_terms import acts_on_function, as_kernel_term
from rlsspec.problem.layout import Layout, centred_design, labelled_rows
from rlsspec.spec.spec import Spec
from rlsspec.terms.models.kernel import Kernel
from rlsspec.terms.penalties.gradient_norm import GradientNorm
from rlsspec.terms.penalties.ridge import Ridge
from rlsspec.terms.penalty import Penalty

_MOST_ROWS = 60_000
_MOST_CHECKED_ROWS = 15_000  # the check of a kernel matrix holds three copies of it
_MOST_CENTRES = 10_000
_MOST_FEATURE_ENTRIES = 400_000_000
_DRAWN_FROM = 10  # times the rank: the rows that a Nyström model's centres are chosen among


def _too_large(rows: int, columns: int, limit: str) -> SpecError:
    return SpecError(
        f"model: the kernel matrix would be {rows:,} × {columns:,} and take {8e-9 * rows * columns:,.1f} GB; {limit}. "
        f"Set `rank: {min(500, _MOST_FEATURE_ENTRIES // rows)}` in the model for a Nyström approximation, "
        "or fit on fewer rows."
    )


def _precomputed_columns(given: Dataset, data: Dataset) -> Indices:
    rows, columns = given.X.shape
    if data.encoding.levels or (rows != columns if given.table_rows is None else columns <= given.table_rows.max()):
        raise DataError(
            f"model: a precomputed kernel needs a square X of numbers, but X is {rows:,} × {columns:,}. "
            "Give the kernel between all pairs of training rows."
        )
    return np.arange(rows) if data.table_rows is None else data.table_rows


def _kernel_on(spec: Spec, model: Kernel, X: AnyMatrix, data: Dataset) -> tuple[KernelFunction, InputScaling]:
    moments = checked_moments(X, data, data.encoding.names, True)
    mean, spread, scaling = moments.mean, moments.spread, InputScaling()
    if spec.standardize:
        if model.kernel == "precomputed":
            raise SpecError("model: a precomputed kernel has no inputs to standardize. Remove `standardize`.")
        used = moments if spec.intercept else column_moments(X, data.weights, False)
        scaling = InputScaling.standardising(X, used, model.function(1.0).of_distance)
        mean, spread = (mean - used.mean) * reciprocal(used.spread), spread * reciprocal(used.spread)
    return model.function(float(spread @ spread + len(mean) * mean.var())), scaling


def _check_pairwise(design: KernelDesign) -> None:
    """A function is called on blocks of any size, so it must give a pair of rows the same value in each."""
    rows = np.arange(design.size)[:: design.size // 16 + 1]
    together, apart = design.block(rows, rows), design.block(rows[::2], rows[::3])
    if np.abs(together[::2, ::3] - apart).max() > 1e-3 * np.abs(together).max():
        raise SpecError(
            "model: the kernel function's value for two rows depends on which other rows it is given. "
            "Work out any width or centre beforehand, and use nothing random."
        )


def _checked(design: KernelDesign, whole: bool) -> tuple[KernelDesign, float]:
    """Also the most that an eigenvalue was raised by."""
    if design.kernel.function is not None:
        _check_pairwise(design)
    if not np.abs(design.diagonal).max() < LARGEST_KERNEL_VALUE:
        is_built_in = design.kernel.name in ("linear", "polynomial")
        fix = "Set `standardize: true`, or lower gamma or the degree" if is_built_in else "Rescale them"
        raise DataError(f"model: the kernel's values overflow. {fix}.")
    if design.kernel.is_known_definite or not whole:
        return design, 0.0
    if design.size > _MOST_CHECKED_ROWS:
        limit = f"one that must be checked for negative eigenvalues may have {_MOST_CHECKED_ROWS:,} rows"
        raise _too_large(design.size, design.size, limit)
    matrix, raised = checked_kernel(design.block(slice(None)))
    return KernelDesign(design.kernel, design.points, design.centres, matrix), raised


def _landmarks(design: KernelDesign, rank: int, seed: int) -> Indices:
    pool = np.sort(np.random.default_rng(seed).permutation(design.size)[: _DRAWN_FROM * rank])
    pivots = partial_factor(design, rank, seed, among=pool)[1]
    return np.sort(pivots) if len(pivots) else pool[:1]


def kernel_layout(spec: Spec, model: Kernel, given: Dataset, data: Dataset, features: Features) -> Layout:
    """`data` is `given` less its rows of weight 0."""
    size, total = len(data.y), len(given.y)
    terms = [as_kernel_term(term) for _, term in spec.terms()]
    varied = spec.auto_term or next(iter(spec.penalty), None)
    present = [t for t in terms if t is varied or t.strength != 0 or not isinstance(t, Penalty)]
    has_ridge = any(isinstance(t, Ridge) and t.lam != 0 and np.any(t.factors) for t in terms)
    has_slopes, only_on_f = any(isinstance(t, GradientNorm) for t in present), all(map(acts_on_function, present))
    on_function = only_on_f and (has_ridge or has_slopes)
    rank = model.rank if model.rank is not None and model.rank < size else None
    exact = on_function and rank is None and not has_slopes
    if exact and size > _MOST_ROWS:
        raise _too_large(size, size, f"even in blocks, the limit is {_MOST_ROWS:,} rows")
    if not exact and rank is None and size > _MOST_CENTRES:
        limit = f"with no ridge, gradient_norm or a term on the coefficients, the limit is {_MOST_CENTRES:,} rows"
        raise _too_large(size, size, limit)
    if rank is not None and (rank > _MOST_CENTRES or rank * size > _MOST_FEATURE_ENTRIES):
        raise _too_large(size, rank, f"the limits are rank {_MOST_CENTRES:,} and {8e-9 * _MOST_FEATURE_ENTRIES} GB")

    X = features.filled(data.X)
    kernel, scaling = _kernel_on(spec, model, X, data)
    points = scaling(X)
    centres = _precomputed_columns(given, data) if kernel.name == "precomputed" else points
    design, raised = _checked(KernelDesign(kernel, points, centres), whole=rank is None)
    chosen = np.arange(size) if rank is None else _landmarks(design, rank, model.seed)
    positions = chosen if size == total else np.flatnonzero(np.asarray(given.weights))[chosen]
    features = replace(features, kernel=Expansion(kernel, scaling, centres[chosen], positions, total))
    details: dict[str, Any] = {"gamma": kernel.gamma} if kernel.of_distance and model.gamma is None else {}
    if raised:
        details["approximation"] = f"K with its negative eigenvalues, down to {-raised:.2g}, raised to 0"
    basis = None if len(chosen) == total else Basis(positions, total)
    if exact:
        return Layout(design, features, RowLabels(total), space=ExactSpace(data, design), basis=basis, details=details)

    space = CentreSpace(data, design, chosen, orthonormal=on_function)
    if only_on_f and not has_ridge and any(t.uses_unlabelled_rows for t in spec.penalty) and space.is_ill_conditioned():
        space.unresolved = "with no ridge, the optimum depends on directions of K that are lost in round-off"
    if on_function:
        basis = Basis(positions, total, space.lift, space.factor)
    if rank is not None:
        details |= {"approximation": f"Nyström model on {len(chosen):,} of {size:,} rows", "rank": len(chosen)}
    elif on_function and (kept := space.lift.shape[1]) < min(size, kernel.dimension(points.shape[1])):
        details |= {"approximation": f"the {kept:,} of {size:,} directions of K above round-off", "rank": kept}
    rows = labelled_rows(data)
    weights = data.weights if rows is None else take_rows(data.weights, rows)
    matrix, mean = centred_design(space.outputs(rows), weights, spec.intercept)
    return Layout(matrix, features, RowLabels(total), mean, None, space, rows, basis, details)

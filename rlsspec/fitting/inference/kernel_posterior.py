"""Kernel ridge as a Gaussian process."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rlsspec.data.arrays import as_row_values
from rlsspec.data.names import POSITIONS
from rlsspec.errors import DataError, SpecError
from rlsspec.fitting.inference.solved import Solved, check_dense_size
from rlsspec.linalg.arrays import Array, column_chunks
from rlsspec.problem.features import Features
from rlsspec.terms.functions.kernel_norm import KernelNorm


@dataclass(frozen=True, eq=False)
class KernelPosterior:
    sigma: float | Array  # the noise's standard deviation in a row of weight 1
    degrees_of_freedom: float  # the trace of the hat matrix, intercept included
    amplitude: float  # the prior's covariance is sigma²·amplitude·K
    _whitener: Array = field(repr=False)  # its Gram matrix is the inverse of K plus the noise, on K's scale
    _intercept: bool = field(repr=False)
    _features: Features = field(repr=False)

    def predictive_variance(self, X: Any, *, noise: bool = False, diagonal: Any = None) -> Array:
        """The variance of f at each row, intercept included; with `noise`, that of a new y of weight 1.

        A precomputed kernel needs the `diagonal`: K(x, x) for each new row.
        """
        expansion = self._features.kernel
        assert expansion is not None
        kernel = expansion.kernel
        points = expansion.scaling(self._features.filled(self._features.encode(X, 0.0)[0]))
        if (diagonal is None) == (kernel.name == "precomputed"):
            raise DataError(
                "a precomputed kernel, and no other, needs K(x, x) for each new row. Pass it as `diagonal`."
            )
        if diagonal is None:
            prior = kernel.diagonal(points, points)
        else:
            prior = as_row_values(diagonal, "diagonal", points.shape[0], POSITIONS).ravel()
            if len(prior) != points.shape[0] or not (np.isfinite(prior) & (prior >= 0)).all():
                raise DataError("diagonal must hold one finite number, 0 or more, for each row. Give K(x, x).")
        ones, variances = self._whitener.sum(axis=1), []
        for chunk in column_chunks(np.arange(len(prior)), len(ones)):
            seen = kernel.block(points[chunk], expansion.centres) @ self._whitener.T
            left = np.maximum(prior[chunk] - np.square(seen).sum(axis=1), 0.0)
            variances.append(left + self._intercept * np.square(1 - seen @ ones) / (ones @ ones))
        return np.multiply.outer(self.amplitude * np.concatenate(variances) + noise, np.square(self.sigma))


def kernel_posterior(solved: Solved, sigma: Any) -> KernelPosterior:
    from scipy.linalg import lapack

    problem = solved.problem
    ridges = [block.function for block in problem.blocks if isinstance(block.function, KernelNorm)]
    if not ridges or len(ridges) < len(problem.blocks):
        raise SpecError("a kernel model's posterior is worked out for a ridge alone, with no `rank`. Fit that.")
    check_dense_size(*problem.design.shape, "the posterior")
    amplitude = solved.loss_factor / sum(ridge.weight for ridge in ridges)
    roots = np.sqrt(amplitude * solved.weights)
    system = roots * ridges[0].design.block(slice(None)) * roots.T
    system[np.diag_indices_from(system)] += 1
    factor, failed = lapack.dpotrf(system.T, lower=True, overwrite_a=True)
    if failed:
        raise SpecError("the ridge is lost in the kernel matrix's round-off, and so is the variance. Raise lambda.")
    inverse = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    left_over = float(np.square(inverse).sum())
    if problem.intercept:
        ones = inverse @ roots[:, 0]
        left_over -= float(np.square(ones @ inverse).sum() / (ones @ ones))
    noise = solved.noise(sigma, np.square(solved.residuals).sum(axis=0), left_over)
    inverse *= roots.T
    return KernelPosterior(
        solved.by_target(noise), len(roots) - left_over, amplitude, inverse, problem.intercept, solved.binding.features
    )

"""An all-quadratic spec, whose predictions are linear in its targets, at every lambda at once."""

from dataclasses import dataclass

import numpy as np

from rlsspec.certificate.verdict import DEFAULT_TOLERANCE, Candidate
from rlsspec.fitting.selection.kernel_form import as_linear, ridge_spectrum
from rlsspec.fitting.selection.spectrum import Spectrum
from rlsspec.fitting.selection.standard_form import check_size, linear_spectrum
from rlsspec.linalg.arrays import Array
from rlsspec.problem.binding import Binding
from rlsspec.solvers.driver import Outcome, Settings
from rlsspec.solvers.least_squares import squared_loss
from rlsspec.solvers.referee import Referee
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.kernel_norm import KernelNorm
from rlsspec.terms.functions.quadratic import Quadratic


@dataclass(frozen=True, eq=False)
class Smoother:
    """The spectrum's first `rows` are the scored rows of data, each times its `root`. The rest are fixed penalties'."""

    spectrum: Spectrum
    rows: int
    root: Array  # of the loss's curvature in each row, as one column
    stretch: Array | None = None  # where the coefficients are just B's times these, one for each
    stands_for: int | None = None  # the number of rows in the data, where these only have the same moments

    @property
    def observations(self) -> int:
        return self.stands_for or self.rows

    @property
    def has_fixed_penalties(self) -> bool:
        return len(self.spectrum.b) > self.rows

    def mean_squares(self, lambdas: Array) -> Array:
        """The weighted mean of r², as (lambdas, targets)."""
        spectrum = self.spectrum
        if self.has_fixed_penalties:
            sums = np.square(spectrum.residuals(lambdas)[:, : self.rows]).sum(axis=1)
        else:
            sums = spectrum.shrinkage(lambdas).T ** 2 @ spectrum.coordinates**2 + (spectrum.unexplained**2).sum(axis=0)
        return sums / np.square(self.root).sum()

    def degrees_of_freedom(self, lambdas: Array) -> Array:
        """For one target, with the intercept."""
        return self.spectrum.leverage_sums(lambdas, self.rows)

    def outcome(self, binding: Binding, strength: float, settings: Settings) -> Outcome | None:
        """The fit, if the decomposition holds one that certifies."""
        spectrum = self.spectrum
        if self.stretch is None or spectrum.right is None or not strength or settings.solver != "auto":
            return None
        if binding.unresolved:
            return None
        coef = self.stretch * (spectrum.right @ ((1 - spectrum.shrinkage(np.array([strength]))) * spectrum.coordinates))
        coef[binding.fixed.design.norms == 0] = 0.0
        referee = Referee(binding.family([strength]), settings.tolerance or DEFAULT_TOLERANCE)
        referee.solver = "closed_form"
        referee.submit(0, Candidate(coef, np.zeros(coef.shape[1])))
        answer = referee.answers[0]
        return Outcome(answer, "optimal", referee.tolerance) if answer and referee.certified[0] else None


def _is_square(block: Block) -> bool:
    function = block.function
    if isinstance(function, ElasticBox):
        held_or_open = ((function.lower == 0) & (function.upper == 0)) | (function.upper - function.lower == np.inf)
        one_sided = np.isfinite(function.lower) != np.isfinite(function.upper)
        plain_bounds = held_or_open.all() and not one_sided.any() and block.operator is None
        return not function.has_l1 and (not function.has_bounds or bool(plain_bounds))
    return isinstance(function, Quadratic | KernelNorm) and not block.on_predictions


def why_not_a_smoother(binding: Binding) -> str | None:
    """None if the predictions are linear in the targets."""
    problem = binding.fixed
    if not isinstance(problem.loss, Quadratic):
        return f"{problem.loss_label} is not a squared one"
    blocks = (*binding.varying, Block(problem.box, label=problem.box_label), *problem.blocks)
    return next((f"{block.label} is not a sum of squares" for block in blocks if not _is_square(block)), None)


def smoother_of(binding: Binding, weakest: float) -> Smoother:
    """Its lambda is that of the binding's varied term, and need not be accurate below `weakest`."""
    problem, varying, loss = binding.fixed, list(binding.varying), squared_loss(binding.fixed)
    weights = np.broadcast_to(loss.weights, (len(loss.center), 1))
    root = np.sqrt(weights[rows := np.flatnonzero(weights)])
    if problem.design.is_kernel:
        check_size(*problem.design.shape)
        if not problem.blocks and isinstance(norm := varying[0].function, KernelNorm):
            return Smoother(
                ridge_spectrum(norm, rows, root, root * loss.center[rows], problem.intercept), len(rows), root
            )
        problem, varying = as_linear(problem, varying)
    spectrum, stretch = linear_spectrum(problem, varying, rows, root, weakest)
    return Smoother(
        spectrum, len(rows), root, None if binding.fixed.design.is_kernel else stretch, problem.design.stands_for
    )

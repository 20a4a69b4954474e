"""`evidence` and `gull_mackay`: two iterations to the lambda at which the marginal likelihood peaks."""

import numpy as np

from rlsspec.errors import SpecError
from rlsspec.fitting.selection.cross_validation import links_rows
from rlsspec.fitting.selection.leave_one_out import checked_smoother
from rlsspec.fitting.selection.scores import Scores
from rlsspec.fitting.selection.smoother import Smoother
from rlsspec.linalg.arrays import EPS, Array
from rlsspec.problem.binding import Binding
from rlsspec.solvers.driver import Settings

_SCAN = np.geomspace(1e6, 1e-24, 601)  # as shares of the largest eigenvalue
_METRIC = "−2·log evidence"
_MOST_STEPS = 20_000


class _Likelihood:
    """With the noise level at its best for each lambda. All targets share both."""

    def __init__(self, smoother: Smoother, intercept: bool) -> None:
        self._spectrum = spectrum = smoother.spectrum
        self._curvature = np.square(smoother.root).sum() / smoother.observations
        self.values, self.targets = spectrum.values, spectrum.b.shape[1]
        self._squares, self._rest = np.square(spectrum.coordinates).sum(axis=1), np.square(spectrum.unexplained).sum()
        if self._rest < EPS * self._squares.sum():  # round-off must not pass for noise
            self._rest = 0.0
        # The intercept counts as known, as is usual. Other free coefficients have flat priors, and use up a row each.
        self.rows = smoother.observations - spectrum.free.shape[1] + intercept

    def terms(self, lam: float) -> tuple[float, float, float]:
        """ρ, ‖w‖² and g."""
        inverse = 1 / (self.values + lam)
        weighted = self._squares * inverse**2
        return self._rest + lam**2 * weighted.sum(), float(weighted @ self.values), float(inverse @ self.values)

    def variance(self, lambdas: Array) -> Array:
        """Of the noise in a row of average weight."""
        objective = self._rest + self._squares @ self._spectrum.shrinkage(lambdas)
        return objective / (self.rows * self.targets * self._curvature)

    def cost(self, lambdas: Array) -> Array:
        """−2·log of it."""
        with np.errstate(divide="ignore", invalid="ignore"):
            spread = np.log1p(self.values / lambdas[:, None]).sum(axis=1)
            return self.targets * (self.rows * (1 + np.log(2 * np.pi * self.variance(lambdas))) + spread)

    def step(self, lam: float, method: str) -> float:
        rho, size, g = self.terms(lam)
        return g / self.rows * (rho / size + lam) if method == "evidence" else rho / ((self.rows / g - 1) * size)


def _peak(likelihood: _Likelihood, method: str) -> float | None:
    """The iteration starts beside the highest peak, since there may be several."""
    if not likelihood.values.any() or not likelihood.terms(likelihood.values.max())[1]:
        return float(_SCAN[0] * (likelihood.values.max(initial=0.0) or 1.0))
    scan = _SCAN * likelihood.values.max()
    costs = likelihood.cost(scan)
    # A clear rise after a value, so that round-off on a level stretch does not pass for a peak.
    peaks = np.flatnonzero(costs[1:] > costs[:-1] + 1e-11 * (likelihood.rows + np.abs(costs[:-1])))
    if not len(peaks):
        return None
    lam = float(scan[best := peaks[costs[peaks].argmin()]])
    for _ in range(_MOST_STEPS if best else 0):  # if it is best to shrink everything away, no finite lambda is fixed
        lam, before = likelihood.step(lam, method), lam
        if abs(lam - before) <= 1e-13 * lam:
            break
    return float(lam)


def marginal_likelihood(binding: Binding, lambdas: Array, settings: Settings, method: str) -> Scores:
    spec, problem = binding.spec, binding.fixed
    if not (spec.model.needs_inputs or links_rows(binding)):
        raise SpecError(
            f"select: {method} cannot tell a signal from its noise unless a penalty links its rows. "
            "Use bic with `sigma`."
        )
    smoother = checked_smoother(binding, method, 0.0)
    if smoother.has_fixed_penalties or not binding.varying:
        raise SpecError(f"select: {method} weighs exactly one penalty against the noise. Use loo or gcv.")
    likelihood, chosen = _Likelihood(smoother, problem.intercept), 0
    if spec.auto_term is not None:
        if (peak := _peak(likelihood, method)) is None:
            refusal = (
                f"select: {method} has no fixed point here. The marginal likelihood keeps rising as lambda falls to 0, "
                "where the fit passes through every row. Use loo or cv."
            )
            return Scores(_METRIC, lambdas, likelihood.cost(lambdas), refusal=refusal)
        lambdas = np.unique(np.append(lambdas, peak))[::-1]
        chosen = int(np.flatnonzero(lambdas == peak)[0])
    return Scores(
        _METRIC,
        lambdas,
        np.where(lambdas > 0, likelihood.cost(lambdas), np.nan),
        degrees_of_freedom=smoother.degrees_of_freedom(lambdas) * problem.targets,
        sigma=float(likelihood.variance(lambdas[chosen, None])[0] ** 0.5),
        fixed_choice=chosen,
        outcome_at=lambda index: smoother.outcome(binding, lambdas[index].item(), settings),
    )

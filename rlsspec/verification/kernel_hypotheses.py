"""The slips that are particular to kernel models."""

from collections.abc import Iterator

import numpy as np

from rlsspec.problem.binding import Binding
from rlsspec.terms.models.kernel import Kernel
from rlsspec.verification.answer import Point
from rlsspec.verification.hypothesis import Hypothesis, rebound


def unsigned_duals(binding: Binding, answer: Point, ours: Point) -> Iterator[Hypothesis]:
    labels = binding.targets.values
    if binding.targets.classes is not None and labels.shape == answer.coef.shape and (answer.coef >= 0).all():
        text = "The coefficients are the dual's alphas, without signs. Multiply each by its row's label, +1 or −1."
        yield Hypothesis("unsigned_duals", text, binding, Point(answer.coef * labels, answer.intercept), ours)


def other_gamma(binding: Binding, answer: Point, ours: Point) -> Iterator[Hypothesis]:
    assert binding.features.kernel is not None
    kernel = binding.features.kernel.kernel
    for factor in (0.5, 2.0) if kernel.name == "gaussian" else ():
        model = binding.spec.model.model_copy(update={"gamma": factor * kernel.gamma})
        text = f"The kernel's gamma is {factor:g} times the spec's. For a width sigma, gamma is 1/(2·sigma²)."
        yield Hypothesis("gamma_factor", text, rebound(binding, model=model), answer, ours)


def intercept_in_kernel(binding: Binding, answer: Point, ours: Point) -> Iterator[Hypothesis]:
    """A penalised intercept is the kernel K + 1 with none, and then it equals the sum of the coefficients."""
    assert binding.features.kernel is not None
    spec, kernel = binding.spec, binding.features.kernel.kernel
    if not (spec.intercept and answer.intercept.any()) or spec.standardize or kernel.name == "precomputed":
        return
    if np.allclose(answer.coef.sum(axis=0), answer.intercept, rtol=1e-3, atol=0):
        other = rebound(binding, model=Kernel(kernel=lambda A, B: kernel.block(A, B) + 1), intercept=False)
        text = "The intercept was penalised, as when 1 is added to the kernel. The spec leaves it free."
        zero = np.zeros_like(answer.intercept)
        yield Hypothesis("penalized_intercept", text, other, Point(answer.coef, zero), Point(ours.coef, zero))

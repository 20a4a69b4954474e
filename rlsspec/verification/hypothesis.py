"""Another problem that an answer may have solved."""

from dataclasses import dataclass
from typing import Any

from rlsspec.fitting.arguments import bound_to
from rlsspec.problem.binding import Binding
from rlsspec.verification.answer import Point


@dataclass(frozen=True)
class Hypothesis:
    cause: str
    text: str
    binding: Binding
    answer: Point  # as that problem reads it, in the data's units
    rival: Point  # the spec's own minimiser, likewise
    lambda_factor: float | None = None


def rebound(binding: Binding, **changes: Any) -> Binding:
    return bound_to(binding.spec.model_copy(update=changes), binding.data, binding.targets.classes)

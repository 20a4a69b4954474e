from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from rlsspec.linalg.kernel_function import KernelFunction
from rlsspec.terms.faults import hint, invalid, shown
from rlsspec.terms.fields import Count, Number, Positive
from rlsspec.terms.guards import Checked
from rlsspec.terms.model import Model

_FIELDS = {
    "linear": (),
    "polynomial": ("gamma", "coef0", "degree"),
    "gaussian": ("gamma",),
    "exponential": ("gamma",),
    "precomputed": (),
}
_OTHER_NAMES = {"rbf": "gaussian", "poly": "polynomial"}


def _as_kernel(value: Any) -> Any:
    if callable(value) or (isinstance(value, str) and value in _FIELDS):
        return value
    known = _OTHER_NAMES.get(value, value) if isinstance(value, str) else value
    raise ValueError(f"unknown kernel {shown(value)}. {hint(known, list(_FIELDS))}")


class Kernel(Model, name="kernel"):
    """f = Σ w_j·K(x_j, x), with one coefficient for each training row.

    The kernels are `linear` x·z, `polynomial` (gamma·x·z + coef0)^degree, `gaussian` exp(−gamma·‖x − z‖²) and
    `exponential` exp(−gamma·‖x − z‖). With `precomputed`, X holds the kernel between its rows and the training rows.
    In Python, `kernel` may be a function of two matrices of rows. Beyond 60,000 rows, `rank` is required.

    ```yaml
    model: {type: kernel, kernel: gaussian, gamma: 0.5}
    ```
    """

    formula: ClassVar[str] = "Σ w_j·K(x_j, x)"

    kernel: Annotated[Any, Checked(_as_kernel, {"enum": list(_FIELDS)})] = Field(
        default="gaussian", description="linear, polynomial, gaussian, exponential or precomputed."
    )
    gamma: Positive | None = Field(
        default=None,
        description="By default 1 for polynomial; 1/(columns·variance of all entries of X) for gaussian, "
        "and the root of that for exponential.",
    )
    coef0: Number | None = Field(default=None, description="The polynomial kernel's constant. By default 1.")
    degree: Annotated[int, Field(ge=1, le=100)] | None = Field(
        default=None, description="The polynomial kernel's degree. By default 2."
    )
    rank: Count | None = Field(
        default=None, description="Makes a Nyström model, in which only this many rows have a coefficient."
    )
    seed: int = Field(default=0, ge=0, description="For drawing the rows of a Nyström model.")

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        for key in _FIELDS["polynomial"]:
            if getattr(self, key) is not None and (callable(self.kernel) or key not in _FIELDS[self.kernel]):
                which = "a kernel function" if callable(self.kernel) else f"the {self.kernel} kernel"
                raise invalid(f"has no meaning for {which}. Remove it, or choose another kernel.", key)
        return self

    def function(self, spread: float) -> KernelFunction:
        """With its defaults filled in. `spread` is the number of columns times the variance of all entries."""
        if callable(self.kernel):
            return KernelFunction("callable", function=self.kernel)
        exponent = {"gaussian": -1.0, "exponential": -0.5}.get(self.kernel, 0.0)
        gamma = self.gamma or (spread or 1.0) ** exponent
        return KernelFunction(self.kernel, gamma, 1.0 if self.coef0 is None else self.coef0, self.degree or 2)

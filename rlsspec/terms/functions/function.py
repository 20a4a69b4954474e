"""The protocol of one f_k in the objective Σ f_k(A_k x)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from rlsspec.linalg.arrays import AnyMatrix, Array, Expression, Indices, norm
from rlsspec.linalg.operator import Operator, Selection
from rlsspec.terms.functions.scalar_prox import ScalarProx

Ability = Literal["cvxpy", "prox", "conjugate", "gradient", "curvature", "subgradient"]


@dataclass(frozen=True)
class Conic:
    """A function in CVXPY: `weight·expression`, subject to `constraints`. The expression has a scale near 1."""

    expression: Expression = 0.0
    weight: float = 1.0
    constraints: tuple[Expression, ...] = ()


class Function(ABC):
    """A function of a matrix z with one column for each target. It is never negative, and includes its lambda.

    Only `value` is required. Solvers and the certificate ask what else it `can` do.
    """

    convex: bool = True
    is_constraint: bool = False
    semidefinite: bool = False  # its CVXPY form needs a semidefinite cone
    piecewise_quadratic: bool = False  # linear pieces count, so its CVXPY form is a quadratic program
    elementwise: ClassVar[bool] = False  # a sum over the entries of z, so each row may have its own unit

    @property
    def scalar(self) -> ScalarProx | None:
        """The prox of one entry, for coordinate descent."""
        return None

    def can(self, ability: Ability) -> bool:
        return getattr(type(self), ability) is not getattr(Function, ability)

    @abstractmethod
    def value(self, z: Array) -> float:
        """f(z). A constraint counts 0 here, and reports through `violation`."""

    def violation(self, z: Array, size: Array) -> float:
        """How far z lies outside the domain, relative to its scale. `size` is that of the terms summed into z."""
        return 0.0

    def with_strength(self, strength: float) -> Function:
        """This function, built at lambda 1, at another positive lambda."""
        raise NotImplementedError

    def cvxpy(self, z: Expression, unit: Array) -> Conic:
        """f(unit·z), with the unit kept out of the cones. Its shape is (1, 1), or (rows, 1) if `elementwise`."""
        raise NotImplementedError

    def cvxpy_entries(self, shape: tuple[int, int]) -> float:
        """About how many numbers a back end must hold for that form, where they far outnumber z's."""
        return 0.0

    def prox(self, v: Array, step: float) -> Array:
        """argmin over z of ‖z − v‖²/2 + step·f(z)."""
        raise NotImplementedError

    def gradient(self, z: Array) -> Array:
        """For differentiable functions only."""
        raise NotImplementedError

    def curvature(self, z: Array) -> Array:
        """The second derivative in each entry, or a diagonal that bounds the Hessian at z; broadcasts against z."""
        raise NotImplementedError

    def hessian(self, z: Array) -> AnyMatrix:
        """The Hessian in z flattened by rows, sparse. By default it is the diagonal that `curvature` gives."""
        from scipy import sparse

        return sparse.diags_array(np.broadcast_to(self.curvature(z), z.shape).ravel(), format="csr")

    def subgradient(self, z: Array) -> Array:
        return self.gradient(z) if self.can("gradient") else np.zeros_like(z)

    def conjugate(self, u: Array) -> float:
        """f*(u), for a u that lies in the conjugate's domain."""
        raise NotImplementedError

    def clip_dual(self, u: Array) -> Array:
        """A point of the conjugate's domain near u."""
        return u

    def dual_limit(self, u: Array) -> float:
        """The largest t in [0, 1] that puts t·u in the conjugate's domain. The bound's validity rests on this."""
        return 1.0

    def dual_room(self, u: Array) -> Array:
        """How far each entry of u can move either way, roughly; broadcasts against u.

        It is 0 for an entry that must stay 0, and abs(u) for one that must keep its sign.
        """
        return np.full((1, 1), norm(u) / np.sqrt(u.size) or 1.0)

    @property
    def absorbing_rows(self) -> Array:
        """Flags for the rows on which any dual fits the conjugate's domain once it is scaled; broadcasts against z."""
        return np.zeros((1, 1), dtype=bool)

    @property
    def absorbs(self) -> bool:
        return bool(self.absorbing_rows.all())


@dataclass(frozen=True)
class Block:
    """One term f(A·w) of the objective."""

    function: Function
    operator: Operator | None = None  # None is the identity
    on_predictions: bool = False  # f takes the predictions, intercept included, in place of A·w
    label: str = ""  # the spec's words for it, such as "penalty[1] (tv)"

    def apply(self, coef: Array, predictions: Array) -> Array:
        if self.on_predictions:
            return predictions
        return coef if self.operator is None else self.operator.apply(coef)

    def adjoint(self, u: Array) -> Array:
        """Aᵀu, for a block that is not on predictions."""
        return u if self.operator is None else self.operator.adjoint(u)

    @property
    def picks_rows(self) -> bool:
        """Whether the function acts on the coefficients themselves, or on some of them."""
        return not self.on_predictions and (self.operator is None or isinstance(self.operator, Selection))

    @property
    def rows(self) -> Indices | slice:
        """Those coefficients, for a block that `picks_rows`."""
        return self.operator.picked if isinstance(self.operator, Selection) else slice(None)

    @property
    def has_prox(self) -> bool:
        """Whether the whole of f(A·w) has a prox in w."""
        if self.on_predictions:
            return False
        return self.function.can("prox") if self.operator is None else self.operator.has_prox(self.function)

    def prox(self, v: Array, step: float) -> Array:
        return self.function.prox(v, step) if self.operator is None else self.operator.prox(self.function, v, step)

"""The other problems that solvers commonly solve in place of the spec's."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from rlsspec.data.dataset import Dataset
from rlsspec.data.encoding import Encoding
from rlsspec.errors import Error
from rlsspec.fitting.arguments import bound_to
from rlsspec.linalg.arrays import AnyMatrix, Array, reciprocal
from rlsspec.linalg.moments import column_moments
from rlsspec.problem.binding import Binding
from rlsspec.spec.spec import Spec
from rlsspec.terms.constraints.bounds import Bounds
from rlsspec.terms.models.linear import LinearModel
from rlsspec.terms.penalties.elastic_net import ElasticNet
from rlsspec.terms.penalties.group_lasso import GroupLasso
from rlsspec.terms.penalties.lasso import Lasso
from rlsspec.terms.penalties.ridge import Ridge
from rlsspec.terms.penalties.tikhonov import Tikhonov
from rlsspec.terms.penalty import Penalty
from rlsspec.verification.answer import Point
from rlsspec.verification.hypothesis import Hypothesis, rebound
from rlsspec.verification.kernel_hypotheses import intercept_in_kernel, other_gamma, unsigned_duals


def with_constant(X: AnyMatrix, value: float) -> AnyMatrix:
    column = np.full((X.shape[0], 1), float(value))
    if isinstance(X, np.ndarray):
        return np.hstack([X, column])
    from scipy import sparse

    return sparse.hstack([X, sparse.csc_array(column)], format="csc")


def row_count(binding: Binding) -> float:
    weights = binding.data.weights
    return float(len(binding.data.y) if weights is None else weights.sum())


def spread_of(values: Array, weights: Array | None) -> float:
    return float(column_moments(values.reshape(-1, 1), weights, True).spread[0])


def reweighted(term: Penalty, norms: float, squares: float) -> Penalty:
    """The penalty with its squared part multiplied by `squares`, and any other by `norms`."""
    lam = float(term.lam)
    if isinstance(term, ElasticNet):
        l1, l2 = norms * term.l1_ratio, squares * (1 - term.l1_ratio)
        return term.model_copy(update={"lam": lam * (l1 + l2), "l1_ratio": l1 / (l1 + l2)})
    return term.model_copy(update={"lam": lam * (squares if isinstance(term, Ridge | Tikhonov) else norms)})


def _parts(spec: Spec) -> tuple[bool, bool]:
    """Whether the penalties have a part that is not squared, and one that is."""
    terms = [term for term in spec.penalty if term.lam]
    shares = [t.l1_ratio if isinstance(t, ElasticNet) else not isinstance(t, Ridge | Tikhonov) for t in terms]
    return any(share > 0 for share in shares), any(share < 1 for share in shares)


def hypotheses(binding: Binding, data: Dataset, answer: Point, ours: Point) -> Iterator[Hypothesis]:
    """Simplest first. `data` still has its rows of weight 0. A family that does not suit the spec is left out."""
    families: list[Callable[[Binding, Point, Point], Iterator[Hypothesis]]] = [_other_penalty]
    if binding.features.kernel is not None:
        families = [_misread, unsigned_duals, _other_intercept, _other_scaling, other_gamma, intercept_in_kernel]
    elif binding.spec.model.needs_inputs:
        families = [_misread, _other_intercept, _other_scaling, _other_penalty, _penalised_intercept]
    families.append(partial(_left_out, data=data))
    for family in families:
        with suppress(Error):
            yield from family(binding, answer, ours)


def _misread(binding: Binding, answer: Point, ours: Point) -> Iterator[Hypothesis]:
    coef, intercept = answer
    if binding.targets.classes is not None:
        text = "The labels are flipped: the answer is right with every sign reversed. Code as +1 the class that "
        yield Hypothesis("flipped_labels", f"{text}sorts later.", binding, Point(-coef, -intercept), ours)
    if len(coef) == coef.shape[1] > 1:
        text = "The coefficients are transposed. Give one row for each column of X."
        yield Hypothesis("transposed", text, binding, Point(coef.T, intercept), ours)


def _other_intercept(binding: Binding, answer: Point, ours: Point) -> Iterator[Hypothesis]:
    if binding.fixed.intercept and not answer.intercept.any():
        text = "The intercept is missing: the answer was fitted without one, or with one penalised to 0."
        other = rebound(binding, intercept=False)
        yield Hypothesis("missing_intercept", text, other, answer, Point(ours.coef, answer.intercept))
    elif not binding.fixed.intercept and answer.intercept.any():
        text = "The answer was fitted with an intercept, but the spec has none."
        yield Hypothesis("extra_intercept", text, rebound(binding, intercept=True), answer, ours)


def _other_scaling(binding: Binding, answer: Point, ours: Point) -> Iterator[Hypothesis]:
    spec, n = binding.spec, row_count(binding)
    other = rebound(binding, standardize=not spec.standardize)
    if spec.penalty or spec.constraints:
        text = "The columns were standardised, but the spec has `standardize: false`."
        if spec.standardize:
            text = "The columns were not standardised, but the spec has `standardize: true`."
        yield Hypothesis("standardized_columns", text, other, answer, ours)
    if binding.features.kernel is not None:  # its coefficients belong to rows, which have no scale
        return
    scaled = binding if spec.standardize else other
    units = scaled.units
    assert units.scale is not None
    variants = [(scaled, 1.0, "")]
    if n > 1:
        ratio = (n / (n - 1)) ** 0.5
        wider = rebound(scaled, penalty=tuple(reweighted(term, ratio, ratio**2) for term in spec.penalty))
        variants.append((wider, ratio, " Their standard deviations divide by n−1, not n."))
        norms, squares = _parts(spec)
        if spec.standardize:
            text = "The columns were standardised with n−1 for n in the variance. The spec divides by n."
            factor = None if norms and squares else ratio**2 if squares else ratio
            yield Hypothesis("n_minus_1", text, wider, answer, ours, factor)
        else:
            text = "The columns were standardised, with n−1 in the variance, but the spec has `standardize: false`."
            yield Hypothesis("standardized_columns", text, wider, answer, ours)
    for variant, ratio, remark in variants:
        coef = answer.coef * reciprocal(units.scale * ratio)
        text = f"The coefficients are those of standardised columns. Divide each by its standard deviation.{remark}"
        # The intercept may be that of centred columns, or not.
        for shift in (0.0,) if units.mean is None else (units.mean @ coef, 0.0):
            yield Hypothesis("standardized_coefficients", text, variant, Point(coef, answer.intercept - shift), ours)


def _other_penalty(binding: Binding, answer: Point, ours: Point) -> Iterator[Hypothesis]:
    spec, data = binding.spec, binding.data
    norms, squares = _parts(spec)
    for factor in (0.5, 2.0) if norms and squares else ():
        other = rebound(binding, penalty=tuple(reweighted(term, 1.0, factor) for term in spec.penalty))
        text = f"The squared part of the penalty alone is off: the answer has {factor:g} times the spec's."
        yield Hypothesis("ridge_factor", text, other, answer, ours)
    if not spec.model.needs_inputs or not all(isinstance(term, Lasso | Ridge | ElasticNet) for term in spec.penalty):
        return
    variants: list[tuple[str, str, tuple[Penalty, ...], float | None]] = []
    rescaled = spec.penalty
    means = [float(binding.columns.spread(term.factors, 1.0, "factors").mean()) for term in spec.penalty]  # type: ignore[attr-defined]
    if all(means) and any(mean != 1 for mean in means):
        rescaled = tuple(reweighted(term, 1 / mean, 1 / mean) for term, mean in zip(spec.penalty, means, strict=True))
        text = "The penalty factors were rescaled to sum to the number of columns, as glmnet does."
        variants.append(("glmnet_factors", text, rescaled, 1 / means[0] if len(set(means)) == 1 else None))
    if squares and spec.loss.of_residual and not spec.classifies and binding.fixed.targets == 1:
        y = data.y.ravel() if data.offset is None else data.y.ravel() - data.offset.ravel()
        if (sd := spread_of(y, data.weights)) > 0:
            text = f"y was scaled to unit variance, as glmnet does, which divides the ridge part by sd(y) = {sd:.6g}."
            penalty = tuple(reweighted(term, 1.0, 1 / sd) for term in spec.penalty)
            variants.append(("glmnet_y_scaling", text, penalty, None if norms else 1 / sd))
            if rescaled is not spec.penalty:
                penalty = tuple(reweighted(term, 1.0, 1 / sd) for term in rescaled)
                variants.append(("glmnet_y_scaling", f"{text} {variants[0][1]}", penalty, None))
    for cause, text, penalty, scale in variants:
        yield Hypothesis(cause, text, rebound(binding, penalty=penalty), answer, ours, scale)
    for cause, text, penalty, _ in () if spec.standardize else variants:
        other = rebound(binding, penalty=penalty, standardize=True)
        yield Hypothesis(cause, f"{text} The columns were standardised too.", other, answer, ours)


def _penalised_intercept(binding: Binding, answer: Point, ours: Point) -> Iterator[Hypothesis]:
    spec, data, columns = binding.spec, binding.data, binding.columns
    bounds = [term for term in spec.constraints if isinstance(term, Bounds)]
    if not (binding.fixed.intercept and spec.penalty) or len(bounds) < len(spec.constraints):
        return
    X, scale = binding.features.expand(data.X), np.ones((columns.count, 1))
    if columns.scale is not None:
        scale = np.where(columns.scale > 0, columns.scale, 1.0)
        X = X * (1 / scale.T)

    def widened(term: Penalty) -> Penalty:
        if isinstance(term, GroupLasso) and not isinstance(term.groups, str):
            factors = (*term.factors, 1.0) if isinstance(term.factors, tuple) else term.factors
            return term.model_copy(update={"groups": (*term.groups, (columns.count,)), "factors": factors})
        if isinstance(term, Lasso | Ridge | ElasticNet) and isinstance(term.factors, tuple | Mapping | np.ndarray):
            return term.model_copy(update={"factors": (*columns.spread(term.factors, 1.0, "factors")[:, 0], 1.0)})
        return term

    def freed(term: Bounds) -> Bounds:
        lower, upper = ((limit * scale)[:, 0].tolist() for limit in term.limits(columns))
        return Bounds(lower=[*lower, -np.inf], upper=[*upper, np.inf])

    def stacked(point: Point) -> Point:
        return Point(np.vstack([point.coef * scale, point.intercept]), np.zeros_like(point.intercept))

    changes = {"penalty": tuple(map(widened, spec.penalty)), "constraints": tuple(map(freed, bounds))}
    changes |= {"model": LinearModel(), "intercept": False, "standardize": False}  # type: ignore[dict-item]
    wider = replace(data, X=with_constant(X, 1.0), encoding=Encoding((*columns.names, "(intercept)")))
    other = bound_to(spec.model_copy(update=changes), wider, binding.targets.classes)
    text = "The intercept was penalised like a coefficient, as in liblinear and statsmodels. The spec leaves it free."
    yield Hypothesis("penalized_intercept", text, other, stacked(answer), stacked(ours))


def _left_out(binding: Binding, answer: Point, ours: Point, data: Dataset) -> Iterator[Hypothesis]:
    spec = binding.spec
    if spec.constraints:
        text = "The constraints were ignored: the answer minimises the objective without them."
        yield Hypothesis("ignored_constraints", text, rebound(binding, constraints=()), answer, ours)
    for name, words in (("weights", "The sample weights were"), ("offset", "The offset was")):
        if getattr(data, name) is not None:
            other = bound_to(spec, replace(data, **{name: None}), binding.targets.classes)  # type: ignore[arg-type]
            yield Hypothesis(f"ignored_{name}", f"{words} ignored.", other, answer, ours)
    if binding.fixed.intercept:
        right = answer.intercept + binding.units.to_working(*ours)[1] - binding.units.to_working(*answer)[1]
        cause, fault = ("wrong_intercept", "wrong") if answer.intercept.any() else ("missing_intercept", "missing")
        text = f"The coefficients are right, but the intercept is {fault}: with them it should be {right[0]:.6g}"
        yield Hypothesis(cause, text + ", …" * (len(right) > 1) + ".", binding, Point(answer.coef, right), ours)

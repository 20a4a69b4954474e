"""Specs as scikit-learn estimators."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, Self

import numpy as np

from rlsspec.data.table import is_frame
from rlsspec.errors import DataError, Error, SpecError
from rlsspec.fitting.arguments import SpecLike, as_spec
from rlsspec.fitting.fit import fit
from rlsspec.linalg.arrays import Array
from rlsspec.spec.overriding import overridden
from rlsspec.spec.spec import Spec
from rlsspec.terms.node import Node, keys_of


class MissingExtra(Error, ImportError):
    """scikit-learn is not installed, or is too old."""


try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise MissingExtra(
        "rlsspec.sklearn needs scikit-learn 1.10 or later. Install it with: pip install 'rlsspec[sklearn]'"
    ) from error

__all__ = ["SpecClassifier", "SpecRegressor"]


def _nested(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    """Everything inside a part of a spec, by its name as a parameter."""
    inside: dict[Any, Any] = {}
    if isinstance(value, Node):
        inside = {name: getattr(value, attribute) for name, attribute in keys_of(type(value)).items()}
    elif isinstance(value, tuple) and all(isinstance(entry, Node) for entry in value):
        inside = dict(enumerate(value))
        if len(value) == 1:
            yield from _nested(value[0], key)
    for name, entry in inside.items():
        yield f"{key}__{name}", entry
        yield from _nested(entry, f"{key}__{name}")


def _lambda_position(spec: Spec) -> int:
    """Of the penalty marked auto, or else of the first."""
    return next((at for at, term in enumerate(spec.penalty) if term.strength == "auto"), 0)


def _with_lambda(spec: Spec, lam: Any) -> Spec:
    if not spec.penalty:
        raise SpecError("lam is given, but the spec has no penalty. Add one, or leave lam as None.")
    at, penalty = _lambda_position(spec), list(spec.penalty)
    if spec.given_grid or not (isinstance(lam, float) and 0 < lam < np.inf):
        return overridden(spec, {f"penalty.{at}.lambda": lam})
    # Such a number suits every spec, and checking the whole again would cost half of a small fit.
    penalty[at] = penalty[at].model_copy(update={"lam": float(lam)})
    return spec.model_copy(update={"penalty": tuple(penalty)})


def _plain_columns(X: Any) -> tuple[int, list[str] | None] | None:
    """The width and names of a matrix of numbers or a frame with text for names: those that need no other check."""
    if type(X) is np.ndarray:
        return (X.shape[1], None) if X.ndim == 2 and X.size and X.dtype.kind in "biuf" else None
    if is_frame(X) and set(map(type, names := np.asarray(X.columns, dtype=object).tolist())) == {str}:
        return len(names), names
    return None


@contextmanager
def _as_data_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise DataError(str(error)) from None


class _SpecEstimator(BaseEstimator):
    _default: ClassVar[Spec]

    def __init__(self, spec: SpecLike | None = None, lam: float | str | None = None) -> None:
        self.spec = spec
        self.lam = lam

    def _given_spec(self) -> Spec:
        return as_spec(self._default if self.spec is None else self.spec)

    def _known_spec(self) -> Spec | None:
        """For the methods that scikit-learn expects never to raise: a faulty spec is reported by `fit`."""
        with suppress(Error):
            return self.fit_.spec if hasattr(self, "fit_") else self._given_spec()
        return None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep)
        if deep:
            with suppress(Error):
                params.update(_nested(self._given_spec(), "spec"))
        return params

    def set_params(self, **params: Any) -> Self:
        """`spec__penalty__0__l1_ratio` and the like replace `spec` with a changed copy."""
        inner = {tuple(key.split("__")[1:]): params.pop(key) for key in list(params) if key.startswith("spec__")}
        super().set_params(**params)
        if inner:
            spec = self._given_spec()
            changes = {"".join(f"[{step}]" for step in steps): value for steps, value in inner.items()}
            self.spec = overridden(spec, changes)
            holders = {("penalty",), ("penalty", str(_lambda_position(spec)))}
            if "lam" not in params and any(steps[:-1] in holders and steps[-1] in ("lambda", "lam") for steps in inner):
                self.lam = None  # or it would override every lambda of a search
        return self

    def _fit(self, spec: Spec, X: Any, y: Any, sample_weight: Any, offset: Any) -> Self:
        if not spec.model.needs_inputs:
            raise SpecError(f"the {spec.model.type_name} model has no X, so it is not an estimator. Use rs.fit.")
        if self.lam is not None:
            spec = _with_lambda(spec, self.lam)
        if isinstance(sample_weight, np.ndarray) and not sample_weight.any():
            raise DataError("every sample weight is zero. Give some row a positive weight.")  # scikit-learn's words
        for learnt in ("fit_", "feature_names_in_"):  # a fit that fails must not leave the last one behind
            self.__dict__.pop(learnt, None)
        if y is None or (columns := _plain_columns(X)) is None:
            X = self._checked(X, y=y)
        else:
            self.n_features_in_, names = columns
            if names is not None:
                self.feature_names_in_ = np.array(names, dtype=object)
        self.fit_ = fit(spec, X, y, sample_weight, offset)
        self.lam_ = self.fit_.lam
        return self

    def _checked(self, X: Any, *, reset: bool = True, y: Any = "no_validation") -> Any:
        """X with its shape and names checked. Its values are left for rlsspec to check, and frames stay frames."""
        with _as_data_errors():
            if not is_frame(X) and (reset or not self.fit_.features.encoding.levels):
                X = check_array(X, accept_sparse=True, ensure_all_finite=False, estimator=self)
            validate_data(self, X, y, reset=reset, skip_check_array=True)
        return X

    def _new_rows(self, X: Any) -> Any:
        names = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
        if hasattr(self, "fit_") and _plain_columns(X) == (self.n_features_in_, names):
            return X
        check_is_fitted(self)
        return self._checked(X, reset=False)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fit_")

    def _shaped(self, values: Array) -> Array:
        """Values with a last axis like `fit_.coef`'s, in scikit-learn's layout."""
        return values.T

    def _coefficients(self, of_rows: bool) -> Array:
        check_is_fitted(self)
        if of_rows != (self.fit_.features.kernel is not None):
            raise AttributeError("a kernel model has dual_coef_, and any other has coef_.")
        return self._shaped(self.fit_.coef)

    @property
    def coef_(self) -> Array:
        """One for each of `fit_.names`, in which a categorical has a column for each level."""
        return self._coefficients(of_rows=False)

    @property
    def dual_coef_(self) -> Array:
        """A kernel model's coefficients, one for each training row."""
        return self._coefficients(of_rows=True)

    def predict(self, X: Any, offset: Any = None) -> Array:
        rows = self._new_rows(X)
        return self.fit_.predict(rows, offset)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        if (spec := self._known_spec()) is not None:
            tags.input_tags.pairwise = getattr(spec.model, "kernel", None) == "precomputed"
            tags.input_tags.allow_nan = spec.data is not None and spec.data.missing == "mean"
        return tags


class SpecRegressor(RegressorMixin, _SpecEstimator):
    """A regressor for a Spec, a map of its keys or a file's path; by default a light ridge on standardised columns.

    `lam` replaces the lambda marked auto, or else the first penalty's. `fit_` is the Fit, with its certificate.
    """

    _default: ClassVar = Spec(loss="half_squared", penalty={"type": "ridge", "lambda": 1e-3}, standardize=True)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        if (spec := self._given_spec()).classifies:
            raise SpecError("this spec classifies. Use SpecClassifier, or a regression loss such as half_squared.")
        return self._fit(spec, X, y, sample_weight, offset)

    @property
    def intercept_(self) -> float | Array:
        check_is_fitted(self)
        return self.fit_.intercept

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        if (spec := self._known_spec()) is not None:
            tags.target_tags.positive_only = spec.loss.check_targets(-np.ones((1, 1))) is not None
        return tags


class SpecClassifier(ClassifierMixin, _SpecEstimator):
    """A classifier for a Spec, a map of its keys or a file's path; by default logistic, with a light ridge.

    `lam` replaces the lambda marked auto, or else the first penalty's. `fit_` is the Fit, with its certificate.
    """

    _default: ClassVar = SpecRegressor._default.updated({"loss": "logistic"})

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        if not (spec := self._given_spec()).classifies:
            if spec.task == "regression":
                raise SpecError("this spec has `task: regression`. Remove that, or use SpecRegressor.")
            spec = spec.updated({"task": "classification"})
        if len(getattr(y, "shape", ())) == 2 or (isinstance(y, list) and np.ndim(y[:1]) == 2):
            with _as_data_errors():
                y = column_or_1d(y, warn=True)
        self._fit(spec, X, y, sample_weight, offset)
        self.classes_ = self.fit_.classes
        return self

    def _shaped(self, values: Array) -> Array:
        # With two classes scikit-learn has one score, for the second class against the first.
        if values.ndim == 2 and values.shape[1] == 2:
            values = values[:, 1] - values[:, 0]
        return np.atleast_2d(values.T)

    @property
    def intercept_(self) -> Array:
        check_is_fitted(self)
        return self._shaped(np.reshape(self.fit_.intercept, (1, -1)))[:, 0]

    def decision_function(self, X: Any, offset: Any = None) -> Array:
        rows = self._new_rows(X)
        scores = self._shaped(self.fit_.decision_function(rows, offset))
        return scores[0] if len(scores) == 1 else scores.T

    def _has_probabilities(self) -> bool:
        return (spec := self._known_spec()) is not None and spec.loss.defines("probabilities")

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any, offset: Any = None) -> Array:
        rows = self._new_rows(X)
        return self.fit_.predict_proba(rows, offset)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any, offset: Any = None) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X, offset))

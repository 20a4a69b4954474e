"""The scores behind a chosen value."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from rlsspec.linalg.arrays import Array

_ARRAYS = ("lambdas", "scores", "standard_errors", "degrees_of_freedom", "fold_scores")


@dataclass(frozen=True)
class GridResult:
    """One combination of the `grid:` values, at the lambda that the rule takes for it."""

    changes: Mapping[str, Any]
    lam: float
    score: float
    standard_error: float | None
    chosen: bool


@dataclass(frozen=True, eq=False, repr=False)
class SelectionCurve:
    """A score for each value tried, the most regularised first. Under a `grid:`, for the chosen combination.

    With no value marked auto, `lambdas` holds only the first penalty's, or 0 if there is none.
    """

    method: str
    metric: str
    rule: str
    lambdas: Array
    scores: Array  # NaN where there is none
    standard_errors: Array | None
    chosen: int
    index_min: int  # of the best score
    index_one_se: int | None
    degrees_of_freedom: Array | None = None
    grid: tuple[GridResult, ...] = ()
    fold_scores: Array | None = None  # one row for each fold
    uncertified: tuple[int, ...] = ()  # where a fit behind the score stopped short of its tolerance
    sigma: float | None = None  # the noise level, for the methods that use or estimate one

    @property
    def lam(self) -> float:
        return float(self.lambdas[self.chosen])

    @property
    def score(self) -> float:
        return float(self.scores[self.chosen])

    @property
    def higher_is_better(self) -> bool:
        return self.metric == "auc"

    def to_json(self) -> dict[str, Any]:
        """Strict JSON data, with null for a score that is not finite."""
        data = {field.name: getattr(self, field.name) for field in fields(self)}
        for key in _ARRAYS:
            data[key] = None if data[key] is None else _listed(data[key])
        grid = [
            vars(result) | {"changes": dict(result.changes), "score": _listed(result.score)} for result in self.grid
        ]
        return data | {"grid": grid, "uncertified": list(self.uncertified)}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        data = {field.name: saved[field.name] for field in fields(cls) if field.name in saved}
        for key in _ARRAYS:
            data[key] = None if data.get(key) is None else np.array(data[key], dtype=float)
        grid = tuple(
            GridResult(**{**result, "score": np.nan if result["score"] is None else result["score"]})
            for result in saved.get("grid", ())
        )
        data.update(grid=grid, uncertified=tuple(saved.get("uncertified", ())))
        return cls(**data)

    def __repr__(self) -> str:
        return (
            f"SelectionCurve(method={self.method!r}, rule={self.rule!r}, lam={self.lam:.6g}, "
            f"{self.metric}={self.score:.6g}, values={len(self.lambdas)})"
        )


def _listed(values: Any) -> Any:
    return np.where(np.isfinite(values), np.asarray(values, dtype=object), np.array(None)).tolist()

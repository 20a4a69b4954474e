"""A first spec for a table, with comments that say what to change."""

from collections.abc import Mapping
from typing import Any

from rlsspec.data.summary import TableSummary
from rlsspec.results.text import counted, visible
from rlsspec.spec.spec import FORMAT
from rlsspec.spec.yaml_writer import write_yaml

_WHY_DROPPED = {"identifier": "Left out as identifiers", "date": "Left out as dates", "empty": "Left out as empty"}
_MOST_NAMES, _FOLDS = 8, 10


def _some(names: list[str] | tuple[str, ...]) -> str:
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def _entry(key: str, value: Any, *comments: str) -> str:
    return "".join(f"# {visible(comment)}\n" for comment in comments) + write_yaml({key: value})


def _data_section(summary: TableSummary, given: Mapping[str, Any]) -> str:
    kept = [*given.get("categorical", ())]
    dropped = list(dict.fromkeys([*(name for name in summary.drop if name not in kept), *given.get("drop", ())]))
    used = [column for column in summary.columns if column.name not in dropped]
    data, comments = dict(given), [f"{counted(summary.rows, 'row')}. The path starts from this file's folder."]
    if categoricals := [column.name for column in used if column.kind == "categorical" or column.name in kept]:
        comments.append(f"One 0/1 column for each level: {_some(categoricals)}.")
    comments.append("Numbers that are really codes belong under `categorical`.")
    if dropped:
        data["drop"] = dropped
    for kind, why in _WHY_DROPPED.items():
        if names := [column.name for column in summary.columns if column.kind == kind and column.name in dropped]:
            comments.append(f"{why}: {_some(names)}.")
    gaps = [column.name for column in used if column.empty]
    if gaps or summary.target_empty:
        data["missing"] = "mean" if gaps else "drop"
        comments.append(f"Empty cells in: {_some([summary.target] * bool(summary.target_empty) + gaps)}.")
        comments.append("`missing: mean` fills a feature's with its mean; `missing: drop` leaves out their rows.")
    return _entry("data", data, *comments)


def _loss_entry(summary: TableSummary) -> str:
    if not summary.target_is_labels:
        return _entry("loss", "half_squared", "Least squares. Try huber against outliers, or poisson for counts.")
    loss = "logistic" if len(summary.classes) == 2 else "multinomial"
    return _entry("loss", loss, f"The target holds {len(summary.classes):,} classes: {_some(summary.classes)}.")


def starter_spec(summary: TableSummary, data: Mapping[str, Any]) -> str:
    """`data` holds the keys of the `data:` section that the user gave."""
    entries = [
        _entry(
            "format",
            FORMAT,
            f"Predicts {summary.target}. Run it with `rlsspec fit`, or see what it means with `rlsspec explain`.",
        ),
        _data_section(summary, data),
        _entry("standardize", True, "The penalty treats columns alike. Coefficients come back in the data's units."),
        _loss_entry(summary),
        _entry(
            "penalty",
            [{"type": "lasso", "lambda": "auto"}],
            "The lasso sets the least useful coefficients to exactly 0; ridge shrinks them all.",
            "`lambda: auto` is chosen by cross-validation. A number fixes it.",
        ),
    ]
    if (labelled := summary.rows - summary.target_empty) < _FOLDS:
        entries.append(_entry("select", {"folds": max(labelled, 2)}, f"There are too few rows for {_FOLDS} folds."))
    return "\n".join(entries)

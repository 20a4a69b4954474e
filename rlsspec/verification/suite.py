"""The test suite as files: writing the problems, and scoring a folder of answers."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rlsspec.errors import DataError, SolverError
from rlsspec.fitting.fit import fit
from rlsspec.progress import report_progress
from rlsspec.results.atomic import WriteError
from rlsspec.verification.answer_file import read_answer, read_json
from rlsspec.verification.result import Verification
from rlsspec.verification.suite_cases import Case, matching, suite_cases
from rlsspec.verification.verify import check_tolerance, verify

FORMAT = 1
_NAME = re.compile(r"[\w-]+")


@dataclass(frozen=True)
class Score:
    name: str
    verdict: str  # a verification's, or "missing" or "unreadable"
    check: Verification | None = None
    reason: str | None = None


def write_suite(folder: Path, only: Sequence[str] = (), seed: int = 0) -> list[str]:
    """Write the problems into a new or empty folder, and return their names."""
    cases = suite_cases(only, seed)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise WriteError(f"{folder} exists and is not an empty folder. Choose a new name.")
    for done, case in enumerate(cases):
        report_progress("writing", done, len(cases), case.name)
        _write_case(folder / case.name, case)
    names = [case.name for case in cases]
    # Last, so that a suite that was cut short cannot be scored.
    _write_json(folder / "suite.json", {"format": FORMAT, "seed": seed, "problems": names})
    return names


def _write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def _write_case(folder: Path, case: Case) -> None:
    folder.mkdir(parents=True)
    features = [f"x{j}" for j in range(case.X.shape[1])]
    extra = {"y": case.y} | ({} if case.sample_weight is None else {"weight": case.sample_weight})
    table, header = np.column_stack([case.X, *extra.values()]), ",".join([*features, *extra])
    np.savetxt(folder / "data.csv", table, fmt="%.17g", delimiter=",", header=header, comments="")
    data = {"path": "data.csv", "target": "y", "features": features} | ({"weights": "weight"} if len(extra) > 1 else {})
    spelt_out = {"intercept": case.spec.intercept, "standardize": case.spec.standardize}
    spec: dict[str, Any] = case.spec.to_dict() | spelt_out | {"name": f"{case.name}: {case.about}", "data": data}
    for key, term in (("loss", case.spec.loss), ("penalty", case.spec.penalty[0])):
        # Readers in other languages do not know the defaults.
        numbers = {name: getattr(term, name) for name in ("l1_ratio", "delta", "tau") if hasattr(term, name)}
        spec[key] = ({"type": spec[key]} if isinstance(spec[key], str) else spec[key]) | numbers
    _write_json(folder / "spec.json", spec)
    best = fit(folder / "spec.json")
    if best.status != "optimal" or best.certificate.evidence != "checked":
        raise SolverError(f"the optimum of {case.name} could not be certified. Try another seed.")
    solution = {"objective": best.objective, "lower_bound": best.certificate.lower_bound, "intercept": best.intercept}
    _write_json(folder / "solution.json", solution | {"coefficients": dict(zip(features, best.coef, strict=True))})


def score_suite(folder: Path, answers: Path, only: Sequence[str] = (), tolerance: float = 1e-6) -> list[Score]:
    """Verify `answers`/NAME.json or NAME.csv for each problem. The stored solutions are not trusted, nor read."""
    check_tolerance(tolerance)
    names = matching(_problems(folder / "suite.json"), only)
    if not answers.is_dir():
        raise DataError(f"{answers} is not a folder. Give the one that holds an answer for each problem.")
    scores = []
    for done, name in enumerate(names):
        report_progress("scoring", done, len(names), name)
        scores.append(_score(name, folder / name / "spec.json", answers, tolerance))
    return scores


def _problems(path: Path) -> list[str]:
    index = read_json(path)
    if not isinstance(index, dict) or index.get("format") != FORMAT:
        raise DataError(f"{path} is not a suite of format {FORMAT}. Write it again with `rlsspec suite write`.")
    names = index.get("problems")
    if not isinstance(names, list) or not all(isinstance(name, str) and _NAME.fullmatch(name) for name in names):
        raise DataError(f"{path}: `problems` must list the names of the folders beside it. Write the suite again.")
    return names


def _score(name: str, spec: Path, answers: Path, tolerance: float) -> Score:
    files = [file for suffix in ("json", "csv") if (file := answers / f"{name}.{suffix}").exists()]
    if not files:
        return Score(name, "missing", reason=f"there is no {name}.json or {name}.csv")
    if len(files) > 1:
        return Score(name, "unreadable", reason=f"there are both {name}.json and {name}.csv. Remove one.")
    try:
        coef, intercept = read_answer(files[0])
        check = verify(spec, coef=coef, intercept=intercept, tolerance=tolerance)
    except DataError as error:
        return Score(name, "unreadable", reason=str(error))
    return Score(name, check.verdict, check, check.diagnosis)

"""What each `select.method` stands for."""

from collections.abc import Callable

from rlsspec.errors import SpecError
from rlsspec.fitting.selection.candidates import candidates
from rlsspec.fitting.selection.cross_validation import cross_validate
from rlsspec.fitting.selection.folds import make_folds
from rlsspec.fitting.selection.scores import Scores
from rlsspec.problem.binding import Binding
from rlsspec.solvers.driver import Settings
from rlsspec.spec.selection import Selection


def scorer(whole: Binding, select: Selection, settings: Settings) -> Callable[[Binding], Scores]:
    """Scores any binding of the same rows, such as one for each combination of a grid."""
    if select.method == "cv":
        folds = make_folds(select, whole.data, whole.targets.classes)
        return lambda binding: cross_validate(binding, folds, candidates(binding), settings)
    raise SpecError(f"select: {select.method} is not available. Use cv.")

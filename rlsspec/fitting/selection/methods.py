"""What each `select.method` stands for."""

from collections.abc import Callable

from rlsspec.fitting.selection.candidates import candidates
from rlsspec.fitting.selection.cross_validation import cross_validate
from rlsspec.fitting.selection.evidence import marginal_likelihood
from rlsspec.fitting.selection.folds import make_folds
from rlsspec.fitting.selection.information import information
from rlsspec.fitting.selection.leave_one_out import generalised, leave_one_out
from rlsspec.fitting.selection.rows import data_in_use
from rlsspec.fitting.selection.scores import Scores
from rlsspec.fitting.selection.universal import universal
from rlsspec.problem.binding import Binding
from rlsspec.solvers.driver import Settings
from rlsspec.spec.selection import Selection


def scorer(whole: Binding, select: Selection, settings: Settings) -> Callable[[Binding], Scores]:
    """Scores any binding of the same rows, such as one for each combination of a grid."""
    if whole.data.streamed and select.method in ("cv", "loo"):
        from rlsspec.fitting.selection.streamed import streamed_scorer

        return streamed_scorer(select, settings)
    match method := select.method:
        case "cv":
            folds = make_folds(select, data_in_use(whole), whole.targets.classes)
            return lambda binding: cross_validate(binding, folds, candidates(binding), settings)
        case "loo":
            return lambda binding: leave_one_out(binding, candidates(binding), settings)
        case "gcv":
            return lambda binding: generalised(binding, candidates(binding), settings)
        case "aic" | "bic":
            return lambda binding: information(binding, candidates(binding), settings, method, select.sigma)
        case "evidence" | "gull_mackay":
            return lambda binding: marginal_likelihood(binding, candidates(binding), settings, method)
        case "universal":
            return lambda binding: universal(binding, settings, select.sigma)

"""A slice of the random specs on hostile data: no false optimum, no false bound and no bare traceback."""

import pytest
from hostile import survey, survey_path

import rlsspec as rs


def statuses(results):
    return [result.status for result in results if isinstance(result, rs.Fit)]


def test_nearly_every_answer_is_certified():
    found = statuses(survey(seed, ["auto"])[0] for seed in range(10, 160))
    assert len(found) > 120
    assert found.count("stopped") <= 3


def test_named_solvers_agree_with_auto():
    found = [statuses(survey(seed, ["named", "auto"])) for seed in range(6000, 6030)]
    assert found.count(["optimal", "optimal"]) >= 10


def test_paths():
    found = [statuses(survey_path(seed)) for seed in range(5005, 5020)]
    assert sum(set(path) == {"optimal"} for path in found) >= 9


@pytest.mark.parametrize("seed", [1137, 1418, 1374, 3269], ids=["centre", "centre, scaled", "linked", "linked, scaled"])
def test_far_centres_and_linked_columns_of_unlike_scales_certify(seed):
    assert statuses(survey(seed, ["auto"])) == ["optimal"]


@pytest.mark.parametrize("seed", [385, 683, 805, 1632])
def test_a_broken_constraint_never_passes_as_round_off(seed):
    assert len(statuses(survey(seed, ["auto"]))) == 1  # the survey holds it to the constraints as written


@pytest.mark.parametrize(
    "seed", [481, 2287, 660, 10077], ids=["faint lasso", "faint ridge", "optimum 0", "bare signal"]
)
def test_penalties_lost_in_round_off_certify(seed):
    assert statuses(survey(seed, ["auto"])) == ["optimal"]

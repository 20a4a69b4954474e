from pathlib import Path

from rlsspec.verification.objectives import OBJECTIVES

GUIDE = (Path(__file__).parents[2] / "docs" / "verifying-a-solver.md").read_text(encoding="utf-8")


def test_every_estimator_is_listed():
    for name in {name for library in OBJECTIVES.values() for name in library}:
        assert f"`{name.removeprefix('MultiTask').removesuffix('CV')}`" in GUIDE

"""Every spec in specs/ solves, and survives a trip through YAML."""

from pathlib import Path

import pytest

import rlsspec as rs

EXAMPLES = sorted((Path(__file__).parents[1] / "specs").glob("*.yaml"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_solves(path):
    spec = rs.load(path)
    fit = rs.fit(spec)
    assert path.read_text(encoding="utf-8").startswith("#"), "an example opens with a few lines on what it shows"
    assert rs.loads(spec.to_yaml()) == spec
    assert fit.status == "optimal" or (fit.status in ("converged", "local") and fit.certificate.reason)

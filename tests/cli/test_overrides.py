import numpy as np

import rlsspec as rs
from rlsspec.cli.options import read_spec

X = np.random.default_rng(0).normal(size=(20, 2))


def test_set_takes_a_field_off_the_grid(tmp_path):
    (file := tmp_path / "spec.yaml").write_text(
        "loss: squared\npenalty: {type: ridge, lambda: 1}\ngrid: {penalty.lambda: [0.01, 0.1]}"
    )
    assert rs.fit(read_spec(file, changes=["penalty.lambda=5"]), X, X[:, 0]).lam == 5
    assert rs.fit(read_spec(file, changes=["standardize=true"]), X, X[:, 0]).lam == 0.01

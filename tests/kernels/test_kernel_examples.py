"""The examples do what their comments say."""

from pathlib import Path

import numpy as np
import pandas as pd

import rlsspec as rs

SPECS = Path(__file__).parents[2] / "specs"


def test_the_graph_carries_each_label_round_its_ring():
    spec, table = rs.load(SPECS / "laprls.yaml"), pd.read_csv(SPECS / "data" / "rings.csv")
    truth = np.where(np.hypot(table.x1, table.x2) > 1.6, "outer", "inner")
    assert (rs.fit(spec).predict(table) == truth).all()
    assert (rs.fit(spec.updated({"penalty[1].lambda": 0})).predict(table) == truth).mean() < 0.8


def test_a_phone_that_was_not_fitted_is_located_to_a_few_metres():
    table = pd.read_csv(SPECS / "data" / "phone_signals.csv")
    fit = rs.fit(rs.load(SPECS / "phone_location.yaml"), table[:200])
    errors = np.linalg.norm(fit.predict(table[200:]) - table[["east", "north"]][200:], axis=1)
    assert errors.mean() < 2.5

"""Files as the first release wrote them. Every later release must read them: add new ones, and never change these."""

from pathlib import Path

import numpy as np
import pandas as pd
from pytest import approx

import rlsspec as rs

HERE = Path(__file__).parent


def test_the_first_spec_format():
    assert rs.load(HERE / "spec-1.yaml") == rs.Spec(
        name="first format",
        data={"path": "absent.csv", "target": "sold", "drop": ["id"], "weights": "count", "missing": "mean"},
        standardize=True,
        loss="logistic",
        penalty=[rs.Lasso(0.01, factors={"town": 0.5}), rs.Ridge(0.05)],
        constraints=rs.Bounds(lower={"size": 0}),
        solver={"tolerance": 1e-9},
    )


def test_the_first_fit_format():
    fit = rs.load_fit(HERE / "fit-1.zip")
    assert fit.spec == rs.load(HERE / "spec-1.yaml")
    assert (fit.status, fit.certificate.evidence, fit.objective) == ("optimal", "checked", 0.35225874805455526)
    assert list(fit.names) == ["size", "town=Ely", "town=Rye"]
    assert fit.coef.tolist() == [0.9244356615330142, 0.7578972483624091, -0.7578972483624092]

    rows = pd.DataFrame({"town": ["Rye", "Ely"], "size": [1.0, None]})
    f = np.array([[1, 0, 1], [27 / 8, 1, 0]]) @ fit.coef - 2.7506946408188897  # 27/8 is the weighted mean size
    assert fit.predict(rows).tolist() == ["no", "yes"]
    assert fit.predict_proba(rows)[:, 1] == approx(1 / (1 + np.exp(-f)), rel=1e-14)

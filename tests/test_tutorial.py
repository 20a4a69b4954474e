import numpy as np
import pandas as pd
from pages import run_page
from sklearn.linear_model import Lasso


def test_the_tutorial_runs_as_written_and_agrees_with_scikit_learn(tmp_path):
    names = run_page("docs/tutorial.md", tmp_path)
    assert (tmp_path / "bicycles.html").read_text(encoding="utf-8").count("<img") >= 4
    assert (tmp_path / "choice.png").read_bytes().startswith(b"\x89PNG")

    old, new = (pd.read_csv(tmp_path / file, index_col="listing") for file in ("bicycles.csv", "new_bicycles.csv"))
    y, X = old.pop("price"), pd.get_dummies(pd.concat([old, new]), dtype=float)
    X.loc[old.index[old.colour.isna()], X.filter(like="colour").columns] = np.nan
    X = X.fillna(X.loc[old.index].mean())
    X = X / X.loc[old.index].std(ddof=0)
    expected = Lasso(names["fit"].lam, tol=1e-12).fit(X.loc[old.index], y).predict(X.loc[new.index])
    np.testing.assert_allclose(pd.read_csv(tmp_path / "prices.csv").price, expected, rtol=1e-7)
    np.testing.assert_allclose(names["prices"], expected, rtol=1e-7)


def test_the_page_on_pictures_runs_as_written(tmp_path):
    run_page("docs/pictures.md", tmp_path)
    assert (tmp_path / "diabetes.html").read_text(encoding="utf-8").count("<img") >= 4

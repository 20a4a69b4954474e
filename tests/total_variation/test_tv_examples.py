from pathlib import Path

import numpy as np
import pandas as pd

import rlsspec as rs

SPECS = Path(__file__).parents[2] / "specs"


def test_the_niles_first_jump_falls_after_1898():
    spec, table = rs.load(SPECS / "nile_change_points.yaml"), pd.read_csv(SPECS / "data" / "nile.csv")
    path = rs.fit_path(spec)
    jumps = [table.year[np.flatnonzero(np.diff(coef))].tolist() for coef in (*path.coefs[:2], rs.fit(spec).coef)]
    assert jumps == [[], [1898], [1898]]
    assert np.isclose(path.lambdas[0], abs(np.cumsum(table.volume - table.volume.mean())).max() / 100)


def test_the_image_comes_back():
    image = rs.fit(rs.load(SPECS / "image_denoising.yaml")).coef.reshape(48, 48)
    assert abs(image[8:20, 10:38] - 200).mean() < 5 and abs(image[:4] - 50).mean() < 5


def test_the_trend_bends_where_it_should():
    trend = rs.fit(rs.load(SPECS / "trend_filtering.yaml")).coef
    assert abs(trend - np.interp(np.arange(300), [0, 80, 140, 230, 299], [10, 26, 14, 17, 35])).max() < 1.5
    assert np.count_nonzero(np.diff(trend, 2)) < 15

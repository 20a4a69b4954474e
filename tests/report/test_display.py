"""Pages, notebooks and frames."""

import re
from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import rlsspec as rs
from rlsspec.data.names import DefaultNames
from rlsspec.report.page import write_report

NAMES = ["<script>alert(1)</script>", '"><img src=x onerror=alert(1)>', "intercept", "coef:intercept"]
X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)), columns=NAMES)
Y = pd.Series(X.to_numpy() @ [1, 2, 3, 4] + 5, name='"><b>')
SPEC = rs.Spec("squared", rs.Ridge(0.1, factors={NAMES[0]: 2}), name="</title><script>")


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text)


def test_a_page_stands_alone_and_keeps_names_as_text(tmp_path):
    fit = rs.fit(SPEC, X, Y)
    write_report(fit, tmp_path / "fit.html", X, Y)
    page = Parsed((tmp_path / "fit.html").read_text(encoding="utf-8"))
    assert not page.tags & {"script", "link", "b"} and {*NAMES, SPEC.name, f"{fit.coef[0]:.6g}"} <= set(page.texts)
    assert {key for key, _ in page.attributes} <= {
        *("lang", "charset", "http-equiv", "content", "name", "class", "style", "alt", "src")
    }
    assert SPEC.to_yaml() in page.texts and "mean (y − f)² + 0.1·‖w‖²" in "".join(page.texts)
    sources = [value.split(",") for key, value in page.attributes if key == "src"]
    assert len(sources) >= 2
    for kind, image in sources:
        assert kind == "data:image/svg+xml;base64"
        assert not re.search(rb'<script|<img|href="(?!#|data:)', b64decode(image))


@pytest.mark.parametrize("model", ["linear", "signal"])
def test_a_million_coefficients_make_a_small_page(model, tmp_path):
    coef = np.random.default_rng(0).normal(size=1_000_000)
    small = rs.fit(rs.Spec("squared", rs.Ridge(1), model=model), X if model == "linear" else None, Y)
    fit = replace(small, coef=coef, names=DefaultNames(len(coef)))
    write_report(fit, tmp_path / "fit.html")
    assert (tmp_path / "fit.html").stat().st_size < 300_000 and len(fit._repr_html_()) < 10_000
    assert "Not shown: 999," in (tmp_path / "fit.html").read_text(encoding="utf-8")


def test_notebooks_get_tables_with_names_as_text():
    path = rs.fit_path(SPEC, X, Y, lambdas=[1, 0.1])
    for result in (path, path[0]):
        shown = Parsed(result._repr_html_())
        assert "table" in shown.tags and not shown.tags & {"script", "img"}
        assert NAMES[0] in "".join(shown.texts) and "optimal" in shown.texts


def test_frames_hold_every_value_under_a_name_of_its_own():
    path = rs.fit_path(SPEC, X, Y, lambdas=[1, 0])
    names = ["intercept", *NAMES[:2], "coef:coef:intercept", "coef:intercept"]
    assert path[1].to_frame()["coefficient"].to_dict() == pytest.approx(dict(zip(names, [5, 1, 2, 3, 4], strict=True)))
    frame = path.to_frame()
    assert frame.index.name == "lambda" and frame.status.tolist() == ["optimal"] * 2
    np.testing.assert_allclose(frame.loc[0, names].to_numpy(float), [5, 1, 2, 3, 4])


def test_frames_of_several_targets():
    spec, targets = rs.Spec("squared", rs.Ridge(1), intercept=False), pd.DataFrame({"a": Y, "b": -Y})
    path = rs.fit_path(spec, X.to_numpy(), targets, lambdas=[1, 0.1])
    pd.testing.assert_frame_equal(
        path[0].to_frame(), pd.DataFrame(path.coefs[0], pd.Index(list(path.names), name="name"), ["a", "b"])
    )
    np.testing.assert_array_equal(path.to_frame()["x2[b]"], path.coefs[:, 2, 1])

import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import rlsspec as rs
from rlsspec.report import plots
from rlsspec.report.plots.canvas import new_figure
from rlsspec.report.plots.files import rendered

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 4)) * [1, 100, 1, 1]
Y = X @ [3, -0.02, 1, 0] + RANDOM.normal(size=60)
LASSO = rs.Spec("half_squared", rs.Lasso("auto"))
NAMES = ["$a$ and $\\frac$", "_hidden", "<script>x</script>", "red\x1b[31m"]
SHOWN = [*NAMES[:3], "red\\x1b[31m"]


def words(figure):
    picture = ElementTree.fromstring(rendered(figure, "svg"))
    return [text.text for text in picture.iter("{http://www.w3.org/2000/svg}text")]


def keyed(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


def test_each_name_on_a_path_leads_to_its_standardised_line():
    path = rs.fit_path(LASSO.updated({"standardize": True}), X, Y, lambdas=[0.1, 1, 0, 0.01])
    (ax,) = plots.plot(path).axes
    assert ax.get_xscale() == "symlog" and ax.xaxis_inverted() and min(ax.get_xlim()) <= 0
    assert len(ax.texts) == 4
    for name, line in zip(ax.texts, ax.lines[1:], strict=True):
        column = path.names.index(name.get_text())
        assert line.get_color() == name.get_color()
        assert line.get_xdata().tolist() == [1, 0.1, 0.01, 0]
        np.testing.assert_allclose(line.get_ydata(), path.coefs[[1, 0, 3, 2], column] * X[:, column].std())


def test_a_lars_path_is_exact_between_its_knots():
    (ax,) = plots.plot(rs.fit_path(LASSO, X, Y, solver="lars")).axes
    lambdas, values = ax.lines[1].get_data()
    column = int(ax.texts[0].get_text()[1:])
    np.testing.assert_allclose(values[::20], rs.fit_path(LASSO, X, Y, lambdas[::20]).coefs[:, column], atol=1e-8)


def test_a_wide_path_has_few_names_and_none_overlap():
    wide = RANDOM.normal(size=(20, 10_000))
    path = rs.fit_path(rs.Spec("squared", rs.Ridge("auto")), wide, wide[:, 7], lambdas=np.geomspace(1e3, 1, 8))
    figure = plots.plot(path)
    assert len(rendered(figure, "svg")) < 200_000 and "coefs" not in vars(path)
    (ax,) = figure.axes
    assert len(ax.texts) == 12 and "12 of 10,000" in ax.get_title("left")
    points = ax.get_position().height * figure.get_figheight() * 72
    assert np.diff(sorted(text.get_position()[1] * points for text in ax.texts)).min() > 9


def test_names_stay_text_in_every_picture():
    frame = pd.DataFrame(X, columns=NAMES)
    path = rs.fit_path(LASSO, frame, Y, lambdas=[1, 0])
    assert set(SHOWN) <= set(words(plots.plot(path))) & set(words(plots.plot(path[1])))
    pair, labels = frame.iloc[:, :2], np.array(NAMES)[np.arange(60) % 4]
    figure = plots.plot(rs.fit(rs.Spec("multinomial", rs.Ridge(1)), pair, labels), pair, labels)
    assert keyed(figure) == sorted(SHOWN) and words(figure).count(NAMES[0]) == 2


def test_several_targets_are_told_apart():
    path = rs.fit_path(LASSO, X, pd.DataFrame({"up": Y, "down": -2 * Y}), lambdas=[1, 0.1])
    assert [text.get_text() for text in plots.plot(path).axes[0].texts][:2] == ["x0 [down]", "x0 [up]"]


def test_the_selection_curve_marks_both_rules():
    fit = rs.fit(LASSO.updated({"select": {"folds": 4, "rule": "one_se"}, "lambdas": [3, 1, 0.3, 0.1, 0.01]}), X, Y)
    curve, figure = fit.selection, plots.plot(fit)
    scores, best, simplest, _ = figure.axes[0].lines
    np.testing.assert_array_equal(scores.get_ydata(), curve.scores)
    assert best.get_xdata()[0] == curve.lambdas[curve.scores.argmin()] and simplest.get_xdata()[0] == fit.lam
    assert keyed(figure)[-1] == f"one_se: {fit.lam:g} (chosen)"


def test_convergence_keeps_the_polish_out_of_a_solvers_line():
    spec = rs.Spec("half_squared", rs.Lasso(0.1), standardize=True)
    fits = [rs.fit(spec, X, Y, solver=name) for name in ("ista", "fista")]
    figure = plots.plot(fits)
    assert keyed(figure) == ["ista", "fista", "polish", "tolerance"]
    own = [step.iteration for step in fits[0].history if step.solver == "ista"]
    assert figure.axes[0].lines[0].get_xdata().tolist() == own


def test_a_long_signal_keeps_its_spikes_and_shows_its_gaps():
    y = np.zeros(20_000)
    y[12_345], y[100:200] = 9, np.nan
    fit = rs.fit(rs.Spec("half_squared", rs.Ridge(1e-9), model="signal"), None, y)
    figure = plots.plot(fit, y=y)
    _, line, gaps = figure.axes[0].lines
    assert keyed(figure) == ["data", "fit", "gap"] and len(line.get_xdata()) < 4000
    assert line.get_xdata()[line.get_ydata().argmax()] == 12_345
    assert gaps.get_xdata().min() == 100 and gaps.get_xdata().max() < 200


def test_an_image_and_its_fit_share_a_scale():
    y = RANDOM.normal(size=12)
    fit = rs.fit(rs.Spec("half_squared", rs.TV(0.01, shape=(3, 4)), model="signal"), None, y)
    data, fitted = plots.plot_signal(fit, y).axes[0].images
    np.testing.assert_array_equal(data.get_array(), y.reshape(3, 4))
    np.testing.assert_array_equal(fitted.get_array(), fit.coef.reshape(3, 4))
    assert data.get_clim() == fitted.get_clim()


@pytest.mark.parametrize("classes", [2, 3])
def test_each_region_has_the_colour_of_the_class_predicted_there(classes):
    from matplotlib.colors import to_hex

    frame = pd.DataFrame(X[:, [0, 2]], columns=["a", "b"])
    labels = np.digitize(frame.a + frame.b**2, [0.5, 1.5][: classes - 1])
    fit = rs.fit(rs.Spec("logistic", rs.Ridge(0.01), model="polynomial"), frame, labels)
    (ax,) = plots.plot(fit, frame[["b", "a"]], labels).axes
    assert ax.get_xlabel() == "a"
    np.testing.assert_array_equal(ax.lines[0].get_xdata(), frame.a[labels == 0])
    regions = [region for region in ax.collections if region.filled]
    assert len(regions) == classes
    for position, region in enumerate(regions):
        assert to_hex(region.get_facecolor()[0]) == ax.lines[position].get_color()
        inside = region.get_paths()[0].contains_points(frame.to_numpy())
        assert (inside == (fit.predict(frame) == position)).mean() > 0.95


def test_a_kernel_boundary_lies_where_f_is_zero_and_shows_unlabelled_rows():
    pair, labels = X[:, [0, 2]], np.where(np.arange(60) < 20, X[:, 0] > 0, np.nan)
    penalties = [rs.Ridge(0.01), {"type": "laplacian", "lambda": 1}]
    spec = rs.Spec("squared", penalties, model={"type": "kernel", "kernel": "gaussian"}, task="classification")
    fit = rs.fit(spec, pair, labels)
    figure = plots.plot(fit, pair, labels)
    assert keyed(figure)[-1] == "unlabelled"
    np.testing.assert_array_equal(figure.axes[0].lines[-1].get_xydata(), pair[20:])
    edge = next(lines for lines in figure.axes[0].collections if not lines.filled).get_paths()[0].vertices
    assert abs(fit.decision_function(edge)).max() < 1e-2


def test_a_path_in_k_runs_from_few_columns_to_many():
    path = rs.fit_path(rs.Spec("squared", constraints={"type": "cardinality", "k": "auto"}), X, Y)
    (ax,) = plots.plot(path).axes
    assert ax.get_xlabel() == path.to_frame().index.name == "k" and not ax.xaxis_inverted()


def test_a_signals_path_is_drawn_as_signals():
    path = rs.fit_path(rs.Spec("half_squared", rs.TV("auto"), model="signal"), None, Y, lambdas=[0.1, 0.01])
    figure = plots.plot(path)
    assert keyed(figure) == ["data", "lambda 0.1", "lambda 0.01"]
    np.testing.assert_array_equal([line.get_ydata() for line in figure.axes[0].lines], [Y, *path.coefs])


def test_predictions_use_the_fits_own_levels_and_the_offset():
    frame = pd.DataFrame({"x": X[:, 0], "town": np.array(["a", "b", "c"])[np.arange(60) % 3]})
    counts, offset = np.arange(60) % 5, X[:, 2]
    fit = rs.fit(rs.Spec("poisson", rs.Ridge(0.1)), frame, counts, offset=offset)
    rows = (frame.town != "a").to_numpy()
    dots = plots.plot_predictions(fit, frame[rows], counts[rows], offset=offset[rows]).axes[0].lines[0]
    np.testing.assert_allclose(dots.get_xdata(), fit.predict(frame, offset)[rows])


def test_the_callers_axes_are_used():
    figure = new_figure()
    left, right = figure.subplots(1, 2)
    assert plots.plot(rs.fit(rs.Spec("squared", rs.Lasso(1e9)), X, Y), ax=right) is figure
    assert "0 of 4" in right.get_title("left") and not left.has_data()
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"kind": "coeficients"}, "Did you mean 'coefficients'"),
        ({"kind": "selection"}, "lambda: auto"),
        ({"kind": "boundary"}, "two numeric features"),
        ({"kind": "signal"}, "not of a signal"),
        ({"kind": "convergence"}, "no history"),
        ({"kind": "predictions"}, "Pass X and y"),
        ({"kind": "predictions", "X": X[:, :2], "y": Y}, "2 columns"),
        ({"ax": [1, 2]}, "one matplotlib Axes"),
    ],
)
def test_an_unsuitable_picture_is_refused(keywords, message):
    with pytest.raises(rs.Error, match=message):
        plots.plot(replace(rs.fit(rs.Spec("squared"), X, Y), history=()), **keywords)


def test_matplotlib_loads_on_demand_and_pyplot_never():
    program = """
import sys, rlsspec as rs
from rlsspec.report import page, plots
fit = rs.fit(rs.Spec("squared"), [[0], [1]], [0, 1])
fit._repr_html_()
assert "matplotlib" not in sys.modules
page.page(fit, None, False)
assert "matplotlib" in sys.modules and "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import colormaps, pyplot
from matplotlib.colors import to_rgb
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine

from hebbpca import HebbianPCA, StreamingPCA, analysis, plot
from routes import CONTAINERS

WINE = load_wine(as_frame=True).data
X = WINE.to_numpy()
MODEL = HebbianPCA(3, scale=True).fit(X)
AWKWARD = r"_cost $\bad{ in $"

pytestmark = pytest.mark.unsanitized


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def legend_of(ax):
    legend = ax.get_legend()
    pairs = zip(legend.texts, legend.legend_handles, strict=True)
    return {text.get_text(): mark.get_color() for text, mark in pairs}


def names_on(ax):
    return {text.get_text(): text for text in ax.texts if hasattr(text, "xy")}


@pytest.mark.parametrize("container", CONTAINERS)
def test_scores_draws_the_chosen_pair(container):
    ax = pyplot.gca()
    assert plot.scores(MODEL, CONTAINERS[container](X), components=(2, 0), ax=ax) is ax
    assert_allclose(ax.collections[0].get_offsets(), MODEL.transform(X)[:, [2, 0]], atol=1e-9)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("PC3 (11.1%)", "PC1 (36.2%)")


@pytest.mark.parametrize(
    ("color", "labels", "entries"),
    [
        (["b", "a10", "a2", "b"], ["a2", "a10", "b"], [2, 1, 0, 2]),
        (np.array([True, False, True, True]), ["False", "True"], [1, 0, 1, 1]),
        (np.array([10, -1, 2, 2]), ["-1", "2", "10"], [2, 0, 1, 1]),
        (np.array([1, np.nan, 0, np.nan]), ["0", "1", "(missing)"], [1, 2, 0, 2]),
        (["a", None, np.nan, 3], ["3", "a", "(missing)"], [1, 2, 2, 0]),
        (np.ma.array([1, 2, 3, 1], mask=[0, 1, 0, 0]), ["1", "3", "(missing)"], [0, 2, 1, 0]),
        (pd.array([True, None, False, True]), ["False", "True", "(missing)"], [1, 2, 0, 1]),
        (pd.array(["a", None, "", "a"], "string"), ["", "a", "(missing)"], [1, 2, 0, 1]),
        (pd.Categorical(list("lhlh"), list("lmh")), ["l", "h"], [0, 1, 0, 1]),
        (pd.Categorical([0.5, 0.1, None, 0.5]), ["0.1", "0.5", "(missing)"], [1, 0, 2, 1]),
        (
            np.array(["2020", "NaT", "2019", "NaT"], "M8[Y]"),
            ["2019", "2020", "(missing)"],
            [1, 2, 0, 2],
        ),
        ([None] * 4, ["(missing)"], [0, 0, 0, 0]),
    ],
)
def test_each_point_has_the_colour_of_its_label(color, labels, entries):
    ax = plot.scores(MODEL, X[:4], color=color)
    legend = legend_of(ax)
    assert list(legend) == labels
    colors = np.array([to_rgb(c) for c in legend.values()])
    assert len(np.unique(colors, axis=0)) == len(labels)
    assert_allclose(ax.collections[0].get_facecolors()[:, :3], colors[entries])


def test_of_very_many_classes_the_commonest_are_named():
    labels = [f"class {i}" for i in range(170)] + ["common"] * 8
    names = list(legend_of(plot.scores(MODEL, X, color=labels)))
    assert names[-2:] == ["common", "(132 more)"]


@pytest.mark.parametrize("hold", [np.array, list, pd.array])
def test_numbers_get_a_colour_bar(hold):
    ax = plot.scores(MODEL, X[:4], color=hold([0.5, 2.5, 1.5, np.nan]))
    expected = [*colormaps["viridis"]([0.0, 1.0, 0.5])[:, :3], [0.8] * 3]
    assert_allclose(ax.collections[0].get_facecolors()[:, :3], expected)
    assert (ax.get_legend(), ax.child_axes[0].get_ylim()) == (None, (0.5, 2.5))


def test_many_points_keep_their_colours_and_no_class_lies_on_top():
    rows = np.random.default_rng(0).standard_normal((20_000, 13))
    model = HebbianPCA(2).fit(rows)
    rows = rows[np.argsort(model.transform(rows)[:, 0])]
    ax = plot.scores(model, rows, color=model.transform(rows)[:, 0] > 0)
    (cloud,) = ax.collections
    is_true = (cloud.get_facecolors()[:, :3] == legend_of(ax)["True"][:3]).all(axis=1)
    assert_array_equal(is_true, cloud.get_offsets()[:, 0] > 0)
    assert 0.4 < is_true[-1000:].mean() < 0.6
    assert cloud.get_rasterized()


@pytest.mark.parametrize("estimator", [HebbianPCA, StreamingPCA])
@pytest.mark.parametrize("whiten", [False, True])
def test_a_biplots_points_times_its_arrows_give_the_data(estimator, whiten):
    rows = X[:, :2]
    ax = plot.biplot(estimator(2, whiten=whiten).fit(rows), rows)
    stretch = float(ax.texts[-1].get_text().split("×")[1])
    tips = np.array([names_on(ax)[name].xy for name in ("x0", "x1")])
    points = np.asarray(ax.collections[0].get_offsets())
    assert_allclose(points @ tips.T / stretch, rows - rows.mean(axis=0))
    assert_array_equal(np.sort(ax.collections[1].U), np.sort(tips[:, 0]))


def test_a_biplot_names_its_longest_arrows_legibly():
    model = HebbianPCA(2, scale=True).fit(WINE)
    ax = plot.biplot(model, WINE, n_arrows=10, color=X[:, 0])
    longest = (analysis.loadings(model) ** 2).sum(axis=1).nlargest(10)
    assert set(names_on(ax)) == set(longest.index)
    ax.figure.canvas.draw()
    boxes = [Text.get_window_extent(text) for text in names_on(ax).values()]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_outliers_draws_the_distances_and_names_the_worst():
    table = WINE.set_axis([f"wine {i}" for i in range(len(X))])
    model = HebbianPCA(3, scale=True).fit(table)
    found = analysis.outliers(model, table, level=0.95, reference=table[:100])
    ax = plot.outliers(model, table, level=0.95, reference=table[:100])
    points = np.column_stack([found.t2, found.q])
    assert_array_equal(ax.collections[0].get_offsets(), points[~found.flagged])
    assert_array_equal(ax.collections[1].get_offsets(), points[found.flagged])
    assert (ax.lines[0].get_xdata()[0], ax.lines[1].get_ydata()[0]) == found[2:4]
    assert names_on(ax)[found.q.idxmax()].xy[1] == found.q.max()


def test_outliers_draws_a_monitors_stored_limits():
    monitor = analysis.Monitor(HebbianPCA(3, scale=True), level=0.9, n_folds=3).fit(X[:59])
    ax, found = plot.outliers(monitor, X[130:]), monitor.distances(X[130:])
    assert_array_equal(ax.collections[1].get_offsets(), np.column_stack([found.t2, found.q]))
    assert (ax.lines[0].get_xdata()[0], ax.lines[1].get_ydata()[0]) == found[2:4]
    assert "48 of 48 rows past a 90% limit" in ax.get_title()
    for options in ({"level": 0.5}, {"reference": X}):
        with pytest.raises(ValueError, match="limits are stored"):
            plot.outliers(monitor, X, **options)


def test_a_wild_row_does_not_squeeze_the_others():
    ax = plot.outliers(MODEL, np.vstack([X, 1000 * X[0]]), reference=X)
    assert (ax.get_xscale(), ax.get_yscale()) == ("symlog", "symlog")


@pytest.mark.parametrize("draw", [plot.scores, plot.biplot, plot.outliers])
@pytest.mark.parametrize("rows", [np.ones((5, 2)), X[:9, [0, 0]]], ids=["constant", "rank 1"])
def test_components_with_no_variance(draw, rows):
    ax = draw(HebbianPCA(2).fit(rows), rows)
    ax.figure.canvas.draw()
    assert np.isfinite(np.asarray(ax.collections[0].get_offsets())).all()


def test_users_text_stays_text():
    table = WINE.iloc[:, :3].set_axis([AWKWARD, "b", "c"], axis=1).set_axis([AWKWARD] * len(X))
    model = HebbianPCA(2).fit(table)
    biplot = plot.biplot(model, table, color=pd.Series(table.index, name=AWKWARD))
    texts = [
        names_on(biplot)[AWKWARD],
        biplot.get_legend().get_title(),
        biplot.get_legend().texts[0],
        plot.scores(model, table, color=table[AWKWARD]).child_axes[0].yaxis.label,
        plot.outliers(model, table).texts[0],
    ]
    for figure in {text.figure for text in texts}:
        figure.canvas.draw()  # a formula like this would fail to parse
    assert [text.get_text() for text in texts] == [AWKWARD] * 5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.scores(MODEL, X, color=[1, 2]), "each of the 178 rows"),
        (lambda: plot.scores(MODEL, X, color="red"), "got 'red'"),
        (lambda: plot.scores(MODEL, X, components=(1, 3)), "from 0 to 2"),
        (lambda: plot.scores(MODEL, X, components=2), "must be a pair"),
        (lambda: plot.scores(MODEL, X[:0]), "0 samples"),
        (lambda: plot.biplot(HebbianPCA(1).fit(X), X), "needs two components"),
        (lambda: plot.biplot(MODEL, X, n_arrows=10**6), "n_arrows must be"),
        (lambda: plot.outliers(MODEL, X, level=1), "level must be"),
    ],
)
def test_bad_arguments_leave_no_figure(call, message):
    with pytest.raises(ValueError, match=message):
        call()
    assert not pyplot.get_fignums()

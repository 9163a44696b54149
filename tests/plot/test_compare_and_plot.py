import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from hebbpca import HebbianPCA, StreamingPCA, compare, plot
from hebbpca.rules import Hebb, Sanger
from oracles import B, assert_matches, decaying, reference

X = decaying(100, 12, 0.5)
AWKWARD = r"_cost $\bad{ in $"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_compare_measures_each_solver():
    result = compare(X, 3)
    assert [outcome.model.n_components_ for outcome in result.values()] == [1, 1, 3, 3, 3]
    sanger = result["sanger"]
    sines = np.linalg.norm(sanger.model.components_ - result.exact.components_, axis=1)
    assert_allclose(sanger.angles, np.degrees(sines))
    assert 0 < sanger.angles.max() < 1e-5
    assert sanger.eigenvalue_error.max() < 1e-12
    assert sanger.passes == result.models["sanger"].n_passes_
    assert [line.split()[0] for line in str(result).splitlines()] == ["solver", *result]
    with pytest.raises(ValueError, match="'power'"):
        compare(X, 3, solvers=["power"])


def test_compare_passes_its_options_to_every_solver():
    weights, start = 1 + np.arange(100) % 3, np.eye(2, 12) + 0.1
    result = compare(X, 2, scale=True, tol=1e-5, init=start, sample_weight=weights)
    assert_matches(result.exact, reference(X, weights, scale=True))
    assert all(outcome.model.tol == 1e-5 for outcome in result.values())
    assert max(outcome.eigenvalue_error.max() for outcome in result.values()) < 1e-5
    with pytest.raises(TypeError, match="solvers"):
        compare(X, 2, solver="oja")


def test_convergence_draws_the_history():
    model, ax = HebbianPCA(3, solver="sanger").fit(X), pyplot.gca()
    assert plot.convergence(model, exact=[4], ax=ax) is ax
    assert_array_equal(ax.lines[2].get_ydata(), model.history_.eigenvalues[:, 2])
    assert (ax.get_yscale(), ax.lines[3].get_ydata()[0]) == ("log", 4)
    history = Sanger(np.eye(12, 2)).train(X, 5, 0.1)
    line = plot.convergence(history, show="residuals").lines[1]
    assert_array_equal(line.get_ydata(), history.residuals[:, 1])


def test_spectrum_draws_the_shares():
    model = StreamingPCA(3).fit(X)
    heights = [bar.get_height() for bar in plot.spectrum(model).patches]
    assert_allclose(heights, model.explained_variance_ratio_)


def test_comparison_draws_residual_against_passes():
    result = compare(X, 2, solvers=["sanger", "exact"])
    line, history = plot.comparison(result).lines[0], result["sanger"].model.history_
    assert_array_equal(line.get_xydata().T, [history.passes, history.residuals.max(axis=1)])


def test_components_as_images():
    model, fig = HebbianPCA(10).fit(X), pyplot.figure()
    assert plot.components(model, (3, 4), fig=fig) is fig
    assert_array_equal(fig.axes[9].images[0].get_array(), model.components_[9].reshape(3, 4))


def test_users_text_stays_text():
    model = HebbianPCA(2).fit(pd.DataFrame(B, columns=[AWKWARD, "b", "c"]))
    texts = [
        plot.components(model).axes[0].get_yticklabels()[0],
        plot.components({"wines": model}).axes[0].get_yticklabels()[0],
        plot.components({AWKWARD: model}, (1, 3)).axes[0].yaxis.label,
        plot.comparison({AWKWARD: model}).get_legend().texts[0],
    ]
    for text in texts:
        text.figure.canvas.draw()  # a formula like this would fail to parse
        assert text.get_text() == AWKWARD


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plot.spectrum(HebbianPCA()), NotFittedError, "not fitted"),
        (lambda: plot.convergence(StreamingPCA(1).fit(B)), TypeError, "keeps no history"),
        (lambda: plot.components(np.eye(3), (2, 2)), ValueError, r"shape=\(2, 2\)"),
        (lambda: plot.components(np.eye(500)), ValueError, "1 to 400"),
        (lambda: plot.weights(Sanger(np.eye(2))), TypeError, "history that a rule"),
    ],
)
def test_bad_arguments_leave_no_figure(call, error, message):
    with pytest.raises(error, match=message):
        call()
    assert not pyplot.get_fignums()


def test_spectrum_fits_its_axis_to_the_bars_and_gives_the_total_its_own():
    model = HebbianPCA(10).fit(np.random.default_rng(0).standard_normal((300, 200)))
    ax, shares = plot.spectrum(model), model.explained_variance_ratio_
    ax.figure.canvas.draw()
    assert shares[0] < ax.get_ylim()[1] < 1.1 * shares[0]
    drawn = ax.lines[0].get_transform().transform(ax.lines[0].get_xydata())
    read = ax.child_axes[0].transData.inverted().transform(drawn)[:, 1]
    assert_allclose(read, shares.cumsum())


def test_components_numbers_every_column_and_explains_its_colours():
    rule = Sanger(-np.eye(12, 3))
    *panels, bar = plot.components({"one": HebbianPCA(1).fit(X), "rule": rule}, (3, 4)).axes
    assert [ax.get_title() for ax in panels] == ["1", "", "2", "3"]
    assert_array_equal(panels[3].images[0].get_array(), rule.weights[:, 2].reshape(3, 4))
    assert (panels[3].images[0].get_clim(), bar.get_ylim()) == ((-1, 1), (-1, 1))
    assert len(plot.components(rule).axes) == 3


@pytest.mark.parametrize(("n_inputs", "n_panels"), [(2, 2), (12, 1)])
def test_weights_draws_lengths_and_for_two_inputs_paths(n_inputs, n_panels):
    history = Hebb(np.eye(n_inputs, 2) / 2).train(X[:, :n_inputs], 50, step="plain", batch_size=1)
    fig = pyplot.figure()
    assert plot.weights(history, fig=fig) is fig
    assert len(fig.axes) == n_panels
    lengths = np.linalg.norm(history.weights[:, :, 1], axis=1)
    assert_allclose(fig.axes[0].lines[1].get_xydata().T, [history.weight_iterations, lengths])
    for ax in fig.axes[1:]:
        assert_array_equal(ax.lines[2].get_xydata(), history.weights[:, :, 1])
        assert len(ax.collections[0].get_offsets()) == len(X)


@pytest.mark.parametrize(("start", "n_steps"), [(1, 400), (0, 5), (1, 0)])
def test_weights_that_explode_vanish_or_never_move_are_drawn(start, n_steps):
    rows = B[:100, :2] / 3
    fig = plot.weights(Hebb(start * np.eye(2, 1)).train(rows, n_steps, 2, step="plain"))
    fig.canvas.draw()
    assert np.isfinite(fig.axes[0].lines[0].get_ydata()).all()
    assert fig.axes[1].get_xlim()[1] < 3

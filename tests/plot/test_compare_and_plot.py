import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from hebbpca import HebbianPCA, StreamingPCA, compare, plot
from hebbpca.rules import Sanger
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
    ],
)
def test_bad_arguments_leave_no_figure(call, error, message):
    with pytest.raises(error, match=message):
        call()
    assert not pyplot.get_fignums()

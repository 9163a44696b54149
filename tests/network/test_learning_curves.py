import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

from hebbpca.linear import LinearAutoencoder
from hebbpca.network import MLPClassifier, MLPRegressor
from hebbpca.plot._learning_curves import learning_curves


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.mark.parametrize("metric", ["loss", "mae"])
def test_both_curves_and_the_epoch_that_was_kept(metric, Xy, ax):
    model = MLPRegressor(8, early_stopping=True, learning_rate_init=0.1).fit(*Xy)
    assert learning_curves(model, metric=metric, ax=ax) is ax
    training, validation, kept = ax.lines
    assert_array_equal(training.get_ydata(), getattr(model, f"{metric}_curve_"))
    assert_array_equal(validation.get_ydata(), getattr(model, f"validation_{metric}_curve_"))
    assert kept.get_xdata()[0] == 1 + np.argmin(model.validation_loss_curve_)


def test_a_linear_network_counts_iterations(Xy, ax):
    model = LinearAutoencoder(2, solver="gradient", tol=0, max_iter=4).fit(Xy[0])
    (line,) = learning_curves(model, ax=ax).lines
    assert_array_equal(line.get_xydata(), np.c_[1:5, model.loss_curve_])
    assert ax.get_xlabel() == "iteration"


def test_a_missing_curve_is_named(Xy, ax):
    with pytest.raises(NotFittedError):
        learning_curves(MLPClassifier(), ax=ax)
    model = MLPClassifier().partial_fit(Xy[0], Xy[1] > 0, classes=[False, True])
    with pytest.raises(ValueError, match="no mae_curve_"):
        learning_curves(model, metric="mae", ax=ax)

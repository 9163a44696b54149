"""A network's progress by epoch."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from hebbpca._common.parameters import check_choice
from hebbpca.plot._axes import axes_or_new

_LABELS = {"loss": "loss", "mae": "mean absolute error"}


def learning_curves(model: Any, *, metric: str = "loss", ax: Axes | None = None) -> Axes:
    """Plot a network's training curve, and its validation curve if it stopped early.

    Parameters
    ----------
    model : fitted estimator of `hebbpca.network` or `hebbpca.linear`
    metric : {"loss", "mae"}, default="loss"
        `MLPRegressor` and `Autoencoder` also record the mean absolute error.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        With a logarithmic scale if the curves span more than a factor of 20.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from hebbpca.network import MLPClassifier
    >>> from hebbpca.plot import learning_curves
    >>> model = MLPClassifier(early_stopping=True).fit(*load_digits(return_X_y=True))
    >>> [line.get_label() for line in learning_curves(model).lines[:2]]
    ['training', 'validation']
    """
    check_choice("metric", metric, _LABELS)
    check_is_fitted(model)
    training = getattr(model, f"{metric}_curve_", None)
    if training is None or len(training) == 0:
        raise ValueError(f"This {type(model).__name__} has recorded no {metric}_curve_ to plot.")
    validation = getattr(model, f"validation_{metric}_curve_", None)
    ax = axes_or_new(ax)

    epochs = np.arange(1, len(training) + 1)
    ax.plot(epochs, training, label="training", marker="o" if len(epochs) == 1 else "")
    values = np.asarray(training)
    if validation is not None:
        (line,) = ax.plot(epochs, validation, label="validation")
        values = np.append(values, validation)
        if getattr(model, "best_validation_score_", None) is not None:
            first = len(epochs) - model.n_iter_
            kept = first + int(np.argmax(model.validation_scores_[first:]))
            ax.plot(
                kept + 1, validation[kept], "o", color=line.get_color(), label="kept: best score"
            )
        ax.legend()
    if np.nanmax(values) > 20 * np.nanmin(values) > 0:
        ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator(nbins="auto", steps=[1, 2, 5, 10], integer=True))
    ax.set(xlabel="epoch" if hasattr(model, "coefs_") else "iteration", ylabel=_LABELS[metric])
    return ax

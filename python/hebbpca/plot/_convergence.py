"""The course of a fit."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from hebbpca._common.history import History
from hebbpca._common.parameters import check_choice
from hebbpca.plot._axes import LITERAL, axes_or_new, fitted_model

_LABELS = {"eigenvalues": "eigenvalue estimate", "residuals": "residual ‖Cv − λv‖ / λ"}


def convergence(
    model: Any,
    *,
    show: str = "eigenvalues",
    exact: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each component's estimate by iteration, on a log axis.

    Parameters
    ----------
    model : a fitted HebbianPCA, or a history from `hebbpca.rules`
    show : {"eigenvalues", "residuals"}
    exact : array, optional
        True eigenvalues, drawn as dashed lines.
    """
    history = _history_of(model)
    curves = getattr(history, check_choice("show", show, _LABELS))
    levels = np.ravel([] if exact is None or show != "eigenvalues" else exact)
    ax = axes_or_new(ax)
    colours = colormaps["viridis"](np.linspace(0, 0.9, curves.shape[1]))
    for i, curve in enumerate(curves.T):
        is_named = curves.shape[1] <= 4 or i in (0, curves.shape[1] - 1)
        ax.plot(
            history.iterations,
            _positive(curve),
            color=colours[i],
            marker="o" if len(curve) == 1 else None,
            label=f"component {i + 1}" if is_named else None,
        )
    for i, level in enumerate(levels):
        ax.axhline(level, color="0.4", linestyle="--", linewidth=0.7, label=None if i else "exact")
    ax.set(xlabel="iteration", ylabel=_LABELS[show], yscale="log")
    ax.legend(fontsize="small", loc="lower right" if show == "eigenvalues" else "upper right")
    return ax


def comparison(result: Mapping[str, Any], *, ax: Axes | None = None) -> Axes:
    """The worst residual against the reads of the data, a line for each solver.

    Parameters
    ----------
    result : what `compare` returns, or a mapping from names to fitted models or histories
    """
    histories = [_history_of(item) for item in result.values()]
    ax = axes_or_new(ax)
    lines = []
    for history in histories:
        worst = _positive(history.residuals.max(axis=1))  # NaN until all have estimates
        lines += ax.plot(history.passes, worst, marker="o", markevery=slice(-1, None))
    ax.set(xlabel="passes over the data", ylabel=f"worst {_LABELS['residuals']}")
    ax.set(xscale="log", yscale="log")
    for text, name in zip(ax.legend(lines, ["name"] * len(lines)).texts, result, strict=True):
        text.set(text=str(name), **LITERAL)
    return ax


def _history_of(model: Any) -> History:
    if isinstance(model, History):
        return model
    model = fitted_model(model)
    if not hasattr(model, "history_"):
        raise TypeError(f"A {type(model).__name__} keeps no history. Pass a fitted HebbianPCA.")
    return model.history_  # type: ignore[no-any-return]


def _positive(values: Any) -> Any:
    return np.where(values > 0, values, np.nan)

"""How a rule's weights moved as it learned."""

from typing import Any

import numpy as np
from matplotlib import colormaps, pyplot
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.patches import Circle

from hebbpca._common.history import RuleHistory
from hebbpca._common.types import Array

_MOST_NAMED_NEURONS = 10  # as many as Matplotlib has distinct colours
_LINEAR_REACH = 20  # lengths past this get a logarithmic axis
_WIDEST_VIEW = 2.5  # a path that goes further would shrink the unit circle to a dot
_CLOUD_RADIUS = 0.7  # the root mean square length of the rows, as they are drawn
_UNIT_LENGTH: dict[str, Any] = {"color": "0.3", "linestyle": "--", "linewidth": 0.8}


def weights(history: RuleHistory, *, fig: FigureBase | None = None) -> FigureBase:
    """The length of each neuron's weights by step, and for two inputs their paths over the data.

    A path starts at a ring, and ends at an arrow's tip. The data are scaled to fit beside the unit
    circle, since only their directions matter to where the weights go.

    Parameters
    ----------
    history : what a rule's `train` returns
    fig : Figure or SubFigure, optional
        Where to draw. By default, on a new figure.
    """
    if not isinstance(history, RuleHistory):
        raise TypeError(
            "plot.weights takes the history that a rule's train returns, as in "
            f"plot.weights(Oja(W).train(X, 1000)); got a {type(history).__name__}."
        )
    W = history.weights.astype(np.float64)
    k, n_panels = W.shape[2], 1 if history.sample is None else 2
    if k <= _MOST_NAMED_NEURONS:
        colors = colormaps["tab10"](np.arange(k))
    else:
        colors = colormaps["viridis"](np.linspace(0, 0.9, k))
    if fig is None:
        fig = pyplot.figure(figsize=(4.8 * n_panels, 4.2), layout="constrained")
    grid = fig.add_gridspec(1, n_panels)
    _draw_lengths(fig.add_subplot(grid[0]), history.weight_iterations, W, colors)
    if history.sample is not None:
        _draw_paths(fig.add_subplot(grid[1]), history.sample.astype(np.float64), W, colors)
    return fig


def _draw_lengths(ax: Axes, steps: Array, W: Array, colors: Array) -> None:
    lengths = np.hypot.reduce(W, axis=1, initial=0)  # Hebb's squares can overflow
    k, marker = len(colors), "o" if len(steps) == 1 else None
    for i, color in enumerate(colors):
        label = f"neuron {i + 1}" if k <= _MOST_NAMED_NEURONS or i in (0, k - 1) else None
        ax.plot(steps, lengths[:, i], color=color, marker=marker, label=label)
    ax.axhline(1, **_UNIT_LENGTH)
    if lengths.max() > _LINEAR_REACH:
        ax.set_yscale("log")
    else:
        ax.set_ylim(0, 1.15 * max(lengths.max(), 1))
    ax.set(xlabel="step", ylabel="length of the weights, ‖w‖")
    ax.legend(fontsize="small")


def _draw_paths(ax: Axes, rows: Array, W: Array, colors: Array) -> None:
    radius = np.hypot.reduce(rows.ravel()) / np.sqrt(len(rows))
    x, y = rows.T / (radius or 1) * _CLOUD_RADIUS
    ax.scatter(x, y, s=6, color="0.75", linewidths=0)
    ax.add_patch(Circle((0, 0), 1, fill=False, **_UNIT_LENGTH))
    view = 1.1 * max(np.clip(np.abs(W).max(), 1.3, _WIDEST_VIEW), np.abs(W[0]).max())
    for path, color in zip(W.transpose(2, 0, 1), colors, strict=True):
        # The renderer cannot place points that lie very far outside the view.
        sizes = np.abs(path).max(axis=1, keepdims=True)
        ax.plot(*(path / np.maximum(sizes / (100 * view), 1)).T, color=color, linewidth=1.2)
        ax.plot(*path[0], marker="o", color=color, markerfacecolor="white")
        tip = path[-1] / max(sizes[-1, 0] / view, 1)
        arrow = {"arrowstyle": "-|>", "color": color, "shrinkA": 0, "shrinkB": 0, "linewidth": 0.8}
        ax.annotate("", tuple(tip), (0, 0), arrowprops=arrow, annotation_clip=False)
    ax.set(xlim=(-view, view), ylim=(-view, view), aspect="equal")
    ax.set(xlabel="weight of input 1", ylabel="weight of input 2")

"""What a fit found."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator, PercentFormatter
from matplotlib.transforms import Affine2D

from hebbpca._common.types import Array
from hebbpca._pca.compare import Outcome
from hebbpca.analysis._fitted import column_names
from hebbpca.plot._axes import LITERAL, axes_or_new, fitted_model
from hebbpca.rules import Perceptron

_MOST_PANELS = 400
_MOST_NAMED_FEATURES = 32
_HEADROOM = 1.05
_SIGNED = "RdBu_r"


def spectrum(model: Any, *, ax: Axes | None = None) -> Axes:
    """Each component's share of the variance, and their running total."""
    shares = fitted_model(model).explained_variance_ratio_
    numbers, totals = np.arange(1, len(shares) + 1), np.cumsum(shares)
    tallest, total = (shares.max(), totals[-1]) if shares.any() else (1, 1)
    ax = axes_or_new(ax)
    bars = ax.bar(numbers, shares, label="each")
    ax.set(xlabel="component", ylabel="share of the variance", ylim=(0, _HEADROOM * tallest))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))

    # The total can be many times the tallest bar, so it is read on an axis of its own.
    factor = tallest / total
    conversions = partial(np.multiply, 1 / factor), partial(np.multiply, factor)
    right = ax.secondary_yaxis("right", functions=conversions)
    right.set_ylabel("in total", color="C1")
    right.yaxis.set_major_formatter(PercentFormatter(1))
    stretched = Affine2D().scale(1, factor) + ax.transData
    (line,) = ax.plot(numbers, totals, "C1.-", transform=stretched, label="in total (right axis)")
    ax.legend(handles=[bars, line], fontsize="small")
    return ax


def components(
    model: Any, shape: tuple[int, int] | None = None, *, fig: FigureBase | None = None
) -> FigureBase:
    """The components in a grid, as images or as loadings.

    Parameters
    ----------
    model : a fitted model, a rule, a k×n array, or a mapping from names to those
        A mapping gets a row for each name.
    shape : (height, width), optional
        Draw each component as an image of this shape: red where it is positive, and blue where
        it is negative. By default its loadings are plotted.
    """
    rows = _rows_of(model)
    panels = [panel for row in rows.values() for panel in row]
    if not 0 < len(panels) <= _MOST_PANELS:
        raise ValueError(
            f"A grid shows 1 to {_MOST_PANELS} components; got {len(panels)}. Pass components_[:k]."
        )
    for _, vector in panels:
        if shape is not None and (len(shape) != 2 or math.prod(shape) != len(vector)):
            raise ValueError(f"shape={shape} does not hold a component's {len(vector)} numbers.")

    n_cols, side = max(map(len, rows.values())), 1.1 if shape else 2.4
    if fig is None:
        fig = pyplot.figure(
            figsize=(side * n_cols + (1.3 if shape else 0.5), side * 1.1 * len(rows) + 0.3),
            layout="constrained",
        )
    grid = fig.add_gridspec(len(rows), n_cols)
    axes, n_titled = [], 0
    for i, (name, row) in enumerate(rows.items()):
        names = column_names(model[name] if isinstance(model, Mapping) else model)
        for j, (number, vector) in enumerate(row):
            ax = fig.add_subplot(grid[i, j])
            axes.append(ax)
            if shape is None:
                _draw_loadings(ax, vector, names, is_first=j == 0)
            else:
                reach = np.abs(vector).max() or 1
                ax.imshow(vector.reshape(shape), cmap=_SIGNED, vmin=-reach, vmax=reach)
                ax.set(xticks=[], yticks=[])
            if number > n_titled:  # in a mapping's grid, that is the top panel of each column
                ax.set_title(str(number), fontsize="small")
                n_titled = number
            if j == 0 and isinstance(model, Mapping):
                ax.set_ylabel(str(name), **LITERAL)
    if shape is not None:
        # Each image has its own scale, since a rule's weights can have any length.
        signs = ScalarMappable(Normalize(-1, 1), _SIGNED)
        bar = fig.colorbar(signs, ax=axes, ticks=[-1, 0, 1], aspect=8 * len(rows), pad=0.02)
        bar.set_label("÷ the largest", fontsize="small")
    return fig


def _rows_of(model: Any) -> dict[Any, list[tuple[int, Array]]]:
    """The grid's rows, each a list of numbered components."""
    if isinstance(model, Mapping):
        return {name: list(enumerate(_vectors(item), 1)) for name, item in model.items()}
    numbered = list(enumerate(_vectors(model), 1))
    width = max(8, math.isqrt(len(numbered)))
    return {first: numbered[first : first + width] for first in range(0, len(numbered), width)}


def _vectors(model: Any) -> Array:
    if isinstance(model, Perceptron):
        return model.weights.T
    if hasattr(model, "fit") or isinstance(model, Outcome):
        model = fitted_model(model)
    vectors = np.asarray(getattr(model, "components_", model), np.float64)
    if vectors.ndim != 2:
        raise ValueError(f"Components must be a k×n array; got shape {vectors.shape}.")
    return vectors


def _draw_loadings(ax: Axes, vector: Array, names: Array | None, *, is_first: bool) -> None:
    if len(vector) > _MOST_NAMED_FEATURES:
        ax.plot(vector, linewidth=0.8)
        ax.set_xlabel("feature")
        return
    places = np.arange(len(vector))
    ax.barh(places, vector)
    ax.axvline(0, color="0.4", linewidth=0.7)
    ax.invert_yaxis()
    labels = [str(name) if is_first else "" for name in (places if names is None else names)]
    ax.set_yticks(places, labels, fontsize="small", **LITERAL)

"""The rows in the plane of two components, alone or with the columns."""

from itertools import compress
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hebbpca._common.parameters import check_integer
from hebbpca._common.types import Array
from hebbpca.analysis._fitted import (
    check_model,
    column_names,
    component_variances,
    of_genotypes,
    score_variances,
    unwhitened,
)
from hebbpca.analysis._loadings import loading_matrix
from hebbpca.analysis._reading import score_batches
from hebbpca.plot._axes import axes_or_new, fitted_model
from hebbpca.plot._coloring import coloring_of
from hebbpca.plot._names import name_points, width_of
from hebbpca.plot._points import draw_key, draw_points

_MOST_ARROWS = 200
# In standard deviations of the scores
_LONGEST_ARROW = 2.5
_MARGIN = 0.2


def scores(
    model: Any,
    X: Any,
    *,
    components: tuple[int, int] = (0, 1),
    color: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Each row of X at its scores on two components.

    Parameters
    ----------
    model : a fitted PCA
    X : any input that `transform` takes
    components : pair of int
        Which rows of `components_` to show: 0 is PC1.
    color : array of shape (n_samples,), optional
        Labels get a legend, and numbers a colour bar. Up to 20 distinct whole numbers count as
        labels. Missing values are grey.
    """
    model = fitted_model(model)
    pair = _check_pair(model, components)
    points = _scores_on(pair, model, X)
    coloring = coloring_of(color, len(points))
    ax = axes_or_new(ax)
    draw_points(ax, points, coloring)
    draw_key(ax, coloring)
    ax.set(xlabel=_title(model, pair[0]), ylabel=_title(model, pair[1]))
    return ax


def biplot(
    model: Any,
    X: Any,
    *,
    components: tuple[int, int] = (0, 1),
    color: Any = None,
    n_arrows: int = 15,
    ax: Axes | None = None,
) -> Axes:
    """The rows' standardized scores, with an arrow for each column's loadings (Gabriel 1971).

    A row that lies far along an arrow is high in that column. All the arrows are stretched by
    one factor, which the corner states.

    Parameters
    ----------
    model, X, components, color
        As in `scores`.
    n_arrows : int
        The most columns to show. Those with the longest arrows are chosen.
    """
    model = fitted_model(model)
    pair = _check_pair(model, components)
    n_arrows = check_integer("n_arrows", n_arrows, 1, _MOST_ARROWS)
    variances = score_variances(model) if of_genotypes(model) else component_variances(model)
    deviations = np.sqrt(variances[pair])
    points = _scores_on(pair, unwhitened(model), X) / np.where(deviations > 0, deviations, np.inf)
    coloring = coloring_of(color, len(points))

    loadings = loading_matrix(model)[:, pair]
    if (names := column_names(model)) is None:
        names = np.char.add("x", np.arange(len(loadings)).astype(str))
    lengths = np.hypot(*loadings.T)
    longest = np.argsort(-lengths, kind="stable")[:n_arrows]
    longest = longest[lengths[longest] > 0]
    stretch = float(f"{_LONGEST_ARROW / (lengths.max() or 1):.2g}")

    ax = axes_or_new(ax, size=(9, 5.5))  # wide, for the names
    draw_points(ax, points, coloring)
    draw_key(ax, coloring)
    ax.set_xlabel(f"{_title(model, pair[0])}, standardized")
    ax.set_ylabel(f"{_title(model, pair[1])}, standardized")
    _draw_arrows(ax, stretch * loadings[longest], [str(names[i]) for i in longest], points)
    shown = f"{len(longest)} of {len(loadings):,} " if len(longest) < len(loadings) else ""
    note = f"arrows: {shown}columns' loadings × {stretch:g}"
    ax.text(0.99, 0.01, note, transform=ax.transAxes, ha="right", va="bottom", fontsize="x-small")
    return ax


def _check_pair(model: Any, components: Any) -> list[int]:
    check_model(model)
    count = len(model.components_)
    if count < 2:
        raise ValueError(f"The plot needs two components, and the model has {count}.")
    if np.shape(components) != (2,):
        raise ValueError(f"components must be a pair, such as (0, 1); got {components!r}.")
    return [check_integer("Each of components", index, 0, count - 1) for index in components]


def _scores_on(pair: list[int], model: Any, X: Any) -> Array:
    parts = [part[:, pair] for part in score_batches(model, X)]
    if not any(map(len, parts)):
        raise ValueError("X has 0 samples.")
    return np.concatenate(parts)


def _title(model: Any, index: int) -> str:
    return f"PC{index + 1} ({model.explained_variance_ratio_[index]:.1%})"


def _draw_arrows(ax: Axes, tips: Array, names: list[str], points: Array) -> None:
    """The names stand in two columns, to the left and the right of all the arrows."""
    origins = np.zeros_like(tips)
    as_data: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1}
    ax.quiver(*origins.T, *tips.T, units="inches", width=0.015, color="0.2", **as_data)
    is_right = tips[:, 0] >= 0
    left_names, right_names = list(compress(names, ~is_right)), list(compress(names, is_right))
    left, right = tips[:, 0].min(initial=0) - _MARGIN, tips[:, 0].max(initial=0) + _MARGIN

    # Both axes have one unit, so that angles are true. Widen them to hold the names.
    low = np.vstack([points, tips, [left, 0]]).min(axis=0) - 2 * _MARGIN
    high = np.vstack([points, tips, [right, 0]]).max(axis=0) + 2 * _MARGIN
    width, height = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    width = max(width - width_of(left_names) - width_of(right_names), width / 3)
    unit = min(width / (high[0] - low[0]), height / (high[1] - low[1]))  # in printer's points
    low[0] = min(low[0], left - width_of(left_names) / unit - _MARGIN)
    high[0] = max(high[0], right + width_of(right_names) / unit + _MARGIN)
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")

    name_points(ax, tips[~is_right], left_names, side=-1, x=left)
    name_points(ax, tips[is_right], right_names, side=1, x=right)

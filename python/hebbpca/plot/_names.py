"""Names beside points, moved apart so that each can be read. Lengths are in printer's points."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from scipy.optimize import isotonic_regression

from hebbpca._common.types import Array
from hebbpca.plot._axes import LITERAL

_FONT_SIZE = 8
_LETTER_WIDTH = 0.56 * _FONT_SIZE  # on average, in Matplotlib's own font
_LINE_HEIGHT = 1.4 * _FONT_SIZE
_GAP = 12  # between a point and its name


def name_points(
    ax: Axes, points: Array, names: Sequence[str], *, side: int = 1, x: float | None = None
) -> None:
    """Write the names to the right (`side` = 1) or left (−1) of their points, or else of `x`.

    The limits of the axes must be final.
    """
    if not len(points):
        return
    ax.apply_aspect()
    bottom, top = ax.bbox.intervaly * 72 / ax.figure.dpi
    heights = ax.transData.transform(points)[:, 1] * 72 / ax.figure.dpi
    shifts = _spread(heights, bottom + _LINE_HEIGHT / 2, top - _LINE_HEIGHT / 2) - heights
    leader = {"arrowstyle": "-", "color": "0.45", "linewidth": 0.5, "patchA": None, "shrinkA": 1}
    for point, name, shift in zip(points, names, shifts, strict=True):
        ax.annotate(
            name,
            tuple(point),
            (side * _GAP if x is None else x, shift),
            textcoords=("offset points" if x is None else "data", "offset points"),
            ha="left" if side > 0 else "right",
            va="center",
            fontsize=_FONT_SIZE,
            arrowprops=leader | {"relpos": (0 if side > 0 else 1, 0.5)},
            path_effects=[withStroke(linewidth=2, foreground="white")],
            **LITERAL,
        )


def width_of(names: Sequence[str]) -> float:
    """About how wide a column of these names is."""
    return _LETTER_WIDTH * max(map(len, names), default=0)


def _spread(heights: Array, lowest: float, highest: float) -> Array:
    """The nearest heights that keep their order, and are a line apart."""
    order = np.argsort(heights, kind="stable")
    lines = _LINE_HEIGHT * np.arange(len(heights))
    bases = isotonic_regression(heights[order] - lines).x
    spread = np.empty(len(heights))
    spread[order] = np.clip(bases, lowest, highest - lines[-1]) + lines
    return spread

"""A cloud of points, and the key to its colours."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from hebbpca._common.types import Array
from hebbpca.plot._axes import LITERAL
from hebbpca.plot._coloring import Coloring

_MANY_POINTS = 5000


def marker_area(n_points: int) -> float:
    """In square points: the more markers there are, the smaller."""
    return float(np.clip(400 / np.sqrt(max(n_points, 1)), 1, 24))


def draw_points(
    ax: Axes, points: Array, coloring: Coloring, area: float | Array | None = None
) -> None:
    n_points, colors = len(points), coloring.colors
    if n_points > _MANY_POINTS and not isinstance(colors, str):
        # In the rows' own order, the last class would bury the others.
        order = np.random.default_rng(0).permutation(n_points)
        points, colors = points[order], colors[order]
    ax.scatter(
        points[:, 0],
        points[:, 1],
        s=marker_area(n_points) if area is None else area,
        facecolors=colors,
        linewidths=0,
        alpha=0.8,
        marker="o" if n_points < 20 * _MANY_POINTS else "s",  # alike at that size, and quicker
        rasterized=n_points > _MANY_POINTS,
    )


def draw_key(ax: Axes, coloring: Coloring) -> None:
    """The legend or the colour bar, beside the axes."""
    if coloring.bar is not None:
        bar = ax.figure.colorbar(coloring.bar, cax=ax.inset_axes((1.03, 0, 0.035, 1)))
        bar.set_label(coloring.title, **LITERAL)
    if coloring.legend:
        marks = [Line2D([], [], color=c, marker="o", linestyle="") for _, c in coloring.legend]
        legend = ax.legend(
            marks,
            ["label"] * len(marks),  # older Matplotlibs drop a label with a leading underscore
            title=coloring.title,
            loc="upper left",
            bbox_to_anchor=(1.02, 1),
            borderaxespad=0,
            handletextpad=0.2,
            ncols=1 + (len(marks) > 21),
            fontsize="small",
            frameon=False,
        )
        legend.get_title().set(**LITERAL)
        for text, (label, _) in zip(legend.get_texts(), coloring.legend, strict=True):
            text.set(text=label, **LITERAL)

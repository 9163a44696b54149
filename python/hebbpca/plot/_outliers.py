"""Each row's two distances from a model, against their limits."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import StrMethodFormatter

from hebbpca import analysis
from hebbpca._common.types import Array
from hebbpca.analysis._fitted import of_genotypes
from hebbpca.plot._axes import axes_or_new, fitted_model
from hebbpca.plot._coloring import Coloring
from hebbpca.plot._names import name_points
from hebbpca.plot._points import draw_points, marker_area

_USUAL_LEVEL = 0.99
_MOST_NAMED_ROWS = 8
_LINEAR_REACH = 10  # in limits; rows beyond it would squeeze the ordinary ones into a corner


def outliers(
    model: Any,
    X: Any,
    *,
    level: float = _USUAL_LEVEL,
    reference: Any = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Q against T², with their limits. The arguments are those of `analysis.outliers`.

    The model may also be a fitted `analysis.Monitor`, which brings its own limits.

    The eight rows furthest past a limit are named, by a DataFrame's index, by their IDs or by
    their position. A `GenotypePCA` has no Q, so its people are stacked in their order.
    """
    model = fitted_model(model)
    if isinstance(model, analysis.Monitor):
        if level not in (_USUAL_LEVEL, model.level) or not (reference is sample_weight is None):
            raise ValueError("A Monitor's limits are stored. Set its level, and fit it again.")
        found, level = model.distances(X), model.level
    else:
        found = analysis.outliers(
            model, X, level=level, reference=reference, sample_weight=sample_weight
        )
    points, flagged = np.column_stack([found.t2, found.q]), np.asarray(found.flagged)
    limits = np.array([found.t2_limit, found.q_limit])
    excess = np.fmax(*(points / np.where(limits > 0, limits, 1)).T)
    has_q = not np.isnan(found.q_limit)
    if not has_q:
        points[:, 1] = np.arange(len(points))
    worst = np.flatnonzero(flagged)[np.argsort(-excess[flagged])[:_MOST_NAMED_ROWS]]

    ax = axes_or_new(ax)
    area = marker_area(len(points))
    draw_points(ax, points[~flagged], Coloring("C0"), area)
    areas = np.full(len(points), area)
    areas[worst] = marker_area(len(worst))  # a lone speck would be missed
    draw_points(ax, points[flagged], Coloring("C3"), areas[flagged])
    ax.axvline(found.t2_limit, color="0.3", linestyle="--", linewidth=1)
    _fit_axis(ax, "x", "T², along the components", points[:, 0], found.t2_limit)
    if has_q:
        ax.axhline(found.q_limit, color="0.3", linestyle="--", linewidth=1)
        _fit_axis(ax, "y", "Q, off the components", points[:, 1], found.q_limit)
    else:
        _fit_axis(ax, "y", "row", points[:, 1], 0)
    ax.set_title(
        f"{flagged.sum():,} of {len(points):,} rows past a {100 * level:.10g}% limit (dashed)"
    )

    names = getattr(found.flagged, "index", range(len(points)))
    if of_genotypes(model) and (ids := model._ids_in_files(X)) is not None:
        names = ids
    name_points(ax, points[worst], [str(names[row]) for row in worst])
    return ax


def _fit_axis(ax: Axes, axis: str, title: str, values: Array, limit: float) -> None:
    largest = max(values[np.isfinite(values)].max(initial=0), limit)
    if largest == 0:
        title += " (0 for every row)"
    if 0 < _LINEAR_REACH * limit < largest:
        linear_part = 10 ** np.ceil(np.log10(limit))
        getattr(ax, f"set_{axis}scale")("symlog", linthresh=linear_part, linscale=2)
        getattr(ax, f"{axis}axis").set_major_formatter(StrMethodFormatter("{x:g}"))
        title += f" (logarithmic above {linear_part:g})"
        span = (-0.04 * linear_part, 3 * largest)
    else:
        span = (-0.02 * (largest or 1), 1.15 * (largest or 1))
    ax.set(**{f"{axis}label": title, f"{axis}lim": span})

"""What the plots share."""

from typing import Any

from matplotlib import pyplot
from matplotlib.axes import Axes

# Users' names are shown as they are: a dollar sign starts no formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes_or_new(ax: Axes | None) -> Axes:
    return pyplot.subplots(layout="constrained")[1] if ax is None else ax

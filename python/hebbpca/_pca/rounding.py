"""How far rounding alone can put a row from the components' span."""

from typing import Any

import numpy as np

from hebbpca._core import zero_level


def squared_rounding(dtype: np.dtype[Any]) -> float:
    """Ten roundings, as a share of a variance."""
    return (10 * float(np.finfo(dtype).eps)) ** 2


def least_squared_distance(variance: float, noise: float, dtype: np.dtype[Any]) -> float:
    """The squared distance below which there is only rounding, as for data of rank k.

    `variance` is the components' total, and `noise` the variance in each other direction.
    """
    rounding = squared_rounding(dtype) * variance
    # A fit that found no noise may have taken some for 0. One that resolved it, as it does beside
    # a column in huge units, can tell distances apart that are far below that level.
    return rounding if noise > rounding else max(rounding, 10 * zero_level(variance))

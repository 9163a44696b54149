"""From the columns' moments to the frame in which the solvers see the rows."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from hebbpca._common.types import Array
from hebbpca._core import Frame, Moments

# Squares of smaller values, or of their differences, underflow in float64.
_SMALLEST_VALUE = 1e-130
_SMALLEST_SCATTER = 1e-295


@dataclass(frozen=True)
class Standardization:
    """Z = √w (X − mean) / scale · 2^−exponent. The power of two brings tr ZᵀZ near 1."""

    mean: Array
    scale: Array
    exponent: int
    trace: float  # tr ZᵀZ
    weight: float  # Σw
    degrees_of_freedom: float

    @classmethod
    def of(cls, moments: Moments, degrees_of_freedom: float, *, center: bool, scale: bool) -> Self:
        n = len(moments.mean)
        scatter = np.where(moments.scatter > _SMALLEST_SCATTER, moments.scatter, 0)
        deviation = np.ones(n)
        if scale and degrees_of_freedom > 0:
            deviation[scatter > 0] = np.sqrt(scatter[scatter > 0] / degrees_of_freedom)
        total = float((scatter / deviation**2).sum())
        if not center:
            total += moments.weight * float(np.square(moments.mean / deviation).sum())
        if scale or total < _SMALLEST_VALUE**2:
            _reject_tiny_columns(moments.magnitude)
        exponent = math.frexp(total)[1] // 2
        mean = np.array(moments.mean) if center else np.zeros(n)
        trace = math.ldexp(total, -2 * exponent)
        return cls(mean, deviation, exponent, trace, moments.weight, degrees_of_freedom)

    @property
    def gain(self) -> Array:
        return math.ldexp(1, -self.exponent) / self.scale

    @property
    def frame(self) -> Frame:
        return Frame(self.mean, self.gain, self.trace / self.weight)

    @property
    def variance_unit(self) -> float:
        """The variance that an eigenvalue of 1 of ZᵀZ stands for."""
        if self.degrees_of_freedom <= 0:
            return 0
        return math.ldexp(1, 2 * self.exponent) / self.degrees_of_freedom


def check_sample_size(n_rows: int, weight: float, n_features: int) -> None:
    if n_rows < 2:
        raise ValueError(
            f"X has {n_rows} sample(s) (shape=({n_rows}, {n_features})) while a minimum of 2 is "
            "required to estimate a variance."
        )
    if weight <= 1 + 1e-9:
        raise ValueError(
            f"sample_weight sums to {weight:g}{', all zero' if weight == 0 else ''}. Weights count "
            "rows, so their sum must be above 1. Multiply them by the number of rows."
        )


def _reject_tiny_columns(magnitude: Array) -> None:
    if (tiny := (magnitude > 0) & (magnitude < _SMALLEST_VALUE)).any():
        column = tiny.argmax()
        raise ValueError(
            f"Column {column} of X is at most {magnitude[column]:g} in size, below the limit of "
            f"{_SMALLEST_VALUE:g}. Rescale X."
        )

"""From the columns' moments to the frame in which the solvers see the rows."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np

from hebbpca._common.inputs import FLOAT32, FLOAT64
from hebbpca._common.records import record
from hebbpca._common.types import Array
from hebbpca._core import Decoding, Frame, Moments, frame_of, standardize
from hebbpca._rows.base import AS_STORED

# Squares of smaller values, or of their differences, underflow in float64.
SMALLEST_VALUE = 1e-130

# A column whose deviation is within this share of its mean is constant. In float64 that covers the
# rounding of a total of thousands of terms. Float32 has no digits to spare, and covers a hundred.
ROUNDING = {FLOAT64: 32 * 2.0**-52, FLOAT32: 2 * 2.0**-23}


@record
class Standardization:
    """Z = √w (decoded X − centre) / scale · 2^−exponent. The power of two brings tr ZᵀZ near 1.

    Its arrays have an entry for every stored column, whichever the decoding chooses.
    """

    mean: Array  # of the stored values, or 0 without centring
    centre: Array  # the same, of the decoded values
    scale: Array
    exponent: int
    diagonal: Array  # of ZᵀZ
    centred_diagonal: Array  # the same, were every column centred
    is_constant: Array  # whether the column varies by rounding at most
    weight: float  # Σw
    degrees_of_freedom: float
    observed: Array  # Σw over the column's values, without its gaps
    fill: Array  # the mean of the decoded values, or NaN if there are none
    decoding: Decoding = AS_STORED

    @classmethod
    def of(
        cls,
        moments: Moments,
        degrees_of_freedom: float,
        *,
        center: bool,
        scale: bool | Array,
        dtype: np.dtype[Any] = FLOAT64,
        is_constant: Array | None = None,
    ) -> Self:
        """`scale` is the divisors, or whether to divide by the deviations.

        `dtype` is that of the results, which tells how coarsely X is rounded. A stream knows
        more of its columns' past than their moments do, and gives `is_constant` instead.
        """
        divisors = None if isinstance(scale, bool) else scale
        *fields, total = standardize(
            moments,
            degrees_of_freedom,
            center,
            divisors,
            scale is True,
            ROUNDING[dtype],
            is_constant,
        )
        seen = cls(*fields)
        if total == math.inf:
            raise ValueError(
                f"Column {seen.diagonal.argmax()} of X overflows when it is divided by scale. "
                "Rescale X."
            )
        if scale is not False or total < SMALLEST_VALUE**2:
            _reject_tiny_columns(moments.magnitude)
        return seen

    def with_gaps_filled(self, kept: Array | None = None, *, has_any: bool = True) -> Self:
        """With its column's mean in each gap. By default the columns that have values are kept."""
        columns = np.flatnonzero(self.observed > 0 if kept is None else kept)
        lowest, highest = self.bounds or (np.empty(0), np.empty(0))
        if len(lowest):
            lowest, highest = lowest[columns], highest[columns]
        chosen = columns if len(columns) < len(self.mean) else ()
        fill = self.fill[columns] if has_any else ()
        return replace(self, decoding=Decoding(chosen, True, fill, lowest, highest))

    @property
    def bounds(self) -> tuple[Array, Array] | None:
        """The lowest and highest value of each stored column, if they are clipped."""
        if not len(self.decoding.lowest):
            return None
        both = self.widened(np.column_stack([self.decoding.lowest, self.decoding.highest]))
        return both[:, 0].copy(), both[:, 1].copy()

    @property
    def trace(self) -> float:
        return float(np.add.reduce(self.diagonal))

    @property
    def gain(self) -> Array:
        return math.ldexp(1, -self.exponent) / self.scale

    @property
    def frame(self) -> Frame:
        return frame_of(
            self.centre, self.scale, self.diagonal, self.exponent, self.weight, self.decoding
        )

    @property
    def takes_part(self) -> Array:
        """False for a column that is 0 in Z, or would be but for rounding."""
        return self.diagonal > 0

    @property
    def _has_choice(self) -> bool:
        return self.decoding is not AS_STORED and len(self.decoding.columns) > 0

    def chosen(self, values: Array) -> Array:
        """The chosen columns' entries, along the first axis."""
        return values[self.decoding.columns] if self._has_choice else values

    def widened(self, vectors: Array) -> Array:
        """Vectors over the chosen columns, with 0 for each of the others."""
        if not self._has_choice:
            return vectors
        whole = np.zeros((len(self.mean), *vectors.shape[1:]), order="F")
        whole[self.decoding.columns] = vectors
        return whole

    @property
    def variance_unit(self) -> float:
        """The variance that an eigenvalue of 1 of ZᵀZ stands for."""
        if self.degrees_of_freedom <= 0:
            return 0
        return math.ldexp(1, 2 * self.exponent) / self.degrees_of_freedom


def _reject_tiny_columns(magnitude: Array) -> None:
    if (tiny := (magnitude > 0) & (magnitude < SMALLEST_VALUE)).any():
        column = tiny.argmax()
        raise ValueError(
            f"Column {column} of X is at most {magnitude[column]:g} in size, below the limit of "
            f"{SMALLEST_VALUE:g}. Rescale X."
        )

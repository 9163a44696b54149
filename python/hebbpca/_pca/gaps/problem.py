"""The rows that a model of gaps is fitted to, and what is known of their columns beforehand."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hebbpca import _core
from hebbpca._common.types import Array
from hebbpca._core import Frame
from hebbpca._pca.gaps.checks import varying_columns
from hebbpca._pca.gaps.gap_model import leaving_gaps
from hebbpca._pca.gaps.gaussian import noise_floor
from hebbpca._pca.standardization import Standardization
from hebbpca._rows import Batch, Rows


@dataclass(frozen=True)
class Problem:
    """The columns that vary, in a frame that leaves their gaps as NaN."""

    rows: Rows
    seen: Standardization  # of the mean-filled rows. It chooses those columns.
    center: bool
    prior_rows: float  # complete rows of uncorrelated columns, which join the likelihood

    @classmethod
    def of(cls, rows: Rows, seen: Standardization, *, center: bool, prior_rows: float = 0) -> Self:
        return cls(rows, seen.with_gaps_filled(varying_columns(seen)), center, prior_rows)

    @cached_property
    def frame(self) -> Frame:
        frame = self.seen.frame
        return Frame(frame.centre, frame.gain, 0, leaving_gaps(frame.decoding))

    @property
    def n_columns(self) -> int:
        return len(self.observed)

    def stored_column(self, column: int) -> int:
        return int(self.seen.chosen(np.arange(len(self.seen.mean)))[column])

    @property
    def weight(self) -> float:
        """Σw"""
        return self.seen.weight

    @cached_property
    def observed(self) -> Array:
        """Σw over each column's values"""
        return self.seen.chosen(self.seen.observed)

    @cached_property
    def observed_shares(self) -> Array:
        return (self.observed + self.prior_rows) / (self.weight + self.prior_rows)

    @cached_property
    def column_means(self) -> Array:
        seen = self.seen
        return seen.chosen((seen.fill - seen.centre) * seen.gain)

    @cached_property
    def squares(self) -> Array:
        """Σwz² over each column's values"""
        in_gaps = (self.weight - self.observed) * self.column_means**2
        return np.asarray(self.seen.chosen(self.seen.diagonal) - in_gaps)

    @cached_property
    def column_variances(self) -> Array:
        """The mean squares of the observed entries, about the frame's centre."""
        return self.squares / self.observed

    @property
    def prior_variance(self) -> float:
        """That of the prior's rows: 1, in the units of the columns' divisors."""
        return math.ldexp(1, -2 * self.seen.exponent)

    @cached_property
    def noise_floor(self) -> float:
        if self.prior_rows:
            return self.prior_variance * self.prior_rows / (2 * (self.weight + self.prior_rows))
        return noise_floor(self.seen.chosen(self.seen.diagonal) / self.observed)


def local_operator(batch: Batch, frame: Frame) -> _core.LocalOperator:
    Z = batch.operator(frame)
    if not isinstance(Z, _core.LocalOperator):
        raise ValueError(
            "missing='model' cannot be fitted on a device. Use missing='mean', or bring X to "
            "the host."
        )
    return Z

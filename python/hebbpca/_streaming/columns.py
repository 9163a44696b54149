"""What a stream knows of each column, and the frame that follows from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from hebbpca._common.types import Array
from hebbpca._core import Decoding, Moments, RunningMoments, fade_weights
from hebbpca._pca.standardization import ROUNDING, Standardization
from hebbpca._rows import Batch
from hebbpca._rows.base import AS_STORED
from hebbpca._streaming.plan import Plan


@dataclass(frozen=True)
class Columns:
    plan: Plan
    running: RunningMoments
    standardization: Standardization

    @classmethod
    def of(cls, plan: Plan, running: RunningMoments) -> Self:
        """It raises a ValueError if a column's values are too small for float64 to square."""
        seen = Standardization.of(
            running.moments,
            running.degrees_of_freedom,
            center=plan.center,
            scale=plan.scale,
            is_constant=running.is_constant,
        )
        return cls(plan, running, seen)

    @classmethod
    def empty(cls, plan: Plan) -> Self:
        return cls.of(plan, RunningMoments.of(Moments.none(plan.n_features), 0))

    @cached_property
    def final_gain(self) -> Array:
        """That of the answer, in which a constant column takes no part."""
        seen = self.standardization
        return np.where(seen.takes_part, seen.gain, 0)

    @cached_property
    def gain(self) -> Array:
        """That of the summary. The exact one keeps constant columns too, in case they grow."""
        return self.standardization.gain if self.plan.solver == "exact" else self.final_gain

    @cached_property
    def diagonal(self) -> Array:
        """That of the scatter which the summary stands for."""
        return self.running.diagonal(self.gain, self.plan.is_kept_centred)

    def without_rounding(self, diagonal: Array) -> Array:
        """With 0 for a constant column. Beside its rounding error, all others would look huge."""
        is_nothing = self.standardization.is_constant & (diagonal < 2**-52 * diagonal.max())
        return np.where(is_nothing, 0, diagonal)

    def merged(self, later: RunningMoments, dtype: np.dtype[Any]) -> Self:
        """With later rows, which make these fade. `dtype` tells how coarsely all are rounded."""
        faded = self.running.faded(self.plan.retention(later.moments.rows))
        return self.of(self.plan, faded.merged(later, ROUNDING[dtype]))


def measure(batch: Batch, plan: Plan) -> tuple[Batch, RunningMoments]:
    """The batch with its weights faded as far as its last row, and its moments."""
    decoding = Decoding(has_gaps=True) if plan.takes_gaps else AS_STORED
    if plan.half_life is None:
        moments = batch.moments(decoding)
        return batch, RunningMoments.of(moments, moments.weight)
    given = np.ones(batch.n_rows) if batch.weights is None else batch.weights
    weights, doubly_faded = fade_weights(given, plan.half_life)
    batch = batch.rows(0, batch.n_rows, weights)
    return batch, RunningMoments.of(batch.moments(decoding), doubly_faded)

"""The statistics of the rows that a stream has absorbed."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hebbpca._common.types import Array
from hebbpca._core import Frame, Moments, zero_level
from hebbpca._pca.standardization import Standardization
from hebbpca._rows import Batch
from hebbpca._streaming.plan import Plan
from hebbpca._streaming.summaries import SUMMARIES, Arrival, Context, Covariance, Neurons, Summary


@dataclass(frozen=True)
class Totals:
    """Moments, and a summary of the scatter in the frame that they give.

    A row of weight w that has faded by d counts as w·d.
    """

    plan: Plan
    moments: Moments
    doubly_faded: float  # Σ w·d²
    summary: Summary

    @classmethod
    def empty(cls, plan: Plan, n_threads: int) -> Self:
        zeros = np.zeros(plan.n_features)
        summary = SUMMARIES[plan.solver].empty(
            len(zeros), Context(plan.count, plan.seed, n_threads)
        )
        return cls(plan, Moments(0, 0, zeros, zeros, zeros), 0, summary)

    @cached_property
    def standardization(self) -> Standardization:
        # Σwd − Σwd²/Σwd makes the variance unbiased; it is N − 1 if nothing fades.
        weight = self.moments.weight
        freedom = weight - self.doubly_faded / weight if weight > 1e-150 else 0
        return Standardization.of(
            self.moments,
            freedom if freedom > 1e-9 * weight else 0,
            center=self.plan.center,
            scale=self.plan.scale,
        )

    def with_batch(self, batch: Batch, n_threads: int, *, is_float32: bool) -> Self:
        plan, old, kept = self.plan, self.moments, self.plan.retention(batch.n_rows)
        fading = 1.0
        if plan.half_life is not None:
            fading = plan.retention(np.arange(batch.n_rows)[::-1])
            weights = fading * (1 if batch.weights is None else batch.weights)
            batch = batch.rows(0, batch.n_rows, np.asarray(weights))
            old = Moments(old.rows, old.weight * kept, old.mean, old.scatter * kept, old.magnitude)
        new = batch.moments()
        doubly_faded = (
            new.weight if batch.weights is None else float((batch.weights * fading).sum())
        )
        after = replace(
            self, moments=old + new, doubly_faded=self.doubly_faded * kept**2 + doubly_faded
        )
        context = after._context(n_threads)
        summary = self._summary_for(after, kept, context)
        if new.weight > 0 and after.standardization.trace > 0:
            # About this point, the batch's scatter includes what the shift of the mean adds.
            centre = np.zeros(plan.n_features)
            if plan.center:
                pull = math.sqrt(old.weight / after.moments.weight)
                centre = new.mean - pull * (new.mean - old.mean)
            gain = after.standardization.gain
            trace = float(
                (new.scatter * gain * gain + new.weight * ((new.mean - centre) * gain) ** 2).sum()
            )
            # Under `scale`, a column's gain can leap, and would magnify what rounding left in it.
            frame = Frame(centre, gain, 0 if plan.scale else trace / new.weight)
            total = after.standardization.trace
            arrival = Arrival(batch, frame, trace, total, is_float32, old.rows)
            summary = summary.updated(arrival, context)
        return replace(after, summary=summary)

    def joined(self, other: Self, n_threads: int) -> Self:
        a, b = self.moments, other.moments
        after = replace(self, moments=a + b, doubly_faded=self.doubly_faded + other.doubly_faded)
        context = after._context(n_threads)
        # The scatter of the two means about their own mean (Chan, Golub and LeVeque 1979)
        strength = math.sqrt(a.weight * b.weight / (after.moments.weight or 1)) * self.plan.center
        between = strength * (a.mean - b.mean) * after.standardization.gain
        mine, theirs = self._summary_for(after, 1, context), other._summary_for(after, 1, context)
        assert not isinstance(mine, Neurons)
        return replace(after, summary=mine.joined(theirs, between, context))  # type: ignore[arg-type]

    def eigenpairs(self, n_threads: int) -> tuple[Array, Array]:
        plan, trace = self.plan, self.standardization.trace
        if trace == 0:
            count = 1 if plan.share else plan.count
            return np.zeros(count), np.eye(plan.n_features, count)
        values, vectors = self.summary.eigenpairs(trace, plan.share, self._context(n_threads))
        values[self.moments.rows - plan.center :] = 0  # so few rows span no more
        if plan.share:
            count = 1 + int(np.searchsorted(values.cumsum(), plan.share * trace, side="right"))
            values, vectors = values[:count], vectors[:, :count]
        return np.minimum.accumulate(np.where(values > zero_level(trace), values, 0)), vectors

    def eigenvectors_near(self, earlier: Array, n_threads: int) -> Array:
        assert isinstance(self.summary, Covariance)
        trace = self.standardization.trace
        if trace == 0:
            return earlier
        return self.summary.eigenvectors_near(earlier, trace, self._context(n_threads))

    def _context(self, n_threads: int) -> Context:
        return Context(self.plan.count, (self.plan.seed << 32 ^ self.moments.rows), n_threads)

    def _summary_for(self, after: "Totals", kept: float, context: Context) -> Summary:
        """The summary, faded by `kept` and moved to the frame of `after`."""
        before = self.standardization
        factors = math.sqrt(kept) * after.standardization.gain / before.gain
        if before.trace == 0 or (factors == 1).all():
            return self.summary
        offset = 0 if self.plan.center else self.moments.weight * self.moments.mean**2
        scatter = (self.moments.scatter + offset) * before.gain * before.gain
        factors[scatter == 0] = factors[scatter.argmax()]  # those rows of the summary are empty
        growth = float((scatter * factors * factors).sum() / scatter.sum())
        return self.summary.rescaled(factors, growth, context)
